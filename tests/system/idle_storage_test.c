/* Idle streams take next to no storage, and remote senders never take what local clients need. */
#include "support/system.h"
#include "support/take_over.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define IDLE_COUNT 1000
#define ADD_BATCH 50

/* What aeronmd 1.52.2 takes for the driver and 1,000 idle IPC streams on default terms. */
#define STOCK_LENGTH (51 * MIB)

/* The timers are the defaults, since thousands of streams would do nothing else on short ones. */
static struct skuad *start_in(int64_t capacity)
{
    return skuad_start(&(struct skuad_options){
        .dir = sandbox_mount(capacity),
        .own_lengths = true,
        .settings = {"aeron.timer.interval=100ms", "aeron.rcv.status.message.timeout=200ms",
                     "aeron.publication.connection.timeout=10s"}});
}

static int64_t used_length(const struct skuad *driver)
{
    struct statvfs facts;
    assert_int_equal(statvfs(driver->dir, &facts), 0);
    return (int64_t)((facts.f_blocks - facts.f_bfree) * facts.f_frsize);
}

/* As another program might. */
static void take_all_but(const struct skuad *driver, int64_t left)
{
    struct statvfs facts;
    assert_int_equal(statvfs(driver->dir, &facts), 0);
    int fd = open(format("%s/ballast", driver->dir), O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    off_t length = lseek(fd, 0, SEEK_END);
    for (off_t step = 4 * MIB; step >= 4 * KIB; step /= 2) {
        while ((int64_t)(facts.f_blocks * facts.f_frsize) - used_length(driver) - step >= left &&
               fallocate(fd, 0, length, step) == 0)
            length += step;
    }
    close(fd);
}

static struct skua_publication *publications[2 * IDLE_COUNT];
static struct skua_subscription *subscriptions[2 * IDLE_COUNT];

static void add_streams(struct skuad *from, struct skuad *to, const char *channel, int32_t count)
{
    for (int32_t i = 0; i < count; i++) {
        assert_ok(skua_subscription_add(to->client, channel, i, SKUA_NO_WAIT, &subscriptions[i]));
        assert_ok(skua_publication_add(from->client, channel, i, SKUA_NO_WAIT, &publications[i]));
        if (i % ADD_BATCH == 0)
            AWAIT(skua_publication_ready(publications[i]) != 0);
    }
    for (int32_t i = 0; i < count; i++) {
        AWAIT(skua_publication_ready(publications[i]) != 0);
        assert_ok(skua_publication_ready(publications[i]));
        AWAIT(skua_publication_is_connected(publications[i]));
    }
}

static void add_length(void *total, const void *data, size_t length,
                       const struct skua_header *header)
{
    (void)data, (void)header;
    *(int64_t *)total += (int64_t)length;
}

static void await_length(int32_t stream, int64_t length)
{
    int64_t total = 0;
    AWAIT(skua_subscription_poll(subscriptions[stream], add_length, &total, 100000) >= 0 &&
          total == length);
}

static const char payload[8 * MIB];

static void say_a_word_on_each(int32_t count)
{
    for (int32_t i = 0; i < count; i++)
        assert_true(skua_publication_offer(publications[i], payload, 100) > 0);
    for (int32_t i = 0; i < count; i++)
        await_length(i, 100);
}

/* With nobody reading, stock takes half a term before it pushes back. */
static void assert_takes_a_window_at_once(int32_t stream)
{
    int64_t term_length = skua_publication_term_length(publications[stream]);
    for (int64_t i = 0; i < term_length / 2 / KIB - 1; i++)
        assert_true(skua_publication_offer(publications[stream], payload, KIB - 32) > 0);
    await_length(stream, (term_length / 2 / KIB - 1) * (KIB - 32));
}

static void assert_takes_the_longest_message(int32_t stream)
{
    size_t length = (size_t)skua_publication_term_length(publications[stream]) / 8;
    assert_true(skua_publication_offer(publications[stream], payload, length) > 0);
    await_length(stream, (int64_t)length);
}

static void assert_idle_streams_are_cheap(struct skuad *from, struct skuad *to, const char *channel)
{
    add_streams(from, to, channel, IDLE_COUNT);
    assert_in_range(used_length(from), 0, 2 * STOCK_LENGTH);
    assert_in_range(used_length(to), 0, 2 * STOCK_LENGTH);
    say_a_word_on_each(IDLE_COUNT);
    assert_in_range(used_length(from), 0, 2 * STOCK_LENGTH);
    assert_in_range(used_length(to), 0, 2 * STOCK_LENGTH);

    assert_takes_a_window_at_once(0);
    assert_takes_a_window_at_once(IDLE_COUNT - 1);
    assert_takes_the_longest_message(IDLE_COUNT - 2);
}

static void a_thousand_idle_ipc_streams_take_little_and_can_burst(void)
{
    struct skuad *driver = start_in(4 * GIB);
    assert_idle_streams_are_cheap(driver, driver, IPC);
}

static void a_thousand_idle_udp_streams_take_little_and_can_burst(void)
{
    assert_idle_streams_are_cheap(start_in(4 * GIB), start_in(4 * GIB), UDP);
}

static void two_thousand_remote_streams_run_on_defaults(void)
{
    add_streams(start_in(4 * GIB), start_in(GIB), UDP, 2 * IDLE_COUNT);
    say_a_word_on_each(2 * IDLE_COUNT);
}

/* ---- A file system that fills. ---- */

#define SMALL_TERMS "term-length=1m"
#define CROWD 100

static bool is_held_back(struct skua_publication *publication)
{
    return skua_publication_limit(publication) <= skua_publication_position(publication);
}

/* Writing or reading a page that has no storage would end the test with SIGBUS. */
static void assert_idle_streams_wait_for_space(struct skuad *from, struct skuad *to,
                                               const char *channel)
{
    add_streams(from, to, channel, CROWD);
    take_all_but(from, 0);
    AWAIT(is_held_back(publications[CROWD - 1]));
    AWAIT(skuad_logged(from, "held back"));
    struct skuad_options *successor = TAKE_OVER(from, NULL);
    successor->own_lengths = true;
    skuad_replace(from, LIVE, successor);
    from->errors_expected = true;

    size_t longest = MIB / 8;
    int taken[CROWD] = {0};
    for (int32_t i = 0; i < CROWD; i++) {
        while (skua_publication_offer(publications[i], payload, longest) > 0)
            taken[i]++;
    }
    assert_int_equal(unlink(format("%s/ballast", from->dir)), 0);
    for (int32_t i = 0; i < CROWD; i++) {
        await_length(i, taken[i] * (int64_t)longest);
        AWAIT(skua_publication_offer(publications[i], payload, 100) > 0);
        await_length(i, 100);
    }
}

static void idle_publishers_meet_back_pressure_when_the_file_system_fills(void)
{
    struct skuad *driver = start_in(128 * MIB);
    assert_idle_streams_wait_for_space(driver, driver, IPC "?" SMALL_TERMS);
}

static void idle_images_wait_when_the_file_system_fills(void)
{
    struct skuad *to = start_in(128 * MIB);
    add_streams(start_in(4 * GIB), to, UDP "|" SMALL_TERMS, CROWD);
    take_all_but(to, 0);
    AWAIT(skuad_logged(to, "held back"));

    assert_true(skua_publication_offer(publications[CROWD - 1], payload, MIB / 8) > 0);
    AWAIT(skuad_sum(to, COUNTER_TYPE_RECEIVER_HWM) > 0 ||
          skuad_system(to, SYSTEM_FLOW_CONTROL_OVER_RUNS) > 0);
    assert_int_equal(unlink(format("%s/ballast", to->dir)), 0);
    await_length(CROWD - 1, MIB / 8);
}

/* Their logs add up to several times the file system, so each has to give back as it goes. */
static void streams_that_outgrow_the_file_system_together_all_keep_running(void)
{
    struct skuad *driver = start_in(64 * MIB);
    driver->errors_expected = true; /* Some may be held back for a moment. */
    add_streams(driver, driver, IPC "?" SMALL_TERMS, CROWD);
    for (int round = 0; round < 100; round++) {
        for (int32_t i = 0; i < CROWD; i++) {
            AWAIT(skua_publication_offer(publications[i], payload, 32 * KIB) > 0);
            await_length(i, 32 * KIB);
        }
    }
}

/* ---- Set-ups from a remote sender that has no data. ---- */

static void send_setups(struct peer *peer, int32_t first, int32_t count, int32_t term_length)
{
    for (int32_t session = first; session < first + count; session++) {
        struct wire_setup setup = peer_setup(session, 9);
        setup.term_length = term_length;
        peer_send(peer, &setup, sizeof setup);
    }
}

static void send_paddings(struct peer *peer, int32_t count, int32_t term_length)
{
    for (int32_t session = 1; session <= count; session++) {
        struct wire_data padding = {
            .header = {.frame_length = term_length, .flags = 0xC0, .type = WIRE_PAD},
            .session_id = session,
            .stream_id = 9,
            .term_id = peer_setup(session, 9).active_term_id};
        peer_send(peer, &padding, sizeof padding);
    }
}

static void assert_local_clients_are_served(struct skuad *driver, struct pair running)
{
    assert_flows(running);
    for (int32_t stream = 2; stream < 12; stream++)
        pair_start(driver, driver, IPC, stream);
}

static void setups_for_huge_terms_leave_storage_for_local_clients(void)
{
    struct skuad *driver = start_in(4 * GIB);
    struct pair running = pair_start(driver, driver, IPC, 1);
    struct peer *peer = peer_open(0, UDP_PORT);
    struct raw_client client; /* It maps nothing. */

    raw_open(&client, driver);
    raw_add(&client, COMMAND_ADD_SUBSCRIPTION, UDP, 9);
    raw_await(&client, EVENT_SUBSCRIPTION_READY);
    AWAIT((send_setups(peer, 1, 300, GIB), skuad_count(driver, COUNTER_TYPE_RECEIVER_HWM) == 300));
    assert_in_range(used_length(driver), 0, 2 * STOCK_LENGTH);
    assert_local_clients_are_served(driver, running);
    raw_close(&client);
}

/* One frame of 32 bytes tells the receiver that a whole term has gone by. */
static void padding_over_huge_terms_leaves_storage_for_local_clients(void)
{
    struct skuad *driver = skuad_start(&(struct skuad_options){
        .dir = sandbox_mount(256 * MIB), .settings = {"aeron.rcv.status.message.timeout=50ms"}});
    struct pair running = pair_start(driver, driver, IPC, 1);
    struct peer *peer = peer_open(0, UDP_PORT);
    struct raw_client client;
    const int32_t count = 40, term_length = 16 * MIB;

    driver->errors_expected = true;
    raw_open(&client, driver);
    raw_add(&client, COMMAND_ADD_SUBSCRIPTION, UDP, 9);
    raw_await(&client, EVENT_SUBSCRIPTION_READY);
    AWAIT((send_setups(peer, 1, count, term_length),
           skuad_count(driver, COUNTER_TYPE_RECEIVER_HWM) == count));
    AWAIT((send_paddings(peer, count, term_length), skuad_logged(driver, "held back")));
    assert_in_range(used_length(driver), 0, 224 * MIB);
    assert_local_clients_are_served(driver, running);
    raw_close(&client);
}

static void assert_flood_is_refused(struct skuad *driver, const char *channel, int32_t term_length,
                                    const char *complaint)
{
    struct pair running = pair_start(driver, driver, IPC, 1);
    struct peer *peer = peer_open(0, UDP_PORT);
    int32_t session = 0;

    subscribe(driver, channel, 9);
    AWAIT((send_setups(peer, session += 10, 10, term_length), skuad_logged(driver, complaint)));
    assert_local_clients_are_served(driver, running);
}

static void setups_for_small_terms_leave_counters_for_local_clients(void)
{
    assert_flood_is_refused(SKUAD(NULL), UDP, 64 * KIB, "kept for local clients");
}

static void setups_for_logs_that_are_not_sparse_leave_storage_for_local_clients(void)
{
    struct skuad *driver = skuad_start(&(struct skuad_options){.dir = sandbox_mount(64 * MIB)});
    assert_flood_is_refused(driver, UDP "|sparse=false", 256 * KIB, "insufficient usable storage");
    assert_in_range(used_length(driver), 0, 56 * MIB);
}

SYSTEM_MAIN(TEST(a_thousand_idle_ipc_streams_take_little_and_can_burst),
            TEST(a_thousand_idle_udp_streams_take_little_and_can_burst),
            TEST(two_thousand_remote_streams_run_on_defaults),
            TEST(idle_publishers_meet_back_pressure_when_the_file_system_fills),
            TEST(idle_images_wait_when_the_file_system_fills),
            TEST(streams_that_outgrow_the_file_system_together_all_keep_running),
            TEST(setups_for_huge_terms_leave_storage_for_local_clients),
            TEST(padding_over_huge_terms_leaves_storage_for_local_clients),
            TEST(setups_for_small_terms_leave_counters_for_local_clients),
            TEST(setups_for_logs_that_are_not_sparse_leave_storage_for_local_clients))
