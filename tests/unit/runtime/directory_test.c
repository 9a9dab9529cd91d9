#include "runtime_testing.h"

#include "driver/runtime/directory.h"
#include "os/process.h"
#include "shm/error_log.h"
#include "shm/system_counters.h"

#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

enum { OTHER_UID = 54321, NO_SUCH_PID = 0x7FFFFFFF };

static struct config config;
static struct transcript lines;
static const struct hooks hooks = {.log = {transcript_add, &lines}};

static int set_up(void **state)
{
    static struct path path;
    int rc = make_scratch(state);
    path = path_in(state, "driver");
    CONFIGURE(&config, "aeron.counters.buffer.length=1m", "aeron.driver.timeout=200");
    config.dir = path.text;
    lines.text[0] = '\0';
    return rc;
}

static int tear_down(void **state)
{
    config_free(&config);
    return remove_scratch(state);
}

static int claim(struct directory *directory)
{
    if (directory_locate(directory, &config, &hooks, &err) < 0)
        return -1;
    return directory_claim(directory, &config, &err);
}

static void start(struct directory *directory)
{
    assert_succeeds(claim(directory));
    assert_succeeds(directory_clear(directory, &err));
    assert_succeeds(directory_create(directory, &config, &err));
    struct counter_pool pool;
    counter_pool_open(&pool, &directory->cnc.counters, 0);
    struct system_counter_params labels = {.threading_mode = "SHARED"};
    assert_succeeds(system_counters_allocate(&pool, &labels, &err));
    counter_pool_close(&pool);
    cnc_publish(&directory->cnc, os_epoch_ms());
}

/* Leaves what a stock driver would: no lock, and a heartbeat that will not go stale in this test.
 */
static void leave_stock_driver(void **state, int64_t pid, int64_t heartbeat_ms)
{
    struct directory stock;
    start(&stock);
    counters_set_label(&stock.cnc.counters, SYSTEM_SOFTWARE_VERSION, "Aeron software");
    stock.cnc.header->pid = pid;
    cnc_set_heartbeat(&stock.cnc, heartbeat_ms);
    directory_detach(&stock);
    assert_succeeds(os_file_unlink(path_in(state, "driver/skua.lock").text, &err));
}

static int64_t in_an_hour_ms(void)
{
    return os_epoch_ms() + 3600 * 1000;
}

static void a_live_skua_is_refused_and_a_dead_one_replaced_at_once(void **state)
{
    (void)state;
    struct directory first, second;
    start(&first);
    cnc_set_heartbeat(&first.cnc, in_an_hour_ms());
    config.dir_delete_on_start = true;
    assert_fails_with(claim(&second), EBUSY);
    assert_contains(err.text, "active driver (pid ");

    directory_detach(&first);
    config.dir_delete_on_start = false;
    assert_succeeds(claim(&second));
    directory_detach(&second);
}

static void a_live_stock_driver_is_refused_and_left_untouched(void **state)
{
    leave_stock_driver(state, getppid(), in_an_hour_ms());
    struct directory directory;
    assert_fails_with(claim(&directory), EBUSY);
    config.dir_delete_on_start = true;
    assert_fails_with(claim(&directory), EBUSY);
    assert_int_equal(kind_of(path_in(state, "driver/skua.lock").text), OS_FILE_MISSING);
}

static void a_stock_driver_that_just_died_yields_only_to_delete_on_start(void **state)
{
    leave_stock_driver(state, NO_SUCH_PID, in_an_hour_ms());
    struct directory directory;
    assert_fails_with(claim(&directory), EBUSY);
    config.dir_delete_on_start = true;
    assert_succeeds(claim(&directory));
    directory_detach(&directory);
}

static void a_stock_driver_that_closed_or_went_silent_is_replaced(void **state)
{
    leave_stock_driver(state, getppid(), CNC_HEARTBEAT_CLOSED);
    leave_stock_driver(state, getppid(), os_epoch_ms() - 201);
    struct directory directory;
    assert_succeeds(claim(&directory));
    directory_detach(&directory);
}

static void only_a_drivers_files_are_removed(void **state)
{
    struct directory directory;
    start(&directory);
    const char *const kept[] = {"driver/notes.txt", "driver/publications/notes.txt", "7.logbuffer"};
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        assert_succeeds(os_file_create(path_in(state, kept[i]).text, 1, &err));
    assert_succeeds(
        os_file_create(path_in(state, "driver/publications/7.logbuffer").text, 1, &err));
    assert_succeeds(rmdir(path_in(state, "driver/images").text));
    assert_succeeds(symlink(*state, path_in(state, "driver/images").text));

    directory_destroy(&directory);
    directory_detach(&directory);
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        assert_int_equal(kind_of(path_in(state, kept[i]).text), OS_FILE_REGULAR);
    assert_int_equal(count_entries(config.dir), 2);
    assert_int_equal(count_entries(path_in(state, "driver/publications").text), 1);
}

static void files_are_reserved_and_another_process_can_attach(void **state)
{
    struct directory first, second;
    start(&first);
    struct os_file_info info;
    assert_succeeds(os_file_describe(path_in(state, "driver/cnc.dat").text, false, &info, &err));
    assert_true(info.allocated_length >= info.length);

    assert_succeeds(directory_locate(&second, &config, &hooks, &err));
    assert_succeeds(directory_attach(&second, &err));
    assert_int_equal(cnc_heartbeat_ms(&second.cnc), cnc_heartbeat_ms(&first.cnc));
    directory_detach(&second);
    directory_destroy(&first);
    directory_detach(&first);
    assert_int_equal(kind_of(config.dir), OS_FILE_MISSING);
}

static void old_errors_are_saved_beside_the_directory(void **state)
{
    struct directory directory;
    start(&directory);
    directory_save_errors(&directory, &hooks);
    assert_int_equal(count_entries(*state), 1);

    struct error_log log;
    error_log_open(&log, directory.cnc.error_log, directory.cnc.lengths.error_log_length);
    error_log_record(&log, "it broke\a\nbadly", 1000);
    error_log_record(&log, "it broke\a\nbadly", 61005);
    error_log_close(&log);
    directory_save_errors(&directory, &hooks);
    directory_detach(&directory);

    glob_t found;
    assert_int_equal(glob(path_in(state, "driver-*-error.log").text, 0, NULL, &found), 0);
    char *text = content_of(found.gl_pathv[0]);
    assert_string_equal(text, "2 observations from 1970-01-01T00:00:01.000Z to "
                              "1970-01-01T00:01:01.005Z:\n  it broke?\n  badly\n");
    assert_contains(lines.text, found.gl_pathv[0]);
    free(text);
    globfree(&found);
}

static void give_away(const char *path)
{
    if (lchown(path, OTHER_UID, OTHER_UID) < 0)
        skip();
}

static void another_users_directory_is_refused_only_where_anyone_can_write(void **state)
{
    struct directory directory;
    assert_succeeds(os_directory_make(config.dir, &err));
    give_away(config.dir);
    assert_succeeds(directory_locate(&directory, &config, &hooks, &err));

    assert_succeeds(chmod(*state, 01777));
    assert_true(directory_locate(&directory, &config, &hooks, &err) < 0);
    assert_contains(err.text, "skua.dir.allow.foreign.owner=true");
    assert_true(directory_check_owners(path_in(state, "driver/deeper").text, &err) < 0);
    config.dir_allow_foreign_owner = true;
    assert_succeeds(directory_locate(&directory, &config, &hooks, &err));
}

static void another_users_link_is_refused_and_so_is_a_link_to_their_directory(void **state)
{
    struct directory directory;
    struct path target = path_in(state, "target");
    assert_succeeds(chmod(*state, 01777));
    assert_succeeds(os_directory_make(target.text, &err));
    assert_succeeds(symlink(target.text, config.dir));
    assert_succeeds(directory_locate(&directory, &config, &hooks, &err));

    give_away(target.text);
    assert_true(directory_locate(&directory, &config, &hooks, &err) < 0);
    assert_contains(err.text, "/target belongs to another user (uid 54321)");
    give_away(config.dir);
    assert_true(directory_locate(&directory, &config, &hooks, &err) < 0);
    assert_contains(err.text, "symbolic link");
}

#define directory_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        directory_test(a_live_skua_is_refused_and_a_dead_one_replaced_at_once),
        directory_test(a_live_stock_driver_is_refused_and_left_untouched),
        directory_test(a_stock_driver_that_just_died_yields_only_to_delete_on_start),
        directory_test(a_stock_driver_that_closed_or_went_silent_is_replaced),
        directory_test(only_a_drivers_files_are_removed),
        directory_test(files_are_reserved_and_another_process_can_attach),
        directory_test(old_errors_are_saved_beside_the_directory),
        directory_test(another_users_directory_is_refused_only_where_anyone_can_write),
        directory_test(another_users_link_is_refused_and_so_is_a_link_to_their_directory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
