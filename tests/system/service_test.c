/* skuad as a service manager and a person at a shell meet it. */
#include "support/system.h"
#include "support/take_over.h"

#include <dirent.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *next_notification(int manager)
{
    static char text[128];
    ssize_t length = 0;
    AWAIT((length = recv(manager, text, sizeof text - 1, MSG_DONTWAIT)) > 0);
    text[length] = '\0';
    return text;
}

static int open_manager(void)
{
    /* An abstract name, which the sandbox's network keeps to itself. */
    struct sockaddr_un address = {AF_UNIX, "\0manager"};
    int manager = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    socklen_t length = offsetof(struct sockaddr_un, sun_path) + sizeof "manager";
    assert_int_equal(bind(manager, (struct sockaddr *)&address, length), 0);
    return manager;
}

static void the_service_manager_hears_when_it_is_ready_and_when_it_stops(void)
{
    int manager = open_manager();
    struct skuad *driver =
        skuad_start(&(struct skuad_options){.environment = {"NOTIFY_SOCKET=@manager"}});
    assert_string_equal(next_notification(manager), format("READY=1\nMAINPID=%d", driver->pid));
    assert_int_equal(skuad_stop(driver, SIGTERM), 0);
    assert_string_equal(next_notification(manager), "STOPPING=1");
    close(manager);
}

static bool is_fed(int manager)
{
    char text[128] = "";
    return recv(manager, text, sizeof text - 1, MSG_DONTWAIT) > 0 &&
           strcmp(text, "WATCHDOG=1") == 0;
}

static pid_t thread_named(const struct skuad *driver, const char *name)
{
    DIR *threads = opendir(format("/proc/%d/task", driver->pid));
    pid_t id = 0;
    assert_non_null(threads);
    for (const struct dirent *entry; !id && (entry = readdir(threads));)
        if (strstr(file_read(format("/proc/%d/task/%s/comm", driver->pid, entry->d_name)), name))
            id = (pid_t)strtol(entry->d_name, NULL, 10);
    closedir(threads);
    return id;
}

static void the_watchdog_is_fed_only_while_every_agent_cycles(void)
{
    int manager = open_manager();
    struct skuad *driver = skuad_start(&(struct skuad_options){
        .environment = {"NOTIFY_SOCKET=@manager", "WATCHDOG_USEC=3000000"}});
    AWAIT(is_fed(manager));

    pid_t sender = thread_named(driver, "sender");
    assert_int_equal(ptrace(PTRACE_SEIZE, sender, 0, 0) | ptrace(PTRACE_INTERRUPT, sender, 0, 0),
                     0);
    assert_int_equal(waitpid(sender, NULL, __WALL), sender);
    /* The conductor runs on, and its heartbeat measures a second without food. */
    int64_t fed_ms = cnc_heartbeat_ms(&driver->cnc);
    AWAIT((fed_ms = is_fed(manager) ? cnc_heartbeat_ms(&driver->cnc) : fed_ms) + 1000 <
          cnc_heartbeat_ms(&driver->cnc));
    assert_int_equal(ptrace(PTRACE_DETACH, sender, 0, 0), 0);
    AWAIT(is_fed(manager));
    close(manager);
}

static void the_watchdog_is_fed_after_a_reload(void)
{
    int manager = open_manager();
    struct skuad *driver = SKUAD(NULL);
    skuad_replace(
        driver, LIVE,
        &(struct skuad_options){.dir = driver->dir,
                                .arguments = {"--take-over"},
                                .environment = {"NOTIFY_SOCKET=@manager", "SKUAD_RELOAD=1"}});
    AWAIT(is_fed(manager));
    close(manager);
}

static void a_hang_up_or_a_log_rotation_loses_no_client(void)
{
    static const int signals[] = {SIGHUP, SIGUSR1, SIGUSR2};
    struct skuad *driver = SKUAD(NULL);
    struct pair pair = pair_start(driver, driver, UDP, 1);
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        kill(driver->pid, signals[i]);
        assert_flows(pair);
    }
    assert_undisturbed(pair.reader);
}

static void help_and_version_start_no_driver(void)
{
    const char *const cases[][2] = {
        {"--help", "aeron.term.buffer.length"}, {"--version", SKUA_VERSION}, {"-v", SKUA_VERSION}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct skuad *driver = skuad_spawn(&(struct skuad_options){.arguments = {cases[i][0]}});
        assert_int_equal(skuad_await_exit(driver), 0);
        assert_contains(skuad_output(driver), cases[i][1]);
        assert_int_equal(directory_count(driver->dir), 0);
    }
}

static void a_bad_option_is_named(void)
{
    const char *const cases[][2] = {{"--frobnicate", "ERROR: unknown option --frobnicate"},
                                    {"-x", "ERROR: unknown option -x"},
                                    {"-D", "ERROR: -D needs name=value"},
                                    {"/dev/shm/missing.properties", "missing.properties"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(skuad_fail_to_start(&(struct skuad_options){.arguments = {cases[i][0]}}),
                        cases[i][1]);
}

SYSTEM_MAIN(TEST(the_service_manager_hears_when_it_is_ready_and_when_it_stops),
            TEST(the_watchdog_is_fed_only_while_every_agent_cycles),
            TEST(the_watchdog_is_fed_after_a_reload),
            TEST(a_hang_up_or_a_log_rotation_loses_no_client),
            TEST(help_and_version_start_no_driver), TEST(a_bad_option_is_named))
