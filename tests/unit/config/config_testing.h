/* config_testing.h: what the tests of src/config share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#include "base/bits.h"

#define assert_contains(text, part)                          \
    do {                                                     \
        if (!strstr(text, part))                             \
            fail_msg("\"%s\" lacks \"%s\"", (text), (part)); \
    } while (0)

/* Collects the lines that a config_line_fn is given. */
struct transcript {
    char text[64 * 1024];
};

static inline void transcript_add(void *context, const char *line)
{
    struct transcript *transcript = context;
    size_t length = strlen(transcript->text);
    assert_true(length + strlen(line) + 2 <= sizeof transcript->text);
    snprintf(transcript->text + length, sizeof transcript->text - length, "%s\n", line);
}
