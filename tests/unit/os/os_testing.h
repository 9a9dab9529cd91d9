/* What the tests of src/os share: a directory of their own, and a count of open descriptors. */
#pragma once

#include "os/file.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PATIENCE_NS 10000000000

static struct error err;

#define assert_succeeds(call) assert_true((call) >= 0)
#define assert_fails_with(call, expected_errno)         \
    do {                                                \
        assert_true((call) < 0);                        \
        assert_int_equal(err.os_errno, expected_errno); \
    } while (0)

struct path {
    char text[512];
};

static inline struct path path_in(void **state, const char *name)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/%s", (const char *)*state, name);
    return path;
}

static inline int make_scratch(void **state)
{
    *state = strdup("/dev/shm/skua-os-XXXXXX");
    return *state && mkdtemp(*state) ? 0 : -1;
}

static inline int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *at)
{
    (void)facts, (void)kind, (void)at;
    return remove(path);
}

static inline int remove_scratch(void **state)
{
    int rc = nftw(*state, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(*state);
    return rc;
}

#define scratch_test(test) cmocka_unit_test_setup_teardown(test, make_scratch, remove_scratch)

static inline void count_name(void *count, const char *name)
{
    (void)name;
    ++*(int *)count;
}

static inline int count_entries(const char *directory)
{
    int count = 0;
    assert_succeeds(os_directory_list(directory, count_name, &count, &err));
    return count;
}

static inline int count_descriptors(void)
{
    return count_entries("/proc/self/fd");
}
