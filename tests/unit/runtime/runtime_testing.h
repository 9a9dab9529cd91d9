/* What the tests of the host and its services share. */
#pragma once

#include "config/config.h"
#include "os/clock.h"
#include "os/thread.h"
#include "unit/config/config_testing.h"
#include "unit/os/os_testing.h"

/* Evaluates `step` until `condition` holds. */
#define await_with(condition, step)                                                              \
    for (int64_t give_up_ns = os_monotonic_ns() + PATIENCE_NS; !(condition); (step), os_yield()) \
    assert_true(os_monotonic_ns() < give_up_ns)

#define await(condition) await_with(condition, (void)0)

/* The settings are "name=value", ended by NULL. */
static inline void configure(struct config *config, const char *const *definitions)
{
    config_init(config, NULL, NULL);
    for (; *definitions; definitions++)
        assert_succeeds(config_define(config, *definitions, &err));
    if (config_finish(config, &err) < 0)
        fail_msg("%s", err.text);
}

#define CONFIGURE(config, ...) configure(config, (const char *const[]){__VA_ARGS__, NULL})

static inline enum os_file_kind kind_of(const char *path)
{
    struct os_file_info info;
    assert_succeeds(os_file_describe(path, false, &info, &err));
    return info.kind;
}

/* The caller frees it. */
static inline char *content_of(const char *path)
{
    char *text = NULL;
    size_t length;
    assert_succeeds(os_file_read(path, 1 << 20, &text, &length, &err));
    return text;
}
