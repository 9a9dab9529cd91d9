#include "os_testing.h"

#include "os/guard.h"
#include "os/process.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#define BLOCK ((int64_t)65536) /* A whole number of pages everywhere. */

static struct os_file_info describe(const char *path)
{
    struct os_file_info info;
    assert_succeeds(os_file_describe(path, false, &info, &err));
    return info;
}

static struct os_mapping create_and_map(const char *path, int64_t length)
{
    struct os_mapping mapping;
    assert_succeeds(os_file_create(path, length, &err));
    assert_succeeds(os_file_map(path, OS_READ_WRITE, &mapping, &err));
    return mapping;
}

static void directories_are_made_with_their_parents(void **state)
{
    struct path deep = path_in(state, "a//b/c/");
    assert_succeeds(os_directory_make(deep.text, &err));
    assert_succeeds(os_directory_make(deep.text, &err));
    assert_int_equal(describe(deep.text).kind, OS_FILE_DIRECTORY);
    assert_int_equal(describe(deep.text).uid, os_uid());
    assert_int_equal(count_entries(path_in(state, "a").text), 1);

    assert_fails_with(os_directory_remove(path_in(state, "a").text, &err), ENOTEMPTY);
    assert_succeeds(os_directory_remove(deep.text, &err));
    assert_int_equal(describe(deep.text).kind, OS_FILE_MISSING);

    assert_succeeds(os_file_create(path_in(state, "file").text, 1, &err));
    assert_fails_with(os_directory_make(path_in(state, "file/x").text, &err), EEXIST);
}

static void links_are_followed_only_on_request(void **state)
{
    struct path link = path_in(state, "link");
    struct os_file_info info;
    char resolved[OS_PATH_CAPACITY];
    assert_succeeds(symlink("/proc", link.text));
    assert_int_equal(describe(link.text).kind, OS_FILE_SYMLINK);
    assert_succeeds(os_file_describe(link.text, true, &info, &err));
    assert_int_equal(info.kind, OS_FILE_DIRECTORY);
    assert_succeeds(os_path_resolve(link.text, resolved, &err));
    assert_string_equal(resolved, "/proc");

    assert_succeeds(chdir("/"));
    assert_succeeds(os_path_absolute("none/such", resolved, &err));
    assert_string_equal(resolved, "/none/such");
}

static void mappings_share_bytes_and_hold_no_descriptor(void **state)
{
    struct path log = path_in(state, "log");
    int descriptors = count_descriptors();
    struct os_mapping writer = create_and_map(log.text, BLOCK);
    struct os_mapping reader;
    assert_fails_with(os_file_create(log.text, 1, &err), EEXIST);
    assert_succeeds(os_file_map(log.text, OS_READ_ONLY, &reader, &err));
    assert_succeeds(os_file_unlink(log.text, &err));
    assert_int_equal(count_descriptors(), descriptors);

    writer.bytes[BLOCK - 1] = 7;
    assert_int_equal(reader.length, BLOCK);
    assert_int_equal(reader.bytes[BLOCK - 1], 7);
    os_file_unmap(&writer);
    os_file_unmap(&reader);
    assert_fails_with(os_file_map(log.text, OS_READ_ONLY, &reader, &err), ENOENT);
}

static void a_pipe_in_the_place_of_a_file_is_refused_at_once(void **state)
{
    struct os_mapping mapping;
    assert_succeeds(mkfifo(path_in(state, "log").text, 0600));
    assert_fails_with(os_file_map(path_in(state, "log").text, OS_READ_ONLY, &mapping, &err),
                      EINVAL);
}

static void a_planned_file_is_made_whole_or_not_at_all(void **state)
{
    struct path log = path_in(state, "log");
    struct os_file_plan plan = {.path = log.text,
                                .length = 8 * BLOCK,
                                .reserved = {{7 * BLOCK, BLOCK}, {0, 0}, {-BLOCK, BLOCK}}};
    struct os_mapping mapping, second;
    assert_fails_with(os_file_make(&plan, &mapping, &err), EINVAL);
    assert_int_equal(describe(log.text).kind, OS_FILE_MISSING);

    plan.reserved[2] = (struct os_file_range){0, 3 * BLOCK};
    assert_succeeds(os_file_make(&plan, &mapping, &err));
    assert_int_equal(mapping.length, 8 * BLOCK);
    assert_fails_with(os_file_make(&plan, &second, &err), EEXIST);
    assert_int_equal(describe(log.text).allocated_length, 4 * BLOCK);
    os_file_unmap(&mapping);
}

static void storage_is_reserved_and_given_back(void **state)
{
    struct path log = path_in(state, "log");
    struct os_mapping mapping = create_and_map(log.text, 8 * BLOCK);
    assert_int_equal(describe(log.text).allocated_length, 0);
    mapping.bytes[0] = 1;
    assert_succeeds(os_file_reserve(log.text, 0, 4 * BLOCK, NULL, &err));
    assert_true(os_prefault(mapping.bytes, BLOCK));
    assert_int_equal(describe(log.text).allocated_length, 4 * BLOCK);
    assert_int_equal(mapping.bytes[0], 1);

    mapping.bytes[BLOCK] = 2;
    assert_succeeds(os_file_punch(log.text, 0, BLOCK, &err));
    assert_int_equal(describe(log.text).allocated_length, 3 * BLOCK);
    assert_int_equal(describe(log.text).length, 8 * BLOCK);
    assert_int_equal(mapping.bytes[0], 0);
    assert_int_equal(mapping.bytes[BLOCK], 2);
    os_file_unmap(&mapping);

    struct os_storage storage;
    assert_succeeds(os_storage_describe(log.text, &storage, &err));
    assert_in_range(storage.free_length, 1, storage.capacity_length);
}

static void lines_are_appended_and_read_back_within_a_limit(void **state)
{
    struct path journal = path_in(state, "journal");
    int handle = os_file_open_append(journal.text, true, &err);
    os_write_line(handle, "first");
    os_write_line(handle, "last");
    os_close(handle);

    char *bytes;
    size_t length;
    struct path moved = path_in(state, "moved");
    assert_succeeds(os_file_rename(journal.text, moved.text, &err));
    assert_fails_with(os_file_read(moved.text, 10, &bytes, &length, &err), EFBIG);
    assert_succeeds(os_file_read(moved.text, 11, &bytes, &length, &err));
    assert_string_equal(bytes, "first\nlast\n");
    free(bytes);
}

static void a_lock_excludes_its_own_process_until_the_last_copy_closes(void **state)
{
    struct path path = path_in(state, "lock");
    assert_false(os_lock_is_held(path.text));
    int lock = os_lock_take(path.text, &err);
    assert_succeeds(lock);
    assert_fails_with(os_lock_take(path.text, &err), EAGAIN);

    int copy = dup(lock);
    os_close(lock);
    assert_true(os_lock_is_held(path.text));
    os_close(copy);
    assert_false(os_lock_is_held(path.text));
}

static void a_truncated_mapping_reads_as_zeroes_and_trips_only_its_guard(void **state)
{
    struct os_mapping cut = create_and_map(path_in(state, "cut").text, 256 * BLOCK);
    struct os_mapping whole = create_and_map(path_in(state, "whole").text, BLOCK);
    struct os_guard *whole_guard = os_guard_add(&whole);
    struct os_guard *cut_guard = os_guard_add(&cut);
    volatile uint8_t *bytes = cut.bytes;
    bytes[0] = bytes[BLOCK] = 9;
    assert_succeeds(truncate(path_in(state, "cut").text, BLOCK));
    assert_false(os_guard_tripped(cut_guard));

    for (int64_t block = 1; block < 256; block++)
        assert_int_equal(bytes[block * BLOCK]++, 0);
    assert_int_equal(bytes[0], 9);
    assert_true(os_guard_tripped(cut_guard));
    assert_false(os_guard_tripped(whole_guard));

    os_guard_remove(cut_guard);
    cut_guard = os_guard_add(&cut);
    assert_false(os_guard_tripped(cut_guard));
    os_guard_remove(cut_guard);
    os_guard_remove(whole_guard);
    os_file_unmap(&cut);
    os_file_unmap(&whole);
}

static volatile sig_atomic_t foreign_signals;

static void count_signal(int number)
{
    (void)number;
    foreign_signals++;
}

static void other_bus_errors_reach_the_earlier_handler(void **state)
{
    struct os_mapping mapping = create_and_map(path_in(state, "log").text, BLOCK);
    signal(SIGBUS, count_signal);
    struct os_guard *guard = os_guard_add(&mapping);
    raise(SIGBUS);
    assert_int_equal(foreign_signals, 1);
    assert_false(os_guard_tripped(guard));

    os_guard_remove(guard);
    assert_true(signal(SIGBUS, SIG_DFL) == count_signal);
    os_file_unmap(&mapping);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(directories_are_made_with_their_parents),
        scratch_test(links_are_followed_only_on_request),
        scratch_test(mappings_share_bytes_and_hold_no_descriptor),
        scratch_test(a_pipe_in_the_place_of_a_file_is_refused_at_once),
        scratch_test(a_planned_file_is_made_whole_or_not_at_all),
        scratch_test(storage_is_reserved_and_given_back),
        scratch_test(lines_are_appended_and_read_back_within_a_limit),
        scratch_test(a_lock_excludes_its_own_process_until_the_last_copy_closes),
        scratch_test(a_truncated_mapping_reads_as_zeroes_and_trips_only_its_guard),
        scratch_test(other_bus_errors_reach_the_earlier_handler),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
