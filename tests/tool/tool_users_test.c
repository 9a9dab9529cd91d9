/* Only users who could be clients can read messages, and anyone else can still monitor. */
#include "run.h"

#include "support/take_over.h"

#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define AS_STRANGER "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"
#define AS_GROUP_MEMBER "setpriv", "--reuid=65534", "--regid=0", "--clear-groups"
#define WITHOUT_PRIVILEGES "setpriv", "--bounding-set=-all"
#define PUBLIC_TOOL "/dev/shm/skua"
#define EXIT_SKIPPED 77
#define SECRET "the-secret-order"

static void ignore(void *context, const void *data, size_t length, const struct skua_header *header)
{
    (void)context, (void)data, (void)length, (void)header;
}

static struct skuad *start_with_a_secret(mode_t mask)
{
    if (RUN(AS_STRANGER, "true")->status != 0) {
        printf("SKIPPED: this needs a second user; run as root\n");
        exit(EXIT_SKIPPED);
    }
    mode_t before = umask(mask);
    struct skuad *driver = SKUAD(NULL);
    umask(before);

    const char *channels[] = {IPC, UDP};
    for (size_t i = 0; i < COUNT_OF(channels); i++) {
        struct reader *reader = subscribe(driver, channels[i], 1);
        struct writer *writer = publish(driver, channels[i], 1);
        AWAIT(skua_publication_offer(writer->publication, SECRET, strlen(SECRET)) > 0);
        AWAIT(skua_subscription_poll(reader->subscription, ignore, NULL, 1) == 1);
    }
    return driver;
}

#define SEARCH(driver) "grep", "-rlsa", "-D", "skip", SECRET, (driver)->dir

static void a_user_who_cannot_be_a_client_can_monitor_but_reads_no_message(void)
{
    struct skuad *driver = start_with_a_secret(022);
    assert_contains(run_output(RUN(SEARCH(driver))), "images/");
    assert_string_equal(run_output(RUN(AS_STRANGER, SEARCH(driver))), "");
    assert_string_equal(run_output(RUN(AS_GROUP_MEMBER, SEARCH(driver))), "");

    assert_status(RUN("install", "-m", "755", SKUA_PROGRAM, PUBLIC_TOOL), 0);
    const char *commands[] = {"stat", "why", "metrics"};
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        assert_status(RUN(AS_STRANGER, PUBLIC_TOOL, commands[i], "--dir", driver->dir), 0);
    struct run *streams = RUN(AS_STRANGER, PUBLIC_TOOL, "streams", "--json", "--dir", driver->dir);
    struct run *own = TOOL(driver, "streams", "--json");
    for (int i = 0; i < 3; i++) {
        const char *path = format("streams.%d.state", i);
        assert_string_not_equal(run_text(own, path), "");
        assert_string_equal(run_text(streams, path), run_text(own, path));
    }
}

static void a_group_that_can_be_clients_can_read_logs(void)
{
    struct skuad *driver = start_with_a_secret(002);
    assert_contains(run_output(RUN(AS_GROUP_MEMBER, SEARCH(driver))), "images/");
    assert_string_equal(run_output(RUN(AS_STRANGER, SEARCH(driver))), "");
}

static void a_take_over_closes_logs_that_were_left_open(void)
{
    struct skuad *driver = start_with_a_secret(022);
    assert_status(RUN("chmod", "-R", "go+rX", driver->dir), 0);
    assert_contains(run_output(RUN(AS_STRANGER, SEARCH(driver))), "publications/");
    RUN("chmod", "-f", "go=", format("%s/skua-settings.dat", driver->dir));
    skuad_replace(driver, LIVE, TAKE_OVER(driver, NULL));
    assert_string_equal(run_output(RUN(AS_STRANGER, SEARCH(driver))), "");
}

/* /proc hides the mappings of a driver that seals, and likewise those of one with more
 * capabilities than the tool. */
static void stop_finds_a_driver_whose_mappings_are_hidden(void)
{
    struct skuad *driver = SKUAD(NULL);
    skuad_replace(driver, LIVE, TAKE_OVER(driver, NULL));
    assert_status(RUN(WITHOUT_PRIVILEGES, "cat", format("/proc/%d/maps", driver->pid)), 1);
    assert_status(RUN(WITHOUT_PRIVILEGES, SKUA_PROGRAM, "stop", "--dir", driver->dir), 0);
    assert_int_equal(skuad_await_exit(driver), 0);
}

/* As after `sudo -u` from somebody's home. */
static void a_relative_path_works_where_the_working_directory_cannot_be_reached_by_name(void)
{
    assert_status(RUN("mkdir", "-p", "/dev/shm/home/work"), 0);
    assert_int_equal(chdir("/dev/shm/home/work"), 0);
    assert_int_equal(chmod("..", 0), 0);
    struct run *driver = run_start(
        NULL, (const char *[]){WITHOUT_PRIVILEGES, SKUA_BINARY_DIR "/skuad",
                               "-Daeron.dir=/dev/shm/elsewhere", "-Daeron.event.log=admin",
                               "-Daeron.event.log.filename=trace", NULL});
    AWAIT(run_has_ended(driver) || strstr(run_output(driver), " is ready in "));
    assert_false(run_has_ended(driver));
    assert_int_equal(access("trace", F_OK), 0);
    assert_status(run_stop(driver, SIGTERM), 0);
    assert_int_equal(chdir("/"), 0);
}

SYSTEM_MAIN(TEST(a_user_who_cannot_be_a_client_can_monitor_but_reads_no_message),
            TEST(a_group_that_can_be_clients_can_read_logs),
            TEST(a_take_over_closes_logs_that_were_left_open),
            TEST(a_relative_path_works_where_the_working_directory_cannot_be_reached_by_name),
            TEST(stop_finds_a_driver_whose_mappings_are_hidden))
