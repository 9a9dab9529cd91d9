/* Who may speak to a driver that seals: a peers file that changes, addresses, and claims. */
#include "support/keys.h"
#include "support/system.h"
#include "support/take_over.h"

#include "security/security.h"

#include <skua/driver.h>

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#define GROUP "aeron:udp?endpoint=239.1.1.1:4020|interface=127.0.0.1"
#define DYNAMIC "aeron:udp?control=127.0.0.1:4010|control-mode=dynamic"
#define OWN_PEERS "/dev/shm/own-peers"

static struct fingerprint_text a_key, b_key, c_key;

/* All three drivers trust each other, except that `a` has a file of its own. */
static void make_three_keys(void)
{
    a_key = make_key("/dev/shm/a.key");
    b_key = make_key("/dev/shm/b.key");
    c_key = make_key("/dev/shm/c.key");
    assert_true(file_write("/dev/shm/peers",
                           format("a %s\nb %s\nc %s\n", a_key.text, b_key.text, c_key.text)));
    assert_int_equal(chmod("/dev/shm/peers", 0644), 0);
}

static void write_own_peers(const char *b_rest, const char *c_start)
{
    assert_true(file_write(OWN_PEERS,
                           format("b %s %s\n%sc %s\n", b_key.text, b_rest, c_start, c_key.text)));
    assert_int_equal(chmod(OWN_PEERS, 0644), 0);
}

static int64_t sealing_count(const struct skuad *driver, enum security_count count)
{
    const struct counters *counters = &driver->cnc.counters;
    struct counter_info info;
    for (int32_t id = 0; counters_next(counters, id, &info); id = info.id + 1) {
        if (info.type_id == COUNTER_TYPE_SEALING && info.registration_id == count)
            return counter_get(counters_value(counters, info.id));
    }
    return 0;
}

static void a_stream_goes_to_no_other_peer_than_the_one_listed_at_its_address(void)
{
    make_three_keys();
    write_own_peers("at=127.0.0.2", "");
    struct skuad *a = SKUAD("skua.security.key=/dev/shm/a.key", "skua.security.peers=" OWN_PEERS);
    struct skuad *b = SKUAD(SEALED_AS("b")), *c = SKUAD(SEALED_AS("c"));
    pair_start(a, b, "aeron:udp?endpoint=127.0.0.2:4000", 1);
    pair_start(a, c, "aeron:udp?endpoint=127.0.0.3:4000", 1);

    const char *const misplaced[] = {"aeron:udp?endpoint=127.0.0.2:4002",
                                     "aeron:udp?endpoint=127.0.0.3:4002"};
    struct pair pairs[] = {{publish(a, misplaced[0], 2), subscribe(c, misplaced[0], 2)},
                           {publish(a, misplaced[1], 2), subscribe(b, misplaced[1], 2)}};
    AWAIT(sealing_count(b, SECURITY_FAILED_HANDSHAKES) > 0 &&
          sealing_count(c, SECURITY_FAILED_HANDSHAKES) > 0);
    assert_int_equal(pairs[0].reader->images_gained + pairs[1].reader->images_gained, 0);
}

static void after_a_crash_an_image_still_takes_only_its_own_peer(void)
{
    const char *const patient = "aeron.image.liveness.timeout=20s";
    make_three_keys();
    struct skuad *a = SKUAD(SEALED_AS("a"), patient), *b = SKUAD(SEALED_AS("b")),
                 *c = SKUAD(SEALED_AS("c"));
    struct pair pair = {publish(b, UDP "|session-id=5", 1), subscribe(a, UDP, 1)};
    assert_flows(pair);

    /* While `b` stands still, `c` is sure to be the first to speak to the successor. */
    kill(b->pid, SIGSTOP);
    skuad_replace(a, KILLED, TAKE_OVER(a, SEALED_AS("a"), patient));
    struct writer *impostor = publish(c, UDP "|session-id=5", 1);
    AWAIT(sealing_count(a, SECURITY_DENIALS) > 0 || writer_is_connected(impostor));
    kill(b->pid, SIGCONT);
    assert_false(writer_is_connected(impostor));
    assert_flows(pair);
    assert_undisturbed(pair.reader);
}

static void a_driver_that_seals_leaves_no_core_dump(void)
{
    make_three_keys();
    struct skuad *driver = SKUAD(SEALED_AS("a"));
    skuad_replace(driver, LIVE, TAKE_OVER(driver, SEALED_AS("a")));
    /* The limit lets a dump begin, and cuts it short. */
    struct rlimit limit;
    assert_return_code(getrlimit(RLIMIT_CORE, &limit), 0);
    limit.rlim_cur = min_size(limit.rlim_max, 64 * KIB);
    assert_return_code(prlimit(driver->pid, RLIMIT_CORE, &limit, NULL), 0);
    kill(driver->pid, SIGQUIT);
    siginfo_t end;
    assert_return_code(waitid(P_PID, (id_t)driver->pid, &end, WEXITED | WNOWAIT), 0);
    assert_int_equal(end.si_code, CLD_KILLED);
    skuad_replace(driver, KILLED, TAKE_OVER(driver, SEALED_AS("a")));
}

static struct skua_driver *embed(void)
{
    struct skua_driver *driver = skua_driver_new();
    skua_driver_set(driver, "aeron.dir", "/dev/shm/embedded");
    skua_driver_set(driver, "aeron.counters.buffer.length", "128k");
    skua_driver_set(driver, "aeron.term.buffer.length", "64k");
    skua_driver_set(driver, "skua.security.key", "/dev/shm/a.key");
    skua_driver_set(driver, "skua.security.peers", OWN_PEERS);
    assert_true(skua_driver_reload_peers(driver) < 0);
    if (skua_driver_start(driver) < 0)
        FAIL("%s", skua_driver_error(driver));
    return driver;
}

/* It makes this process undumpable, so it comes last. */
static void an_embedded_driver_adds_and_revokes_a_peer_under_live_streams(void)
{
    make_three_keys();
    write_own_peers("", "#");
    struct skuad *b = SKUAD(SEALED_AS("b")), *c = SKUAD(SEALED_AS("c"));
    struct skua_driver *driver = embed();
    assert_int_equal(prctl(PR_GET_DUMPABLE), 0);
    struct skua_client *client;
    assert_ok(skua_connect(skua_driver_directory(driver), &client));
    struct {
        struct writer *writer;
        struct reader *kept, *guest;
    } casts[] = {
        {writer_add(client, GROUP "|fc=min", 1, 0), subscribe(b, GROUP, 1), subscribe(c, GROUP, 1)},
        {writer_add(client, DYNAMIC "|fc=min", 2, 0), subscribe(b, DYNAMIC, 2),
         subscribe(c, DYNAMIC, 2)}};
    struct pair from_kept = {publish(b, UDP, 3), reader_add(client, UDP, 3)},
                from_guest = {publish(c, UDP, 4), reader_add(client, UDP, 4)};
    assert_flows(from_kept);
    assert_int_equal(from_guest.reader->images_gained, 0);

    write_own_peers("", "");
    assert_int_equal(skua_driver_reload_peers(driver), 0);
    write_own_peers("publish=", "#");
    assert_true(skua_driver_reload_peers(driver) < 0);
    assert_contains(skua_driver_error(driver), "line 1");
    assert_flows(from_guest);
    for (size_t i = 0; i < COUNT_OF(casts); i++)
        TRANSFER(casts[i].writer, MANY, casts[i].kept, casts[i].guest);

    write_own_peers("", "#");
    assert_int_equal(skua_driver_reload_peers(driver), 0);
    assert_int_equal(writer_offer(from_guest.writer, 10), 10);
    assert_flows(from_kept);
    for (size_t i = 0; i < COUNT_OF(casts); i++) {
        TRANSFER(casts[i].writer, 10, casts[i].kept);
        assert_int_equal(reader_poll(casts[i].guest), 0);
        assert_undisturbed(casts[i].kept);
    }
    assert_int_equal(reader_poll(from_guest.reader), 0);
    assert_undisturbed(from_kept.reader);
    skua_client_close(client);
    skua_driver_close(driver);
}

SYSTEM_MAIN(TEST(a_stream_goes_to_no_other_peer_than_the_one_listed_at_its_address),
            TEST(after_a_crash_an_image_still_takes_only_its_own_peer),
            TEST(a_driver_that_seals_leaves_no_core_dump),
            TEST(an_embedded_driver_adds_and_revokes_a_peer_under_live_streams))
