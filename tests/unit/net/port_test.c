/* Ports over a scripted kernel: the fall-back from offload, connecting, and loss on purpose. */
#include "net/net.h"

#include "base/bits.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { SEGMENT = 100, SEGMENTS = 10 };

static const struct address peer = {.family = ADDRESS_IPV4, .port = 1, .bytes = {127, 0, 0, 1}};

static struct {
    bool refuses_trains, has_route;
    int room; /* Trains that it takes before it blocks. */
    int train_count, addressed_count;
    size_t length;
    uint8_t bytes[4 * SEGMENT * SEGMENTS];
} kernel;

static struct net *net;
static struct port *port;
static uint8_t pattern[SEGMENT * SEGMENTS];

struct os_send_result os_socket_send(int handle, const struct os_train *trains, int32_t count)
{
    (void)handle;
    for (int32_t i = 0; i < count; i++) {
        if (kernel.refuses_trains && trains[i].segment_length > 0)
            return (struct os_send_result){i, OS_SEND_OFFLOAD_REFUSED, EIO};
        if (kernel.room == 0)
            return (struct os_send_result){i, OS_SEND_WOULD_BLOCK, EAGAIN};
        kernel.room--;
        kernel.train_count++;
        kernel.addressed_count += trains[i].destination != NULL;
        for (int32_t j = 0; j < trains[i].span_count; j++) {
            memcpy(kernel.bytes + kernel.length, trains[i].spans[j].base,
                   trains[i].spans[j].length);
            kernel.length += trains[i].spans[j].length;
        }
    }
    return (struct os_send_result){.accepted = count};
}

/* Every slot gets a train of the pattern. */
int32_t os_socket_receive(int handle, struct os_slot *slots, int32_t count)
{
    (void)handle;
    for (int32_t i = 0; i < count; i++) {
        memcpy(slots[i].spans->base, pattern, sizeof pattern);
        slots[i].length = sizeof pattern;
        slots[i].segment_length = SEGMENT;
    }
    return count;
}

/* Only a sealed port asks for this. */
int os_socket_describe(int handle, struct os_socket_info *info, struct error *err)
{
    (void)info;
    return error_set(err, EBADF, "socket %d is not a real one", handle);
}

int os_socket_connect(int handle, const struct address *to, struct error *err)
{
    (void)handle;
    (void)to;
    return kernel.has_route ? 0 : error_set(err, ENETUNREACH, "cannot connect");
}

static void open_port(double incoming_rate, double outgoing_rate)
{
    memset(&kernel, 0, sizeof kernel);
    kernel.room = 1000;
    for (size_t i = 0; i < sizeof pattern; i++)
        pattern[i] = (uint8_t)(i / SEGMENT);
    net = net_open(&(struct net_params){
        .slot_count = OS_BATCH_CAPACITY,
        .slot_length = sizeof pattern,
        .may_segment = true,
        .incoming_loss = &(struct loss_config){.rate = incoming_rate, .seed = 1},
        .outgoing_loss = &(struct loss_config){.rate = outgoing_rate, .seed = 2}});
    port = net_open_port(net, -1, -1, &(struct port_channel){0});
}

static int close_port(void **state)
{
    (void)state;
    port_close(port);
    net_close(net);
    return 0;
}

/* The pattern as one train, whose second datagram straddles its two spans. */
static struct port_sent send_pattern(int64_t now_ns)
{
    struct os_span spans[] = {{pattern, 150}, {pattern + 150, sizeof pattern - 150}};
    struct os_train train = {
        .destination = &peer, .spans = spans, .span_count = 2, .segment_length = SEGMENT};
    return port_send(port, &train, 1, now_ns);
}

static void a_refused_train_goes_as_datagrams_until_the_offload_is_tried_again(void **state)
{
    (void)state;
    open_port(0, 0);
    kernel.refuses_trains = true;
    assert_int_equal(send_pattern(0).count, 1);
    assert_int_equal(kernel.train_count, SEGMENTS);
    assert_int_equal(kernel.length, sizeof pattern);
    assert_memory_equal(kernel.bytes, pattern, sizeof pattern);
    assert_int_equal(port_longest_segment(port), SEGMENT - 1);

    kernel.refuses_trains = false;
    send_pattern(9 * SECOND_NS);
    assert_int_equal(kernel.train_count, 2 * SEGMENTS);
    send_pattern(10 * SECOND_NS);
    assert_int_equal(kernel.train_count, 2 * SEGMENTS + 1);
}

static void a_train_that_is_cut_short_says_how_much_of_it_went(void **state)
{
    (void)state;
    open_port(0, 0);
    port_on_black_hole(port, 0);
    kernel.room = 3;
    struct port_sent sent = send_pattern(0);
    assert_int_equal(sent.count, 0);
    assert_int_equal(sent.partial_length, 3 * SEGMENT);
    assert_int_equal(sent.stop, OS_SEND_WOULD_BLOCK);
}

static void trains_name_their_destination_until_the_socket_is_connected(void **state)
{
    (void)state;
    struct error err;
    open_port(0.5, 0);
    port_set_target(port, &peer);
    assert_true(port_tend(port, 0, &err) < 0);
    send_pattern(0);
    kernel.has_route = true;
    assert_int_equal(port_tend(port, 0, &err), 0);
    send_pattern(0);
    assert_int_equal(kernel.train_count, 2);
    assert_int_equal(kernel.addressed_count, 1);
}

static void incoming_loss_leaves_whole_datagrams_in_their_order(void **state)
{
    (void)state;
    open_port(0.8, 0);
    for (int round = 0; round < 2; round++) {
        struct port_received received = port_receive(port, OS_BATCH_CAPACITY);
        assert_true(received.is_full);
        assert_in_range(received.count, 1, OS_BATCH_CAPACITY - 1);
        int32_t kept = 0;
        for (int32_t i = 0; i < received.count; i++) {
            const uint8_t *bytes = received.slots[i].spans->base;
            for (int32_t at = 0; at < received.slots[i].length; at += SEGMENT, kept++) {
                assert_true(at == 0 || bytes[at] > bytes[at - 1]);
                assert_memory_equal(bytes + at, pattern + (size_t)bytes[at] * SEGMENT, SEGMENT);
            }
        }
        assert_in_range(kept, 90, 170);
    }
}

static void outgoing_loss_counts_as_sent_and_asks_for_single_datagrams(void **state)
{
    (void)state;
    enum { COUNT = 200 };
    open_port(0, 0.5);
    assert_int_equal(port_longest_segment(port), 0);
    struct os_span span = {pattern, 1};
    struct os_train trains[COUNT];
    for (int i = 0; i < COUNT; i++)
        trains[i] = (struct os_train){.destination = &peer, .spans = &span, .span_count = 1};
    assert_int_equal(port_send(port, trains, COUNT, 0).count, COUNT);
    assert_in_range(kernel.train_count, 75, 125);
}

#define TEST(name) cmocka_unit_test_teardown(name, close_port)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_refused_train_goes_as_datagrams_until_the_offload_is_tried_again),
        TEST(a_train_that_is_cut_short_says_how_much_of_it_went),
        TEST(trains_name_their_destination_until_the_socket_is_connected),
        TEST(incoming_loss_leaves_whole_datagrams_in_their_order),
        TEST(outgoing_loss_counts_as_sent_and_asks_for_single_datagrams),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
