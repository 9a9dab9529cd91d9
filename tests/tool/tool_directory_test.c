/* The driver's directory as hosts really have it: on huge pages, under other kernels, and within a
 * memory limit. */
#include "run.h"

#include "support/take_over.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#define PRELOAD "LD_PRELOAD=" ODD_KERNEL_LIBRARY
#define ANY_LINK_ORDER "ASAN_OPTIONS=verify_asan_link_order=0"

/* See odd_kernel.c. */
static struct skuad_options *under(const char *kernel, struct skuad_options *options)
{
    options->environment[0] = PRELOAD;
    options->environment[1] = ANY_LINK_ORDER;
    options->environment[2] = format("ODD_KERNEL=%s", kernel);
    return options;
}

static int64_t stored_length(const struct skuad *driver, const struct writer *writer)
{
    struct stat file;
    assert_int_equal(stat(format("%s/publications/%jd.logbuffer", driver->dir,
                                 skua_publication_registration_id(writer->publication)),
                          &file),
                     0);
    return file.st_blocks * 512;
}

/* ---- hugetlbfs. ---- */

static void assert_runs_on_huge_pages(const char *setting)
{
    struct skuad *driver = skuad_start(under(
        "hugetlbfs", &(struct skuad_options){.dir = sandbox_mount(GIB), .settings = {setting}}));
    struct pair ipc = pair_start(driver, driver, IPC, 1);
    struct pair udp = pair_start(driver, driver, UDP, 1);

    for (enum how how = LIVE; how <= KILLED; how++) {
        skuad_replace(driver, how, under("hugetlbfs", TAKE_OVER(driver, setting)));
        assert_flows(ipc);
        assert_flows(udp);
        pair_start(driver, driver, IPC, 2 + (int32_t)how);
    }
    assert_undisturbed(ipc.reader);
    assert_undisturbed(udp.reader);
    assert_false(skuad_said(driver, "warning"));
    assert_status(TOOL(driver, "streams"), 0);
}

static void it_runs_and_is_taken_over_on_huge_pages(void)
{
    assert_runs_on_huge_pages("aeron.file.page.size=2m");
}

static void the_page_size_follows_the_file_system_unless_it_is_set(void)
{
    assert_runs_on_huge_pages(NULL);
}

static void too_small_a_page_size_is_refused_by_the_driver_and_the_check(void)
{
    const char *volume = sandbox_mount(GIB);
    struct skuad_options options = {.dir = volume, .settings = {"aeron.file.page.size=4k"}};
    assert_contains(skuad_fail_to_start(under("hugetlbfs", &options)), "pages of 2m");

    struct run *check = RUN("env", PRELOAD, ANY_LINK_ORDER, "ODD_KERNEL=hugetlbfs",
                            "AERON_FILE_PAGE_SIZE=4k", SKUA_PROGRAM, "check", "--dir", volume);
    assert_status(check, 1);
    assert_contains(run_output(check), "aeron.file.page.size");
}

/* ---- Other kernels. ---- */

/* Writing a page that has no storage would end the test with SIGBUS. */
static void assert_reserves_under(const char *kernel)
{
    struct skuad *driver =
        skuad_start(under(kernel, &(struct skuad_options){.dir = sandbox_mount(32 * MIB)}));
    struct reader *reader = subscribe(driver, IPC, 1);
    struct writer *writer = publish(driver, IPC "?term-length=2m", 1);
    assert_true(stored_length(driver, writer) >= MIB);

    assert_status(RUN("dd", "if=/dev/zero", format("of=%s/filler", driver->dir), "bs=64k"), 1);
    AWAIT(stream_step(writer, reader) && skuad_logged(driver, "space"));
    unlink(format("%s/filler", driver->dir));
    TRANSFER(writer, 20 * MANY, reader);
}

static void storage_is_reserved_where_fallocate_takes_only_mode_0(void)
{
    assert_reserves_under("mode-0");
}

static void storage_is_reserved_where_there_is_no_fallocate(void)
{
    assert_reserves_under("no-fallocate");
}

/* The file system is too small for the log, so the stream gives back storage as it goes. */
static void storage_is_given_back_in_the_pages_of_the_kernel(void)
{
    struct skuad *driver = skuad_start(under(
        "64k-pages", &(struct skuad_options){.dir = sandbox_mount(12 * MIB),
                                             .settings = {"aeron.perform.storage.checks=false"}}));
    struct pair pair = pair_start(driver, driver, IPC "?term-length=4m", 1);
    TRANSFER(pair.writer, 40 * MANY, pair.reader);
}

/* The successor sizes its own defaults before it has read the settings that it keeps. */
static void reduced_lengths_are_reported_once_and_as_they_are_in_force(void)
{
    struct skuad *driver =
        skuad_start(&(struct skuad_options){.dir = sandbox_mount(64 * MIB),
                                            .own_lengths = true,
                                            .settings = {"aeron.term.buffer.length=128k"}});
    for (enum how how = LIVE; how <= KILLED; how++) {
        skuad_replace(driver, how,
                      &(struct skuad_options){.dir = driver->dir,
                                              .own_lengths = true,
                                              .own_timers = true,
                                              .arguments = {"--take-over"}});
        const char *warning = strstr(skuad_output(driver), "can hold only 64");
        assert_non_null(warning);
        assert_null(strstr(warning + 1, "can hold only"));
        assert_contains(warning, "the largest message is 16 KiB over UDP");
    }
}

/* ---- A memory limit. ---- */

/* Stand-ins cover the real files in the test's own mount namespace. */
static void assert_memory_limit_is_the_capacity(const char *limit_path, const char *stat_path,
                                                const char *stat_text)
{
    assert_int_equal(mount("tmpfs", "/sys/fs/cgroup", "tmpfs", 0, NULL), 0);
    assert_int_equal(mkdir("/sys/fs/cgroup/memory", 0755), 0);
    assert_true(file_write(limit_path, "134217728\n") && file_write(stat_path, stat_text));

    const char *volume = sandbox_mount(8 * GIB);
    assert_contains(run_output(RUN(SKUA_PROGRAM, "check", "--dir", volume)), "memory limit");
    struct skuad *driver = skuad_start(&(struct skuad_options){.dir = volume, .own_lengths = true});
    AWAIT(skuad_said(driver, "can hold only 128"));
    assert_flows(pair_start(driver, driver, IPC, 1));

    /* It would fit the limit, were it not for the memory that is in other use. */
    struct skua_publication *refused = NULL;
    driver->errors_expected = true;
    assert_refused(
        skua_publication_add(driver->client, IPC "?term-length=16m|sparse=false", 2, 0, &refused),
        12, "memory limit");
    assert_int_equal(umount("/sys/fs/cgroup"), 0);
}

static void a_memory_limit_below_the_file_system_is_the_capacity(void)
{
    assert_memory_limit_is_the_capacity("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory.stat",
                                        "anon 70000000\nfile 900000000\n");
    assert_memory_limit_is_the_capacity("/sys/fs/cgroup/memory/memory.limit_in_bytes",
                                        "/sys/fs/cgroup/memory/memory.stat",
                                        "rss 1\ntotal_cache 900000000\ntotal_rss 70000000\n");
}

SYSTEM_MAIN(TEST(it_runs_and_is_taken_over_on_huge_pages),
            TEST(the_page_size_follows_the_file_system_unless_it_is_set),
            TEST(too_small_a_page_size_is_refused_by_the_driver_and_the_check),
            TEST(storage_is_reserved_where_fallocate_takes_only_mode_0),
            TEST(storage_is_reserved_where_there_is_no_fallocate),
            TEST(storage_is_given_back_in_the_pages_of_the_kernel),
            TEST(reduced_lengths_are_reported_once_and_as_they_are_in_force),
            TEST(a_memory_limit_below_the_file_system_is_the_capacity))
