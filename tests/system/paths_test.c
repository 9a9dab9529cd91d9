/* Paths that are not like the loopback: one that holds datagrams for long, and a router whose next
 * hop has a small MTU. */
#include "support/system.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include "wire/control.h"

#define ROUTED_V4 "aeron:udp?endpoint=10.2.0.2:4000"
#define ROUTED_V6 "aeron:udp?endpoint=[fd02::2]:4000"

/* Network namespaces, with an MTU of 1500 up to the router and of 1400 beyond it. */
static struct {
    int sender, router, receiver;
} net;

static void enter(int namespace)
{
    assert_int_equal(setns(namespace, CLONE_NEWNET), 0);
}

static int enter_new(void)
{
    assert_int_equal(unshare(CLONE_NEWNET), 0);
    assert_true(sandbox_ip("link set lo up"));
    assert_true(file_write("/proc/sys/net/ipv6/conf/default/accept_dad", "0"));
    return open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
}

static void bring_up(const char *link, int subnet, int host)
{
    assert_true(sandbox_ip(format("link set %s mtu %d up", link, subnet == 1 ? 1500 : 1400)));
    assert_true(sandbox_ip(format("address add 10.%d.0.%d/24 dev %s", subnet, host, link)));
    assert_true(sandbox_ip(format("address add fd0%d::%d/64 dev %s", subnet, host, link)));
}

static int add_host(int subnet)
{
    int host = enter_new();
    assert_true(sandbox_ip(format("link add eth type veth peer name to%d netns /proc/%d/fd/%d",
                                  subnet, getpid(), net.router)));
    bring_up("eth", subnet, 2);
    assert_true(sandbox_ip(format("route add default via 10.%d.0.1", subnet)));
    assert_true(sandbox_ip(format("route add default via fd0%d::1", subnet)));
    enter(net.router);
    bring_up(format("to%d", subnet), subnet, 1);
    return host;
}

/* Returns the receiving driver, and leaves the test on the sending host. */
static struct skuad *lay_out_network(void)
{
    net.router = enter_new();
    assert_true(file_write("/proc/sys/net/ipv4/ip_forward", "1"));
    assert_true(file_write("/proc/sys/net/ipv6/conf/all/forwarding", "1"));
    net.sender = add_host(1);
    net.receiver = add_host(2);
    enter(net.receiver);
    struct skuad *driver = SKUAD();
    enter(net.sender);
    return driver;
}

static long fragmented_by_router(void)
{
    enum { FRAG_OKS_COLUMN = 17 };
    enter(net.router);
    const char *at = strstr(file_read("/proc/thread-self/net/snmp"), "\nIp: ");
    for (int column = 0; at && column < FRAG_OKS_COLUMN; column++)
        at = strchr(at + 1, ' ');
    if (!at)
        FAIL("the kernel's IP statistics have another form");
    return strtol(at, NULL, 10);
}

/* False, with the driver running again, if the publication has no room. */
static bool offer_full_frame(const struct skuad *driver, const struct writer *writer)
{
    uint8_t payload[1376];
    memset(payload, 0xa5, sizeof payload);
    if (skua_publication_offer(writer->publication, payload, sizeof payload) > 0)
        return true;
    kill(driver->pid, SIGCONT);
    return false;
}

/* Frames of one length, which a stopped driver finds all at once and so sends as a batch. */
static void offer_full_frames(const struct skuad *driver, const struct writer *writer, int count)
{
    kill(driver->pid, SIGSTOP);
    assert_int_equal(waitpid(driver->pid, NULL, WUNTRACED), driver->pid);
    for (int i = 0; i < count; i++)
        AWAIT(offer_full_frame(driver, writer));
    kill(driver->pid, SIGCONT);
}

static void send_a_batch(struct skuad *from, struct skuad *to, const char *channel)
{
    enum { COUNT = 20 };
    struct reader *reader = subscribe(to, channel, 1);
    struct writer *writer = publish(from, channel, 1);
    AWAIT(reader_sees(reader, writer) && writer_is_connected(writer));
    offer_full_frames(from, writer, COUNT);
    AWAIT(skuad_sum(to, COUNTER_TYPE_RECEIVER_POSITION) == COUNT * 1408);
}

/* The datagrams of successive batches share IP ids, so their fragments could be mixed up. */
static void a_router_never_fragments_a_batch(void)
{
    struct skuad *to = lay_out_network();
    struct skuad *from = SKUAD();
    send_a_batch(from, to, ROUTED_V4);
    pair_start(from, to, ROUTED_V4, 2);
    assert_int_equal(fragmented_by_router(), 0);
}

static void an_ipv6_stream_learns_the_mtu_of_its_path(void)
{
    struct skuad *to = lay_out_network();
    struct skuad *from = SKUAD();
    send_a_batch(from, to, ROUTED_V6);
    pair_start(from, to, ROUTED_V6, 2);
}

static void a_host_that_discovers_no_mtu_sends_no_batches(void)
{
    struct skuad *to = lay_out_network();
    assert_true(file_write("/proc/sys/net/ipv4/ip_no_pmtu_disc", "2"));
    struct skuad *from = SKUAD();
    assert_true(skuad_said(from, "segmentation offload off, receive offload on"));
    send_a_batch(from, to, ROUTED_V4);
    assert_true(fragmented_by_router() > 0);
}

#define LOCK_ROUTE "route add 10.2.0.0/24 via 10.1.0.1 mtu lock 1500"

/* A locked route lets routers fragment single datagrams. Neither it nor a socket that is not
 * connected heeds their complaints, just as if ICMP were filtered. No NAK would tell this sender.
 */
static void an_unreliable_stream_loses_no_batch_on_a_locked_route(void)
{
    struct skuad *to = lay_out_network();
    assert_true(sandbox_ip(LOCK_ROUTE));
    struct skuad *from = SKUAD("aeron.driver.connect=false");
    send_a_batch(from, to, ROUTED_V4 "|reliable=false");
    assert_int_equal(skuad_bytes_lost(to), 0);
}

/* The driver knows nothing of a route that is locked after its start. */
static void batches_that_vanish_are_repaired_as_single_datagrams(void)
{
    struct skuad *to = lay_out_network();
    struct skuad *from = SKUAD("aeron.driver.connect=false");
    assert_true(sandbox_ip(LOCK_ROUTE));
    send_a_batch(from, to, ROUTED_V4);
    pair_start(from, to, ROUTED_V4, 2);
}

/* The queue is far shorter than the window and the socket's buffer, so only drops can hold it. */
static void drops_in_the_local_device_are_seen_and_counted(void)
{
    struct skuad *to = lay_out_network();
    assert_true(sandbox_run("tc qdisc add dev eth root tbf rate 20mbit burst 16k limit 16k"));
    struct skuad *from = SKUAD("skua.udp.gso=false");
    const char *channel = ROUTED_V4 "|mtu=1344|term-length=1m|rcv-wnd=128k|so-sndbuf=200k";
    struct pair pair = pair_start(from, to, channel, 1);
    AWAIT(stream_step(pair.writer, pair.reader) && skuad_system(from, SYSTEM_SHORT_SENDS) > 0);
    assert_flows(pair);
}

/* The peer reports progress, as it would with a second and faster path, but reads nothing. */
static void a_datagram_that_waits_while_its_log_is_reused_keeps_its_bytes(void)
{
    enum { BATCH = 20, TERM_LENGTH = 64 * 1024 };
    struct skuad *driver = SKUAD();
    struct peer *peer = peer_open(UDP_PORT, 0);
    struct writer *writer = publish(driver, UDP "|init-term-id=0|term-id=0|term-offset=0", 1);
    AWAIT(peer_receive(peer, WIRE_SETUP));
    struct wire_sm_message sm = {.frame = {.session_id = peer->frame.setup.session_id,
                                           .stream_id = 1,
                                           .window = TERM_LENGTH / 2}};

    for (int64_t position = 0; position < 4 * TERM_LENGTH;) {
        uint8_t bytes[WIRE_CONTROL_CAPACITY];
        sm.frame.term_id = (int32_t)(position / TERM_LENGTH);
        sm.frame.term_offset = (int32_t)(position % TERM_LENGTH);
        peer_send(peer, bytes, wire_sm_encode(bytes, &sm));
        AWAIT(writer_is_connected(writer));
        offer_full_frames(driver, writer, BATCH);
        position = skua_publication_position(writer->publication);
        AWAIT(skuad_sum(driver, COUNTER_TYPE_SENDER_POSITION) == position);
    }

    for (int32_t i = 0; i < BATCH; i++) {
        AWAIT(peer_receive(peer, WIRE_DATA) && peer->length == 1408);
        assert_int_equal(peer->frame.data.term_id, 0);
        assert_int_equal(peer->frame.data.term_offset, i * 1408);
        assert_int_equal(peer->frame.bytes[1407], 0xa5);
    }
}

SYSTEM_MAIN(TEST(a_datagram_that_waits_while_its_log_is_reused_keeps_its_bytes),
            TEST(drops_in_the_local_device_are_seen_and_counted),
            TEST(a_router_never_fragments_a_batch), TEST(an_ipv6_stream_learns_the_mtu_of_its_path),
            TEST(a_host_that_discovers_no_mtu_sends_no_batches),
            TEST(an_unreliable_stream_loses_no_batch_on_a_locked_route),
            TEST(batches_that_vanish_are_repaired_as_single_datagrams))
