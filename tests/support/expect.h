/* expect.h: cmocka, and assertions about what another process will do in its own time. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/bits.h"

/* Generous, since it is reached only by a test that fails. */
#define AWAIT_NS (15 * SECOND_NS)

/* fail_msg does not return either, but neither the compiler nor the analyser is told. */
#define FAIL(...)              \
    do {                       \
        fail_msg(__VA_ARGS__); \
        abort();               \
    } while (0)

/* Evaluates `condition` over and over until it holds. */
#define AWAIT(condition)                                                       \
    for (int64_t await_deadline_ns = monotonic_ns() + AWAIT_NS; !(condition);) \
    await_pause(await_deadline_ns, #condition, __FILE__, __LINE__)

#define assert_contains(text, part) expect_contains(text, part, __FILE__, __LINE__)

/* For a libskua call. */
#define assert_ok(call) expect_ok(call, #call, __FILE__, __LINE__)

/* The driver refuses the libskua call with this Aeron error code and a text that has `part`. */
#define assert_refused(call, code, part) expect_refused(call, code, part, __FILE__, __LINE__)

int64_t monotonic_ns(void);

/* Formats into one of several buffers in turn, so the text lasts for the next 15 calls. */
__attribute__((format(printf, 1, 2), returns_nonnull)) const char *format(const char *form, ...);

/* Gives up the CPU for a moment, or fails the test if the deadline has passed. */
void await_pause(int64_t deadline_ns, const char *condition, const char *file, int line);

void expect_contains(const char *text, const char *part, const char *file, int line);
void expect_ok(int64_t result, const char *call, const char *file, int line);
void expect_refused(int result, int32_t code, const char *part, const char *file, int line);
