/* shm_testing.h: what the tests of src/shm share. */
#pragma once

#include "base/bits.h"
#include "base/memory.h"
#include "base/random.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

/* Bytes that depend on `number` and on their place. */
static inline void pattern_fill(uint8_t *bytes, int32_t length, int64_t number)
{
    for (int32_t i = 0; i < length; i++)
        bytes[i] = (uint8_t)(number * 31 + i);
}

static inline bool pattern_matches(const uint8_t *bytes, int32_t length, int64_t number)
{
    for (int32_t i = 0; i < length; i++) {
        if (bytes[i] != (uint8_t)(number * 31 + i))
            return false;
    }
    return true;
}

static inline bool is_all_zero(const uint8_t *bytes, size_t length)
{
    return length == 0 || (bytes[0] == 0 && memcmp(bytes, bytes + 1, length - 1) == 0);
}

/* Mostly small numbers, which pass for lengths and positions more often than noise does. */
static inline void scribble(struct random *random, void *memory, size_t length)
{
    int32_t word =
        random_below(random, 2) ? random_i32(random) : (int32_t)random_below(random, 600) * 8 - 800;
    memcpy((uint8_t *)memory + random_below(random, (int64_t)length / 4) * 4, &word, sizeof word);
}
