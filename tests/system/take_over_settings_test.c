/* Which settings a successor runs with, and what it says about them. */
#include "support/keys.h"
#include "support/system.h"
#include "support/take_over.h"

#include "driver/takeover/kept_settings.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define PROPERTIES "/dev/shm/site.properties"
#define MIN_GROUPS "aeron.multicast.flow.control.strategy=min"
#define GROUP "aeron:udp?endpoint=239.1.1.1:4000|interface=127.0.0.1"

/* A command line with nothing but the directory and these arguments. */
#define BARE(driver, ...)                          \
    (&(struct skuad_options){.dir = (driver)->dir, \
                             .own_lengths = true,  \
                             .own_timers = true,   \
                             .arguments = {__VA_ARGS__}})

/* Only a publication whose flow control tracks its receivers has this counter. */
static bool new_groups_wait_for_all(struct skuad *driver)
{
    static int32_t stream_id;
    int before = skuad_count(driver, COUNTER_TYPE_FLOW_CONTROL_RECEIVERS);
    publish(driver, GROUP "|term-length=64k|linger=0", ++stream_id);
    return skuad_count(driver, COUNTER_TYPE_FLOW_CONTROL_RECEIVERS) > before;
}

static const char *settings_path(const struct skuad *driver)
{
    return format("%s/" KEPT_SETTINGS_FILE_NAME, driver->dir);
}

static void a_successor_without_settings_keeps_its_predecessors(void)
{
    struct skuad *driver = SKUAD(MIN_GROUPS, "aeron.threading.mode=SHARED");
    struct stat file;
    assert_int_equal(stat(settings_path(driver), &file), 0);
    assert_int_equal(file.st_mode & 0777, 0600);
    for (int round = 0; round < 3; round++) {
        skuad_replace(driver, round == 0 ? LIVE : KILLED,
                      BARE(driver, round < 2 ? "--take-over" : NULL));
        assert_true(new_groups_wait_for_all(driver));
        assert_contains(skuad_output(driver), ", SHARED, ");
        assert_contains(skuad_output(driver), "setting kept: " MIN_GROUPS);
    }
}

#define RELATIVE_TRACE "aeron.event.log=admin", "aeron.event.log.filename=trace"
#define RELATIVE_KEYS "skua.security.key=a.key", "skua.security.peers=peers"

static void a_relative_path_names_the_same_file_from_another_working_directory(void)
{
    make_keys();
    assert_int_equal(chdir("/dev/shm"), 0);
    struct skuad *driver = SKUAD(RELATIVE_KEYS, RELATIVE_TRACE);
    skuad_replace(driver, LIVE, TAKE_OVER(driver, RELATIVE_KEYS, RELATIVE_TRACE));
    assert_false(skuad_said(driver, "setting changed"));

    assert_int_equal(chdir(driver->dir), 0);
    for (int round = 0; round < 2; round++) {
        skuad_replace(driver, round == 0 ? LIVE : KILLED, BARE(driver, "--take-over"));
        assert_contains(skuad_output(driver), "kept: skua.security.key=/dev/shm/a.key");
        assert_contains(skuad_output(driver), "kept: skua.security.peers=/dev/shm/peers");
        assert_contains(skuad_output(driver), "kept: aeron.event.log.filename=/dev/shm/trace");
    }
    assert_int_equal(chdir("/"), 0);
}

static void a_relative_path_that_was_not_stored_starts_where_the_running_process_is(void)
{
    assert_int_equal(chdir("/dev/shm"), 0);
    struct skuad *driver = SKUAD(RELATIVE_TRACE);
    assert_int_equal(unlink(settings_path(driver)), 0);
    assert_int_equal(chdir(driver->dir), 0);
    skuad_replace(driver, LIVE, BARE(driver, "--take-over"));
    assert_contains(skuad_output(driver), "kept: aeron.event.log.filename=/dev/shm/trace");
    assert_int_equal(chdir("/"), 0);
}

static void each_change_is_printed(void)
{
    struct skuad *driver = SKUAD(MIN_GROUPS, "aeron.mtu.length=2k");
    skuad_replace(driver, LIVE,
                  TAKE_OVER(driver, "aeron.mtu.length=2048", "aeron.ipc.mtu.length=4k"));
    assert_false(new_groups_wait_for_all(driver));
    assert_contains(skuad_output(driver),
                    "setting changed: aeron.multicast.flow.control.strategy=max (was min)");
    assert_contains(skuad_output(driver), "setting changed: aeron.ipc.mtu.length=4k (was 1408)");
    assert_false(skuad_said(driver, "aeron.mtu.length"));

    skuad_replace(driver, KILLED, TAKE_OVER(driver, NULL));
    assert_contains(skuad_output(driver), "setting changed: aeron.mtu.length=1408 (was 2k)");
}

/* As when the last line is taken out of the service's file. */
static void an_empty_file_or_value_asks_for_the_defaults(void)
{
    static const char *const arguments[] = {"/dev/null",
                                            "-Daeron.multicast.flow.control.strategy="};
    for (size_t i = 0; i < COUNT_OF(arguments); i++) {
        struct skuad *driver = SKUAD(MIN_GROUPS);
        skuad_replace(driver, LIVE, BARE(driver, "--take-over", arguments[i]));
        assert_contains(skuad_output(driver), "strategy=max (was min)");
    }
}

static void a_driver_that_was_shut_down_passes_nothing_on(void)
{
    struct skuad *driver = SKUAD(MIN_GROUPS);
    assert_int_equal(skuad_stop(driver, SIGTERM), 0);
    assert_false(skuad_said(skuad_start(BARE(driver, "--take-over")), "setting"));
}

static void settings_that_were_not_stored_are_read_from_the_running_process(void)
{
    assert_true(file_write(PROPERTIES, MIN_GROUPS "\naeron.mtu.length=4k\n"));
    struct skuad *driver = skuad_start(
        &(struct skuad_options){.environment = {"AERON_IPC_MTU_LENGTH=1k"},
                                .arguments = {PROPERTIES, "-D", "aeron.mtu.length=2k"}});
    assert_int_equal(unlink(settings_path(driver)), 0);

    assert_int_equal(rename(PROPERTIES, PROPERTIES ".away"), 0);
    assert_contains(skuad_fail_to_start(BARE(driver, "--take-over")), "Give the settings");
    assert_int_equal(rename(PROPERTIES ".away", PROPERTIES), 0);

    skuad_replace(driver, LIVE, BARE(driver, "--take-over"));
    assert_true(new_groups_wait_for_all(driver));
    assert_contains(skuad_output(driver), "setting kept: aeron.mtu.length=4k");
    assert_contains(skuad_output(driver), "setting kept: aeron.ipc.mtu.length=1k");
}

static void a_recovery_goes_on_with_a_warning_if_the_record_is_damaged(void)
{
    struct skuad *driver = SKUAD(MIN_GROUPS);
    assert_int_equal(truncate(settings_path(driver), sizeof(struct kept_settings_header) + 5), 0);
    skuad_replace(driver, KILLED, BARE(driver, "--take-over"));
    assert_contains(skuad_output(driver), "left no record of its settings");
}

SYSTEM_MAIN(TEST(a_successor_without_settings_keeps_its_predecessors), TEST(each_change_is_printed),
            TEST(a_relative_path_names_the_same_file_from_another_working_directory),
            TEST(a_relative_path_that_was_not_stored_starts_where_the_running_process_is),
            TEST(an_empty_file_or_value_asks_for_the_defaults),
            TEST(a_driver_that_was_shut_down_passes_nothing_on),
            TEST(settings_that_were_not_stored_are_read_from_the_running_process),
            TEST(a_recovery_goes_on_with_a_warning_if_the_record_is_damaged))
