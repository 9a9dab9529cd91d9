/* Strategies of one's own: each example takes effect, and a take-over keeps those in use.
 *
 * The test of the installed package runs this too, and names its skuad and the folder of the
 * examples that it has built in STRATEGIES_TEST_SKUAD and STRATEGIES_TEST_LIBRARIES. */
#include "support/system.h"
#include "support/take_over.h"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define GROUP "aeron:udp?control=127.0.0.1:4400|control-mode=dynamic"

/* A copy, because the driver may well distrust the folders of whoever has built it. */
static const char *library(const char *example)
{
    const char *folder = getenv("STRATEGIES_TEST_LIBRARIES");
    const char *path = format("/dev/shm/lib%s.so", example);
    int to = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (to < 0)
        return path;
    int from = open(format("%s/lib%s.so", folder ? folder : SKUA_BINARY_DIR, example),
                    O_RDONLY | O_CLOEXEC);
    assert_true(sendfile(to, from, NULL, 64 * MIB) > 0);
    close(from);
    close(to);
    return path;
}

static const char *loads(const char *example)
{
    return format("skua.strategy.libraries=%s", library(example));
}

#define OPTIONS(...) \
    (&(struct skuad_options){.program = getenv("STRATEGIES_TEST_SKUAD"), .settings = {__VA_ARGS__}})
#define START(...) skuad_start(OPTIONS(__VA_ARGS__))

/* ---- The examples. ---- */

static bool limit_follows(struct skuad *driver, struct peer *peers[3], int32_t middle_window)
{
    struct wire_setup setup = peer_setup(5, 1);
    setup.active_term_id = 0;
    peer_send_status(peers[0], &setup, 2 * KIB);
    peer_send_status(peers[1], &setup, middle_window);
    peer_send_status(peers[2], &setup, 32 * KIB);
    return skuad_sum(driver, COUNTER_TYPE_SENDER_LIMIT) == middle_window;
}

static void publish_to_quorum(struct skuad *driver, struct peer *peers[3])
{
    publish(driver,
            GROUP
            "|fc=quorum,g:/3|session-id=5|init-term-id=0|term-id=0|term-offset=0|term-length=64k",
            1);
    for (int i = 0; i < 3; i++)
        peers[i] = peer_open(0, 4400);
    AWAIT(limit_follows(driver, peers, 8 * KIB));
}

static void flow_control_waits_for_a_quorum(void)
{
    struct peer *peers[3];
    publish_to_quorum(START(loads("quorum")), peers);
}

static int64_t halving_window(const struct skuad *driver)
{
    struct counter_info info;
    for (int32_t id = 0; counters_next(&driver->cnc.counters, id, &info); id = info.id + 1) {
        if (strstr(info.label, "rcv-cc-halving-wnd"))
            return info.value;
    }
    FAIL("there is no counter of the window");
}

static void assert_loss_halves_the_window(const struct skuad *driver, struct pair pair)
{
    AWAIT(stream_step(pair.writer, pair.reader) && halving_window(driver) <= 16 * KIB);
}

static void congestion_control_halves_the_window(void)
{
    struct skuad *driver = START(loads("halving"), TENTH_LOST);
    assert_loss_halves_the_window(driver, pair_start(driver, driver, UDP "|cc=halving", 1));
}

static void an_idle_strategy_sleeps_for_as_long_as_it_is_told(void)
{
    struct skuad *driver = START(loads("stay_hot"), "aeron.receiver.idle.strategy=stay-hot",
                                 "aeron.receiver.idle.strategy.init.args=300000",
                                 "aeron.driver.receiver.cycle.threshold=290ms");
    AWAIT(skuad_system(driver, SYSTEM_RECEIVER_CYCLES_OVER_THRESHOLD) >= 2);
    assert_false(skuad_said(driver, "warning"));
}

static void a_resolver_reads_a_file(void)
{
    const char *chosen = "aeron.name.resolver.supplier=file";
    const char *args = "aeron.name.resolver.init.args=/dev/shm/services";
    assert_contains(skuad_fail_to_start(OPTIONS(loads("hosts_file"), chosen, args)),
                    "the name resolver file cannot start");

    assert_true(file_write("/dev/shm/services", "orders 127.0.0.2\nprices localhost\n"));
    struct skuad *driver = START(loads("hosts_file"), chosen, args);
    struct reader *reader = subscribe(driver, "aeron:udp?endpoint=orders:4000", 1);
    assert_string_equal(reader_address(reader), "127.0.0.2:4000");
    TRANSFER(publish(driver, "aeron:udp?endpoint=prices:4002", 2), MANY,
             subscribe(driver, OTHER_UDP, 2));
}

static int count_undumped_logs(const struct skuad *driver)
{
    FILE *file = fopen(format("/proc/%d/smaps", driver->pid), "re");
    assert_non_null(file);
    int count = 0;
    bool is_log = false;
    for (char line[512]; fgets(line, sizeof line, file);) {
        is_log |= strstr(line, ".logbuffer") != NULL;
        if (strstr(line, "VmFlags:")) {
            count += is_log && strstr(line, " dd");
            is_log = false;
        }
    }
    fclose(file);
    return count;
}

static struct skuad *start_with_bulk_folder(char folder[64])
{
    snprintf(folder, 64, "%s", sandbox_mount(8 * MIB));
    return START(loads("bulk_folder"), "skua.log.factory=bulk-folder",
                 format("skua.log.factory.args=%s", folder));
}

static void a_log_factory_places_and_prepares_logs(void)
{
    char folder[64];
    struct skuad *driver = start_with_bulk_folder(folder);
    pair_start(driver, driver, IPC, 1);
    struct pair bulk = pair_start(driver, driver, UDP "|term-length=1m", 2);
    assert_int_equal(directory_count(folder), 2);
    assert_int_equal(count_undumped_logs(driver), 3);

    struct skua_publication *refused = NULL;
    driver->errors_expected = true;
    assert_refused(skua_publication_add(driver->client, IPC "?term-length=1m", 3, 0, &refused), 12,
                   folder);

    /* The successor has no factory, and still finds the logs and removes them. */
    skuad_replace(driver, LIVE, TAKE_OVER(driver, NULL));
    TRANSFER(bulk.writer, 10 * MANY, bulk.reader);
    skuad_await_empty(driver);
    AWAIT(directory_count(folder) == 0);
}

static void a_cold_start_removes_placed_logs_and_nothing_else(void)
{
    char folder[64];
    struct skuad *driver = start_with_bulk_folder(folder);
    publish(driver, IPC "?term-length=1m", 1);
    assert_true(file_write(format("%s/precious.logbuffer", folder), "x"));
    assert_int_equal(symlink(format("%s/precious.logbuffer", folder),
                             format("%s/images/99.logbuffer", driver->dir)),
                     0);
    skuad_kill(driver, SIGKILL);
    assert_int_equal(directory_count(folder), 2);

    skuad_start(&(struct skuad_options){.dir = driver->dir,
                                        .settings = {"aeron.dir.delete.on.start=true"}});
    assert_int_equal(directory_count(folder), 1);
    assert_string_equal(file_read(format("%s/precious.logbuffer", folder)), "x");
}

static void a_termination_validator_wants_its_token(void)
{
    struct skuad *driver = START(loads("token"), "aeron.driver.termination.validator=token",
                                 "skua.termination.validator.args=staging");
    assert_ok(skua_terminate_driver(driver->dir, "stagin", 6));
    pair_start(driver, driver, IPC, 1);
    skuad_disconnect(driver, driver->client);
    assert_ok(skua_terminate_driver(driver->dir, "staging", 7));
    assert_int_equal(skuad_await_exit(driver), 0);
}

static int count_batch_threads(const struct skuad *driver)
{
    DIR *threads = opendir(format("/proc/%d/task", driver->pid));
    assert_non_null(threads);
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(threads));) {
        pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
        count += thread > 0 && sched_getscheduler(thread) == SCHED_BATCH;
    }
    closedir(threads);
    return count;
}

static void a_thread_factory_starts_the_threads(void)
{
    struct skuad *driver = START(loads("batch_workers"), "skua.thread.factory=batch-workers");
    assert_int_equal(count_batch_threads(driver), 0);
    pair_start(driver, driver, UDP, 1);
    assert_true(count_batch_threads(driver) > 0);
}

/* ---- Loading. ---- */

static void a_library_that_others_can_write_is_refused(void)
{
    assert_int_equal(chmod(library("token"), 0664), 0);
    assert_contains(skuad_fail_to_start(OPTIONS(loads("token"))), "other users can write");
    assert_int_equal(chmod(library("token"), 0644), 0);

    assert_int_equal(mkdir("/dev/shm/open", 0755) | chmod("/dev/shm/open", 0777), 0);
    assert_int_equal(link(library("token"), "/dev/shm/open/token.so"), 0);
    assert_int_equal(symlink("open/token.so", "/dev/shm/linked.so"), 0);
    assert_contains(skuad_fail_to_start(OPTIONS("skua.strategy.libraries=/dev/shm/linked.so")),
                    "other users can write /dev/shm/open;");
}

static void what_is_no_library_or_strategy_is_refused_by_name(void)
{
    assert_contains(skuad_fail_to_start(OPTIONS("skua.strategy.libraries=libtoken.so")),
                    "absolute");
    assert_contains(skuad_fail_to_start(OPTIONS("skua.strategy.libraries=/no/such.so")),
                    "/no/such.so");
    assert_contains(skuad_fail_to_start(OPTIONS(loads("token"), "skua.log.factory=token")),
                    "skua.log.factory=token");
}

/* ---- Take-overs. ---- */

static const char *loads_both(const char *first, const char *second)
{
    return format("skua.strategy.libraries=%s , %s", library(first), library(second));
}

/* The order of the libraries decides the numbers that their strategies get. */
static void strategies_in_use_carry_on_whatever_their_order(void)
{
    struct peer *peers[3];
    struct skuad *driver = START(loads_both("quorum", "halving"), TENTH_LOST);
    struct skuad *from = SKUAD(NULL);
    publish_to_quorum(driver, peers);
    struct pair pair = {publish(from, UDP, 1), subscribe(driver, UDP "|cc=halving", 1)};
    assert_flows(pair);

    skuad_replace(driver, LIVE, TAKE_OVER(driver, loads_both("halving", "quorum"), TENTH_LOST));
    AWAIT(limit_follows(driver, peers, 12 * KIB));
    skuad_replace(driver, KILLED, TAKE_OVER(driver, loads_both("quorum", "halving"), TENTH_LOST));
    AWAIT(limit_follows(driver, peers, 16 * KIB));
    assert_loss_halves_the_window(driver, pair);
    assert_undisturbed(pair.reader);
}

static uint32_t journal_version(const struct skuad *driver)
{
    uint32_t version = 0;
    int fd = open(format("%s/skua-state.dat", driver->dir), O_RDONLY | O_CLOEXEC);
    assert_int_equal(pread(fd, &version, sizeof version, 8), sizeof version);
    close(fd);
    return version;
}

static void a_successor_that_lacks_a_strategy_in_use_is_refused(void)
{
    struct skuad *driver = START(loads("halving"));
    assert_int_equal(journal_version(driver), 1);
    struct pair pair = pair_start(driver, driver, UDP "|cc=halving", 1);
    assert_int_equal(journal_version(driver), 2);

    const char *complaint = "congestion control strategy halving, which this driver lacks";
    assert_contains(skuad_fail_to_start(TAKE_OVER(driver, NULL)), complaint);
    assert_false(skuad_said(driver, "abandoned"));
    assert_flows(pair);
    skuad_kill(driver, SIGKILL);
    assert_contains(skuad_fail_to_start(TAKE_OVER(driver, NULL)), complaint);
    skuad_replace(driver, KILLED, TAKE_OVER(driver, loads("halving")));
    assert_flows(pair);

    /* With its last user gone, the state is again what the first release can read. */
    skua_subscription_close(pair.reader->subscription);
    AWAIT(journal_version(driver) == 1);
    skuad_replace(driver, LIVE, TAKE_OVER(driver, NULL));
}

static void a_successor_without_settings_loads_the_same_libraries(void)
{
    struct skuad *driver = START(loads("halving"), "aeron.CongestionControl.supplier=halving");
    struct pair pair = pair_start(driver, driver, UDP, 1);
    struct skuad_options *successor = TAKE_OVER(driver, NULL);
    successor->own_lengths = successor->own_timers = true;
    skuad_replace(driver, LIVE, successor);
    AWAIT(skuad_said(driver, "setting kept: aeron.CongestionControl.supplier=halving"));
    assert_flows(pair);
    assert_true(halving_window(driver) > 0);
}

SYSTEM_MAIN(TEST(flow_control_waits_for_a_quorum), TEST(congestion_control_halves_the_window),
            TEST(an_idle_strategy_sleeps_for_as_long_as_it_is_told), TEST(a_resolver_reads_a_file),
            TEST(a_log_factory_places_and_prepares_logs),
            TEST(a_cold_start_removes_placed_logs_and_nothing_else),
            TEST(a_termination_validator_wants_its_token),
            TEST(a_thread_factory_starts_the_threads),
            TEST(a_library_that_others_can_write_is_refused),
            TEST(what_is_no_library_or_strategy_is_refused_by_name),
            TEST(strategies_in_use_carry_on_whatever_their_order),
            TEST(a_successor_that_lacks_a_strategy_in_use_is_refused),
            TEST(a_successor_without_settings_loads_the_same_libraries))
