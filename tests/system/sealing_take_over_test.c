/* The session keys of drivers that seal pass to a successor, and to nobody else. */
#include "support/keys.h"
#include "support/system.h"
#include "support/take_over.h"

#include "driver/takeover/protocol.h"
#include "net/sealed/saved.h"
#include "os/local.h"
#include "os/poller.h"
#include "os/process.h"

#include <pthread.h>
#include <sched.h>
#include <sys/wait.h>

#define A SEALED_AS("a")
#define B SEALED_AS("b")

enum { SHAPES = 3, STRANGER = 65534, ANOTHER_STRANGER = 65533, SKIPPED = 77 };

/* Streams that a thread keeps moving. They are unreliable, so a datagram that is dropped shows. */
static struct {
    struct pair pairs[SHAPES];
    pthread_t thread;
    atomic_bool is_stopping;
    atomic_uint least_count; /* Of the messages that any of the readers has had. */
} traffic;

static void *move_streams(void *unused)
{
    while (!traffic.is_stopping) {
        unsigned least_count = UINT32_MAX;
        for (const struct pair *pair = traffic.pairs; pair < traffic.pairs + SHAPES; pair++) {
            writer_offer(pair->writer, 4);
            reader_poll(pair->reader);
            if (pair->reader->count < least_count)
                least_count = (unsigned)pair->reader->count;
        }
        traffic.least_count = least_count;
        sched_yield();
    }
    return unused;
}

static void start_traffic(struct skuad *from, struct skuad *to)
{
    static const char *const channels[SHAPES] = {
        UDP "|reliable=false",
        "aeron:udp?endpoint=239.1.1.1:4020|interface=127.0.0.1|reliable=false",
        "aeron:udp?control=127.0.0.1:4010|control-mode=dynamic|reliable=false"};
    for (int i = 0; i < SHAPES; i++)
        traffic.pairs[i] = pair_start(from, to, channels[i], 1 + i);
    traffic.is_stopping = false;
    traffic.least_count = 0;
    assert_int_equal(pthread_create(&traffic.thread, NULL, move_streams, NULL), 0);
}

static void await_traffic(void)
{
    unsigned before = traffic.least_count;
    AWAIT(traffic.least_count > before + MANY);
}

static void assert_nothing_was_lost(void)
{
    await_traffic();
    traffic.is_stopping = true;
    pthread_join(traffic.thread, NULL);
    for (const struct pair *pair = traffic.pairs; pair < traffic.pairs + SHAPES; pair++) {
        AWAIT(reader_has_all(pair->reader, pair->writer));
        assert_int_equal(pair->reader->count, pair->writer->count);
        assert_undisturbed(pair->reader);
    }
}

static void take_over_both_ends_in_turn(const char *mode)
{
    make_keys();
    struct skuad *a = SKUAD(A, mode), *b = SKUAD(B, mode);
    start_traffic(a, b);
    for (int round = 0; round < 3; round++) {
        await_traffic();
        skuad_replace(a, LIVE, TAKE_OVER(a, A, mode));
        await_traffic();
        skuad_replace(b, LIVE, TAKE_OVER(b, B, mode));
    }
    assert_nothing_was_lost();
}

static void unreliable_streams_in_plain_text_lose_nothing(void)
{
    take_over_both_ends_in_turn("skua.security.mode=off");
}

static void unreliable_sealed_streams_lose_nothing(void)
{
    take_over_both_ends_in_turn("skua.security.mode=require");
}

static int64_t handshake_count(const struct skuad *driver)
{
    struct counter_info info;
    for (int32_t id = 0; counters_next(&driver->cnc.counters, id, &info); id = info.id + 1) {
        if (info.type_id == COUNTER_TYPE_SEALING && info.registration_id == SECURITY_HANDSHAKES)
            return info.value;
    }
    return 0;
}

static void a_host_changes_its_key_and_loses_nothing(void)
{
    struct fingerprint_text keys[] = {make_key("/dev/shm/a.key"), make_key("/dev/shm/new.key"),
                                      make_key("/dev/shm/b.key")};
    assert_true(file_write("/dev/shm/peers",
                           format("a %s %s\nb %s\n", keys[0].text, keys[1].text, keys[2].text)));
    assert_int_equal(chmod("/dev/shm/peers", 0644), 0);
    struct skuad *a = SKUAD(A), *b = SKUAD(B);
    start_traffic(a, b);
    skuad_replace(a, LIVE, TAKE_OVER(a, SEALED_AS("new")));
    AWAIT(handshake_count(a) >= SHAPES);
    await_traffic();
    assert_true(file_write("/dev/shm/peers", format("a %s\nb %s\n", keys[1].text, keys[2].text)));
    skuad_replace(b, LIVE, TAKE_OVER(b, B));
    assert_nothing_was_lost();
}

/* Goes as far as a successor does before it says that it is ready, and gives up. */
static struct bytes begin_take_over(const struct skuad *driver, bool wants_keys)
{
    struct predecessor old = {.connection = -1, .wants_keys = wants_keys};
    struct handed_over handed = {0};
    struct error err;
    AWAIT(predecessor_stop(&old, driver->dir, &driver->cnc, &handed, &err) == 0 ||
          (predecessor_release(&old, false), false));
    ARRAY_EACH (struct passed_socket, socket, &handed.payload.sockets)
        os_close(socket->handle);
    os_close(handed.lock);
    struct bytes keys = handed.payload.session_keys;
    handed.payload.session_keys = (struct bytes){0};
    hand_over_payload_free(&handed.payload);
    predecessor_release(&old, false);
    return keys;
}

static void keys_go_only_to_a_successor_that_asks_and_one_that_gives_up_costs_nothing(void)
{
    make_keys();
    struct skuad *a = SKUAD(A), *b = SKUAD(B);
    start_traffic(a, b);
    assert_int_equal(begin_take_over(a, false).count, 0);
    for (int i = 0; i < 2; i++) {
        await_traffic();
        struct bytes keys = begin_take_over(i ? b : a, true);
        assert_true(keys.count > SHAPES * sizeof(struct saved_association));
        bytes_wipe(&keys);
    }
    assert_nothing_was_lost();
}

/* Listens as another user, and exits with the version that its caller asks for. */
static void pose_as_driver(const char *path)
{
    struct takeover_greeting greeting = {0};
    struct error err;
    if (setuid(STRANGER) != 0)
        _exit(SKIPPED);
    int listener = os_local_listen(path, &err);
    chmod(path, 0777);
    while (greeting.magic == 0 && os_wait(&listener, 1, 15 * SECOND_NS))
        os_local_receive(os_local_accept(listener, &err), &greeting, sizeof greeting,
                         15 * SECOND_NS, &err);
    _exit((int)greeting.version);
}

static bool call_fails_with(const struct cnc *cnc, const char *text)
{
    struct predecessor old = {.connection = -1, .wants_keys = true};
    struct error err;
    bool fails = predecessor_stop(&old, "/dev/shm", cnc, &(struct handed_over){0}, &err) < 0;
    predecessor_release(&old, false);
    return fails && strstr(err.text, text);
}

static int exit_status_of(pid_t child)
{
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

static void a_successor_takes_no_keys_from_another_user(void)
{
    const char *path = "/dev/shm/" TAKEOVER_SOCKET_NAME;
    const struct cnc *live_cnc = &SKUAD(NULL)->cnc;
    pid_t impostor = fork();
    if (impostor == 0)
        pose_as_driver(path);
    struct stat listener;
    pid_t ended = 0;
    AWAIT((stat(path, &listener) == 0 && (listener.st_mode & S_IWOTH)) ||
          (ended = waitpid(impostor, NULL, WNOHANG)) != 0);
    if (ended) {
        print_message("SKIPPED: only root can act as another user\n");
        skip();
    }

    pid_t caller = fork();
    if (caller == 0)
        _exit(setuid(ANOTHER_STRANGER) != 0 || !call_fails_with(live_cnc, "runs as user 65534"));
    assert_int_equal(exit_status_of(caller), 0);
    assert_true(call_fails_with(live_cnc, ""));
    assert_int_equal(exit_status_of(impostor), TAKEOVER_WITHOUT_KEYS);
}

SYSTEM_MAIN(TEST(unreliable_streams_in_plain_text_lose_nothing),
            TEST(unreliable_sealed_streams_lose_nothing),
            TEST(a_host_changes_its_key_and_loses_nothing),
            TEST(keys_go_only_to_a_successor_that_asks_and_one_that_gives_up_costs_nothing),
            TEST(a_successor_takes_no_keys_from_another_user))
