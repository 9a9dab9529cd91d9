/* skuad as a process: its settings, its directory, its threads, and how it starts and stops. */
#include "support/system.h"

#include <dirent.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#define PROPERTIES "/dev/shm/site.properties"
#define NOBODY 65534

static bool exists(const char *dir, const char *name)
{
    return access(format("%s/%s", dir, name), F_OK) == 0;
}

static void a_signal_ends_it_in_order_and_clients_learn_of_it(void)
{
    static const int signals[] = {SIGINT, SIGTERM};

    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct skuad *driver = SKUAD(NULL);
        pair_start(driver, driver, UDP, 1);
        kill(driver->pid, signals[i]);
        AWAIT(skua_client_status(driver->client) == SKUA_ERROR_CLOSED);
        assert_int_equal(skuad_await_exit(driver), 0);
        assert_true(cnc_heartbeat_ms(&driver->cnc) == CNC_HEARTBEAT_CLOSED);
    }
}

static void a_client_may_stop_it_only_if_that_is_allowed(void)
{
    struct skuad *guarded = SKUAD(NULL);
    struct skuad *open = SKUAD("aeron.driver.termination.validator=allow");

    assert_ok(skua_terminate_driver(guarded->dir, "token", 5));
    pair_start(guarded, guarded, IPC, 1);
    assert_ok(skua_terminate_driver(open->dir, NULL, 0));
    assert_int_equal(skuad_await_exit(open), 0);
}

static void a_second_driver_leaves_a_live_one_alone(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct pair pair = pair_start(driver, driver, IPC, 1);
    struct skuad_options second = {.dir = driver->dir};

    assert_contains(skuad_fail_to_start(&second), "active driver");
    second.settings[0] = "aeron.dir.delete.on.start=true";
    assert_contains(skuad_fail_to_start(&second), "active driver");
    assert_flows(pair);
    assert_true(exists(driver->dir, "cnc.dat"));
    assert_int_equal(skuad_log_count(driver), 1);
}

static void it_deletes_only_its_own_files(void)
{
    struct skuad_options options = {
        .dir = sandbox_mount(GIB),
        .settings = {"aeron.dir.delete.on.start=true", "aeron.dir.delete.on.shutdown=true"},
    };
    assert_true(file_write(format("%s/notes.txt", options.dir), "mine"));

    struct skuad *driver = skuad_start(&options);
    pair_start(driver, driver, UDP, 1);
    assert_int_equal(skuad_stop(driver, SIGTERM), 0);
    assert_true(exists(options.dir, "notes.txt"));
    assert_int_equal(directory_count(options.dir), 1);
}

static void a_directory_that_another_user_planted_is_refused(void)
{
    const char *shared = sandbox_mount(GIB);
    struct skuad_options planted = {.dir = "/dev/shm/planted"};
    struct skuad_options linked = {.dir = "/dev/shm/link"};

    assert_int_equal(mkdir(planted.dir, 0777) | symlink(shared, linked.dir), 0);
    if (chown(planted.dir, NOBODY, NOBODY) != 0 || lchown(linked.dir, NOBODY, NOBODY) != 0) {
        print_message("SKIPPED: only root can give a file to another user\n");
        skip();
    }
    assert_contains(skuad_fail_to_start(&planted), "skua.dir.allow.foreign.owner");
    assert_contains(skuad_fail_to_start(&linked), "skua.dir.allow.foreign.owner");
    assert_int_equal(directory_count(planted.dir) + directory_count(shared), 0);

    planted.settings[0] = "skua.dir.allow.foreign.owner=true";
    skuad_start(&planted);
}

/* As in a container: the volume belongs to another user, but nobody else could have put it there.
 */
static void a_shared_volume_needs_no_setting(void)
{
    const char *parent = sandbox_mount(GIB);
    const char *volume = format("%s/volume", parent);

    assert_int_equal(chmod(parent, 0755) | mkdir(volume, 0777), 0);
    if (chown(volume, NOBODY, NOBODY) != 0) {
        print_message("SKIPPED: only root can give a file to another user\n");
        skip();
    }
    struct skuad *driver = skuad_start(&(struct skuad_options){.dir = volume});
    pair_start(driver, driver, IPC, 1);
}

static void files_beat_options_and_options_beat_the_environment(void)
{
    assert_true(file_write(PROPERTIES, "\xef\xbb\xbf"
                                       "aeron.ipc.term.buffer.length 256k \r\n"
                                       "aeron.threading.mode=\\\r\n  shared\r\n"
                                       "aeron.term.bufer.length=1m\r\n"
                                       "aeron.print.configuration=TRUE"));
    struct skuad *driver = skuad_start(&(struct skuad_options){
        .environment = {"AERON_IPC_MTU_LENGTH=1k", "AERON_MTU_LENGTH=2k"},
        .arguments = {PROPERTIES, "-Daeron.ipc.term.buffer.length=1m", "-Daeron.ipc.mtu.length=4k"},
    });

    struct skua_publication *ipc = publish(driver, IPC, 1)->publication;
    assert_int_equal(skua_publication_term_length(ipc), 256 * KIB);
    assert_int_equal(skua_publication_max_claim_length(ipc), 4 * KIB - 32);
    assert_int_equal(skua_publication_max_claim_length(publish(driver, UDP, 1)->publication),
                     2 * KIB - 32);
    assert_contains(skuad_output(driver), "aeron.threading.mode=SHARED  (set in " PROPERTIES);
    assert_contains(skuad_output(driver), "did you mean aeron.term.buffer.length?");
}

static void a_bad_setting_stops_the_start_and_says_where_it_stands(void)
{
    static const struct {
        const char *line, *remedy;
    } cases[] = {
        {"aeron.term.buffer.length=banana", "such as 64k"},
        {"aeron.term.buffer.length=100000", "64k or 128k"},
        {"aeron.client.liveness.timeout=1m", "ms or s"},
        {"aeron.sender.cpu.affinity=1000", "use one of"},
        {"aeron.driver.dynamic.libraries=libats.so", "plug-ins"},
    };
    struct skuad_options options = {.dir = "/dev/shm/unborn", .arguments = {PROPERTIES}};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(file_write(PROPERTIES, format("# first\n%s\n", cases[i].line)));
        const char *complaint = skuad_fail_to_start(&options);
        assert_contains(complaint,
                        format("ERROR: %s (set in " PROPERTIES ", line 2)", cases[i].line));
        assert_contains(complaint, cases[i].remedy);
        assert_false(exists(options.dir, "cnc.dat"));
    }
    options.arguments[0] = "/dev/shm/absent.properties";
    assert_contains(skuad_fail_to_start(&options), "absent.properties");
    options.arguments[0] = "http://localhost/site.properties";
    assert_contains(skuad_fail_to_start(&options), "download");
}

static bool is_pinned(const struct skuad *driver, const char *thread_name, size_t cpu)
{
    DIR *threads = opendir(format("/proc/%d/task", driver->pid));
    bool found = false;
    cpu_set_t cpus;

    for (const struct dirent *entry; threads && !found && (entry = readdir(threads));) {
        const char *name = file_read(format("/proc/%d/task/%s/comm", driver->pid, entry->d_name));
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        found = strstr(name, thread_name) && sched_getaffinity(id, sizeof cpus, &cpus) == 0 &&
                CPU_COUNT(&cpus) == 1 && CPU_ISSET(cpu, &cpus);
    }
    if (threads)
        closedir(threads);
    return found;
}

static void threads_are_named_and_pinned(void)
{
    size_t cpu = (size_t)sched_getcpu();
    struct skuad *driver = SKUAD(format("aeron.sender.cpu.affinity=%zu", cpu),
                                 format("aeron.receiver.cpu.affinity=%zu", cpu));

    AWAIT(is_pinned(driver, "sender", cpu) && is_pinned(driver, "receiver", cpu));
    pair_start(driver, driver, UDP, 1);
}

static void being_stopped_for_a_while_costs_no_client_its_life(void)
{
    struct skuad *driver = SKUAD("aeron.client.liveness.timeout=1s");
    struct pair pair = pair_start(driver, driver, UDP, 1);

    kill(driver->pid, SIGSTOP);
    AWAIT(skuad_sum(driver, COUNTER_TYPE_CLIENT_HEARTBEAT) > cnc_heartbeat_ms(&driver->cnc) + 1200);
    int64_t woken_ms = skuad_sum(driver, COUNTER_TYPE_CLIENT_HEARTBEAT);
    kill(driver->pid, SIGCONT);

    AWAIT(cnc_heartbeat_ms(&driver->cnc) >= woken_ms);
    assert_flows(pair);
    assert_int_equal(skuad_system(driver, SYSTEM_CLIENT_TIMEOUTS), 0);
    AWAIT(skuad_system(driver, SYSTEM_CONDUCTOR_CYCLES_OVER_THRESHOLD) > 0);
}

static void the_event_log_traces_what_was_asked_for(void)
{
    struct skuad *admin =
        SKUAD("aeron.event.log=admin", "aeron.event.log.disable=CMD_IN_ADD_COUNTER");
    struct skuad *frames =
        SKUAD("aeron.event.log=FRAME_IN", "aeron.event.log.filename=/dev/shm/trace");
    struct skua_counter *counter = NULL;

    assert_ok(skua_counter_add(admin->client, 1000, NULL, 0, "label", 0, &counter));
    TRANSFER(publish(admin, UDP, 1), 10, subscribe(frames, UDP, 1));
    AWAIT(skuad_said(admin, "CMD_IN_ADD_EXCLUSIVE_PUBLICATION"));
    assert_false(skuad_said(admin, "CMD_IN_ADD_COUNTER") || skuad_said(admin, "FRAME_"));
    AWAIT(strstr(file_read("/dev/shm/trace"), "FRAME_IN"));
    assert_null(strstr(file_read("/dev/shm/trace"), "CMD_IN"));
}

SYSTEM_MAIN(TEST(a_signal_ends_it_in_order_and_clients_learn_of_it),
            TEST(a_client_may_stop_it_only_if_that_is_allowed),
            TEST(a_second_driver_leaves_a_live_one_alone), TEST(it_deletes_only_its_own_files),
            TEST(a_directory_that_another_user_planted_is_refused),
            TEST(a_shared_volume_needs_no_setting),
            TEST(files_beat_options_and_options_beat_the_environment),
            TEST(a_bad_setting_stops_the_start_and_says_where_it_stands),
            TEST(threads_are_named_and_pinned),
            TEST(being_stopped_for_a_while_costs_no_client_its_life),
            TEST(the_event_log_traces_what_was_asked_for))
