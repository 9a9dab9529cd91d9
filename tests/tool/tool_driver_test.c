/* The commands about the driver itself: health, stop and check. */
#include "run.h"

#include "os/socket.h"

#include <skua/driver.h>

#include <sched.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static void a_killed_driver_is_unhealthy_at_once(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct run *run = TOOL(driver, "health", "--json");
    assert_status(run, 0);
    assert_true(json_is_true(run_json(run, "healthy")));
    assert_int_equal(run_number(run, "driver.pid"), driver->pid);

    skuad_stop(driver, SIGKILL);
    run = TOOL(driver, "health", "--json", "--timeout=1000s");
    assert_status(run, 1);
    assert_string_equal(run_text(run, "driver.state"), "dead");
    assert_contains(run_text(run, "reason"), "has died");
}

static void a_frozen_driver_is_unhealthy_until_it_thaws(void)
{
    struct skuad *driver = SKUAD(NULL);
    kill(driver->pid, SIGSTOP);
    struct run *run;
    AWAIT((run = TOOL(driver, "health", "--timeout=100ms"))->status == 1);
    kill(driver->pid, SIGCONT);
    assert_contains(run_errors(run), "no sign of life");
    AWAIT(TOOL(driver, "health", "--timeout=1s")->status == 0);
}

static void a_blocked_command_ring_is_unhealthy(void)
{
    struct skuad *driver = SKUAD(NULL);
    driver->cnc.ring.trailer->tail += 64; /* A claim whose writer never finishes. */
    AWAIT(strstr(run_errors(TOOL(driver, "health", "--timeout=300ms")), "left a command unread"));
    skuad_stop(driver, SIGKILL);
}

static void stop_ends_a_daemon_in_order(void)
{
    struct skuad *driver = SKUAD(NULL);
    assert_status(TOOL(driver, "stop"), 0);
    struct run *health = TOOL(driver, "health", "--json");
    assert_status(health, 1);
    assert_string_equal(run_text(health, "driver.state"), "stopped");
    assert_int_equal(skuad_await_exit(driver), 0);
    assert_status(TOOL(driver, "stop"), 3);
}

static void a_terminate_request_needs_the_drivers_consent(void)
{
    struct skuad *refusing = SKUAD(NULL);
    struct run *run = TOOL(refusing, "stop", "--token=please", "--timeout=100ms");
    assert_status(run, 1);
    assert_contains(run_errors(run), "aeron.driver.termination.validator=allow");
    assert_status(TOOL(refusing, "health"), 0);

    struct skuad *willing = SKUAD("aeron.driver.termination.validator=allow");
    assert_status(TOOL(willing, "stop", "--token=please"), 0);
    assert_int_equal(skuad_await_exit(willing), 0);
}

static void stop_says_when_the_driver_is_past_hearing_it(void)
{
    struct skuad *driver = SKUAD(NULL);
    kill(driver->pid, SIGSTOP);
    assert_int_equal(waitpid(driver->pid, NULL, WUNTRACED), driver->pid);
    cnc_set_heartbeat(&driver->cnc, cnc_heartbeat_ms(&driver->cnc) - 11000);
    struct run *run = TOOL(driver, "stop", "--timeout=10ms");
    skuad_stop(driver, SIGKILL);
    assert_status(run, 1);
    assert_contains(run_errors(run), "no sign of life");
}

/* A signal would end this very test. */
static void stop_never_signals_an_application_that_embeds_a_driver(void)
{
    struct skua_driver *driver = skua_driver_new();
    skua_driver_set(driver, "aeron.dir", "/dev/shm/embedded");
    skua_driver_set(driver, "aeron.driver.termination.validator", "allow");
    assert_int_equal(skua_driver_start(driver), 0);

    struct run *run =
        run_start(NULL, (const char *[]){SKUA_PROGRAM, "stop", "--dir=/dev/shm/embedded", NULL});
    AWAIT(!skua_driver_is_running(driver));
    skua_driver_close(driver);
    assert_status(run_await(run), 0);
}

#define CHECK(...) RUN(SKUA_PROGRAM, "check", "--json", "-Daeron.dir=/dev/shm/new", __VA_ARGS__)

static const char *finding(struct run *run, const char *topic, const char *field)
{
    const char *text =
        json_string_value(json_object_get(run_item(run, "findings", "topic", topic), field));
    return text ? text : "";
}

static void check_passes_a_sound_host_and_creates_nothing(void)
{
    struct run *run = CHECK(NULL);
    assert_status(run, 0);
    assert_string_equal(finding(run, "directory", "verdict"), "ok");
    assert_string_equal(finding(run, "storage", "verdict"), "ok");
    assert_string_equal(finding(run, "send-offload", "verdict"), "ok");
    assert_int_equal(directory_count("/dev/shm/new"), 0);
}

static void check_judges_settings_as_the_driver_does(void)
{
    assert_true(file_write("/dev/shm/bad.properties", "aeron.term.buffer.length=banana\n"));
    struct run *run = CHECK("/dev/shm/bad.properties", "-D", "aeron.term.buffer.length=1m");
    assert_status(run, 1);
    assert_contains(finding(run, "settings", "text"), "bad.properties, line 1");

    run = CHECK("-Daeron.term.bufer.length=1m");
    assert_status(run, 0);
    assert_contains(run_output(run), "did you mean aeron.term.buffer.length");
    assert_status(CHECK("-Daeron.term.bufer.length=1m", "--strict"), 1);

    run = CHECK("-Daeron.sender.cpu.affinity=250");
    assert_status(run, 1);
    assert_contains(finding(run, "cpus", "text"), "aeron.sender.cpu.affinity");
}

static void check_keeps_its_columns_when_a_text_has_several_lines(void)
{
    assert_return_code(mkdir("/dev/shm/planted", 0755), 0);
    if (chown("/dev/shm/planted", 65534, 65534) != 0) {
        print_message("SKIPPED: only root can give a file to another user\n");
        skip();
    }
    struct run *run = RUN(SKUA_PROGRAM, "check", "--dir=/dev/shm/planted");
    assert_status(run, 1);
    assert_contains(run_output(run), format("anyone can write\n%26sRun as that user", ""));
}

static void check_prints_the_sysctl_for_a_buffer_that_the_kernel_would_cut(void)
{
    struct os_socket_limits limits;
    os_socket_limits(&limits);
    int64_t length = (int64_t)limits.receive_max + MIB;
    struct run *run = CHECK(format("-Daeron.socket.so_rcvbuf=%jd", length));
    assert_string_equal(finding(run, "receive-buffer", "verdict"), "warning");
    assert_string_equal(finding(run, "receive-buffer", "remedy"),
                        format("sysctl -w net.core.rmem_max=%jd", length));
}

static void the_command_that_check_prints_mends_a_small_file_system(void)
{
    char *setting = strdup(format("-Daeron.dir=%s/a/b", sandbox_mount(64 * MIB)));
    struct run *run = CHECK(setting);
    assert_string_equal(finding(run, "storage", "verdict"), "warning");
    assert_status(
        CHECK(setting, "-Daeron.term.buffer.length=64m", "-Daeron.ipc.term.buffer.length=64m"), 1);

    assert_status(RUN("sh", "-c", finding(run, "storage", "remedy")), 0);
    assert_string_equal(finding(CHECK(setting), "storage", "verdict"), "ok");
    free(setting);
}

static void check_warns_of_spinning_threads_that_leave_no_cpu(void)
{
    struct run *run = RUN("taskset", "-c", format("%d", sched_getcpu()), SKUA_PROGRAM, "check",
                          "--json", "--dir=/dev/shm/new", "-Daeron.sender.idle.strategy=spin");
    assert_string_equal(finding(run, "cpus", "verdict"), "warning");
}

SYSTEM_MAIN(TEST(a_killed_driver_is_unhealthy_at_once),
            TEST(a_frozen_driver_is_unhealthy_until_it_thaws),
            TEST(a_blocked_command_ring_is_unhealthy), TEST(stop_ends_a_daemon_in_order),
            TEST(a_terminate_request_needs_the_drivers_consent),
            TEST(stop_says_when_the_driver_is_past_hearing_it),
            TEST(stop_never_signals_an_application_that_embeds_a_driver),
            TEST(check_passes_a_sound_host_and_creates_nothing),
            TEST(check_judges_settings_as_the_driver_does),
            TEST(check_keeps_its_columns_when_a_text_has_several_lines),
            TEST(check_prints_the_sysctl_for_a_buffer_that_the_kernel_would_cut),
            TEST(the_command_that_check_prints_mends_a_small_file_system),
            TEST(check_warns_of_spinning_threads_that_leave_no_cpu))
