/* An idle driver sleeps in the kernel, and whatever should wake it or a subscriber does. */
#include "support/system.h"

#include "bell/bell.h"

#include <glob.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>

/* Agents go from spinning straight to sleeping. On a busy machine, each yield in between would give
 * a whole time slice away, and hundreds of lone messages would take too long. */
#define NO_YIELDS(thread) "aeron." thread ".idle.strategy.init.args=10-0-1us-1ms"

/* The stock values, in place of the short ones that would keep waking the agents. */
#define SLOW_TIMERS                                                                           \
    "aeron.timer.interval=1s", "aeron.rcv.status.message.timeout=200ms", NO_YIELDS("sender"), \
        NO_YIELDS("sharednetwork"), NO_YIELDS("shared")

#define ALL_ASLEEP (BELL_SEND | BELL_LIMIT | BELL_COMMAND)

/* If each had to wait for the sender's next heartbeat, they would outlast an AWAIT. */
enum { LONE_MESSAGES = 2 * AWAIT_NS / (100 * MILLISECOND_NS) };

static struct bell bell;

static void watch_bell(const struct skuad *driver)
{
    struct error err;
    bell_detach(&bell);
    assert_int_equal(bell_attach(&bell, driver->dir, &err), 0);
}

/* With the file out of sight the library rings no bell, just as a stock client. */
static struct skua_client *connect_like_stock(struct skuad *driver)
{
    const char *path = format("%s/" BELL_FILE_NAME, driver->dir);
    const char *hidden = format("%s/hidden", driver->dir);
    assert_int_equal(rename(path, hidden), 0);
    struct skua_client *client = skuad_connect(driver, NULL);
    assert_int_equal(rename(hidden, path), 0);
    return client;
}

/* Of the threads with this name, or of all for "". */
static int64_t count_sleeps(const struct skuad *driver, const char *name)
{
    static const char field[] = "\nvoluntary_ctxt_switches:";
    glob_t threads;
    assert_int_equal(glob(format("/proc/%d/task/*/status", driver->pid), 0, NULL, &threads), 0);
    int64_t count = 0;
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        const char *status = file_read(threads.gl_pathv[i]);
        const char *found =
            strstr(status, format("Name:\t%s", name)) ? strstr(status, field) : NULL;
        count += found ? strtol(found + strlen(field), NULL, 10) : 0;
    }
    globfree(&threads);
    return count;
}

/* Five heartbeats of a lone stream take half a second, in which a polling thread naps 500 times. */
static bool wakes_seldom(const struct skuad *driver)
{
    int64_t heartbeats = skuad_system(driver, SYSTEM_HEARTBEATS_SENT);
    int64_t start_ns = monotonic_ns(), sleeps = count_sleeps(driver, "");
    AWAIT(skuad_system(driver, SYSTEM_HEARTBEATS_SENT) >= heartbeats + 5);
    int64_t wake_ups = count_sleeps(driver, "") - sleeps;
    return wake_ups >= 1 && wake_ups <= (monotonic_ns() - start_ns) / (3 * MILLISECOND_NS);
}

/* A driver polls for a while after its last work, so the first count may still include naps. One
 * that never stops polling fails every count. */
static void expect_few_wake_ups(const struct skuad *driver)
{
    watch_bell(driver);
    AWAIT(bell_raised(&bell) == ALL_ASLEEP);
    AWAIT(wakes_seldom(driver));
}

static void a_sender_with_nothing_to_send_does_not_poll_for_a_stock_client(void)
{
    struct skuad *driver = SKUAD(SLOW_TIMERS, "aeron.threading.mode=DEDICATED");
    connect_like_stock(driver);
    int64_t start_ns = monotonic_ns(), sleeps = count_sleeps(driver, "sender");
    AWAIT(count_sleeps(driver, "sender") >= sleeps + 8);
    assert_true(monotonic_ns() - start_ns > 100 * MILLISECOND_NS);
}

/* Offers the next message once the last has arrived and the sender sleeps. True when all have. */
static bool offer_while_asleep(struct writer *writer, struct reader *reader, uint32_t goal)
{
    if (!reader_has_all(reader, writer))
        return false;
    if (writer->count == goal)
        return true;
    if (bell_raised(&bell) & BELL_SEND)
        writer_offer(writer, 1);
    return false;
}

static void send_lone_messages(struct writer *writer, struct reader *reader)
{
    uint32_t goal = writer->count + LONE_MESSAGES;
    AWAIT(offer_while_asleep(writer, reader, goal));
}

static void an_idle_driver_hardly_wakes_in_any_mode(void)
{
    const char *const modes[] = {"DEDICATED", "SHARED_NETWORK", "SHARED"};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        struct skuad *driver = SKUAD(SLOW_TIMERS, format("aeron.threading.mode=%s", modes[i]));
        struct pair pair =
            pair_start(driver, driver, format("aeron:udp?endpoint=127.0.0.1:%zu", 4000 + i), 1);
        expect_few_wake_ups(driver);
        send_lone_messages(pair.writer, pair.reader);
    }
}

static void a_sleeping_conductor_goes_on_moving_an_ipc_limit(void)
{
    struct skuad *driver = SKUAD(SLOW_TIMERS);
    struct pair pair = pair_start(driver, driver, IPC, 1);
    watch_bell(driver);
    AWAIT(bell_raised(&bell) == ALL_ASLEEP);
    assert_flows(pair);
}

static void a_stock_client_is_polled_for_until_it_leaves(void)
{
    struct skuad *driver = SKUAD(SLOW_TIMERS);
    struct pair pair = pair_start(driver, driver, UDP, 1);
    watch_bell(driver);
    AWAIT(bell_raised(&bell) == ALL_ASLEEP);

    struct skua_client *stock = connect_like_stock(driver);
    assert_false(bell_is_registered(&bell, skua_client_id(stock)));
    struct writer *writer = writer_add(stock, UDP, 2, SKUA_EXCLUSIVE);
    struct reader *reader = reader_add(stock, UDP, 2);
    TRANSFER(writer, 1, reader);
    send_lone_messages(writer, reader);

    skuad_disconnect(driver, stock);
    AWAIT(skuad_log_count(driver) == 2);
    expect_few_wake_ups(driver);
    assert_flows(pair);
}

static bool is_readable(int descriptor)
{
    return poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, 0) == 1;
}

/* Arms the reader, whose descriptor then signals the writer's next message. */
static void expect_signals(struct writer *writer, struct reader *reader)
{
    int descriptor = skua_subscription_descriptor(reader->subscription);
    assert_ok(descriptor);
    TRANSFER(writer, 1, reader);
    for (int i = 0; i < 20; i++) {
        AWAIT(reader_poll(reader) == 0 && skua_subscription_arm(reader->subscription) == 0 &&
              !is_readable(descriptor));
        AWAIT(writer_offer(writer, 1) == 1);
        AWAIT(is_readable(descriptor));
        AWAIT(reader_has_all(reader, writer));
    }
}

static void a_descriptor_signals_udp_ipc_and_spied_messages_of_any_publisher(void)
{
    struct skuad *driver = SKUAD(SLOW_TIMERS);
    for (int32_t stream_id = 1; stream_id <= 2; stream_id++) {
        struct skua_client *client = stream_id == 1 ? driver->client : connect_like_stock(driver);
        expect_signals(writer_add(client, IPC, stream_id, 0), subscribe(driver, IPC, stream_id));
        expect_signals(writer_add(client, UDP, stream_id, 0), subscribe(driver, UDP, stream_id));
        expect_signals(writer_add(client, OTHER_UDP "|ssc=true", stream_id, 0),
                       subscribe(driver, "aeron-spy:" OTHER_UDP, stream_id));
    }
}

struct waiter {
    struct skua_subscription *subscription;
    pthread_t thread;
    _Atomic bool has_returned;
    int result;
};

static void *wait_forever(void *argument)
{
    struct waiter *waiter = argument;
    waiter->result = skua_subscription_wait(waiter->subscription, -1);
    waiter->has_returned = true;
    return NULL;
}

static void start_waiting(struct waiter *waiter, struct reader *reader)
{
    AWAIT(reader_poll(reader) == 0 && skua_subscription_wait(reader->subscription, 0) == 0);
    *waiter = (struct waiter){.subscription = reader->subscription};
    assert_int_equal(pthread_create(&waiter->thread, NULL, wait_forever, waiter), 0);
}

static int finish_waiting(struct waiter *waiter)
{
    AWAIT(waiter->has_returned);
    pthread_join(waiter->thread, NULL);
    return waiter->result;
}

static void a_wait_ends_with_its_time_an_image_or_a_message(void)
{
    static struct waiter waiter;
    struct skuad *driver = SKUAD(SLOW_TIMERS);
    for (int32_t stream_id = 1; stream_id <= 2; stream_id++) {
        struct skua_client *client = stream_id == 1 ? driver->client : connect_like_stock(driver);
        struct reader *reader = reader_add(client, IPC, stream_id);
        int64_t start_ns = monotonic_ns();
        assert_int_equal(skua_subscription_wait(reader->subscription, MILLISECOND_NS), 0);
        assert_true(monotonic_ns() - start_ns >= MILLISECOND_NS);
        assert_int_equal(skua_subscription_descriptor(reader->subscription) >= 0, stream_id == 1);

        start_waiting(&waiter, reader);
        struct writer *writer = publish(driver, IPC, stream_id);
        assert_int_equal(finish_waiting(&waiter), 1);
        TRANSFER(writer, 1, reader);

        start_waiting(&waiter, reader);
        AWAIT(writer_offer(writer, 1) == 1);
        assert_int_equal(finish_waiting(&waiter), 1);
        AWAIT(reader_has_all(reader, writer));
    }
}

static void a_wait_ends_when_the_driver_shuts_down(void)
{
    static struct waiter waiter;
    struct skuad *driver = SKUAD(NULL);
    watch_bell(driver);
    start_waiting(&waiter, subscribe(driver, IPC, 1));
    AWAIT(bell_has_waiters(&bell, 1));
    kill(driver->pid, SIGTERM);
    assert_int_equal(finish_waiting(&waiter), SKUA_ERROR_CLOSED);
    assert_int_equal(skuad_await_exit(driver), 0);
}

static void the_slot_of_a_dead_waiter_is_freed(void)
{
    struct skuad *driver = SKUAD("aeron.client.liveness.timeout=1s");
    watch_bell(driver);
    struct skua_client *mortal = skuad_connect_mortal(driver);
    assert_int_equal(skua_subscription_arm(reader_add(mortal, IPC, 1)->subscription), 0);
    assert_int_equal(bell.file->waiters[0].client_id, skua_client_id(mortal));
    AWAIT(bell.file->waiters[0].client_id == 0);
}

SYSTEM_MAIN(TEST(an_idle_driver_hardly_wakes_in_any_mode),
            TEST(a_sleeping_conductor_goes_on_moving_an_ipc_limit),
            TEST(a_stock_client_is_polled_for_until_it_leaves),
            TEST(a_sender_with_nothing_to_send_does_not_poll_for_a_stock_client),
            TEST(a_descriptor_signals_udp_ipc_and_spied_messages_of_any_publisher),
            TEST(a_wait_ends_with_its_time_an_image_or_a_message),
            TEST(a_wait_ends_when_the_driver_shuts_down), TEST(the_slot_of_a_dead_waiter_is_freed))
