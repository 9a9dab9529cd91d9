/* value.h: numbers as settings and URIs write them. Pure functions, which return false for text
 * that is not of their kind or does not fit in 64 bits. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/text.h"
#include "config/chars.h"

/* What each kind looks like, to end the phrase "expected ...". */
#define VALUE_SIZE_FORM "a number of bytes, with k, m or g if you like, such as 64k"
#define VALUE_DURATION_FORM "a whole number with ns, us, ms or s, such as 60s"
#define VALUE_INTEGER_FORM "a whole number"

bool value_decimal(struct chars text, int64_t *value);

/* Decimal, hexadecimal after 0x, or octal after 0. */
bool value_integer(struct chars text, int64_t *value);

/* Whatever follows the unit's letter is ignored, so that 2kb and 2KiB mean 2k. */
bool value_size(struct chars text, int64_t *length);

/* A duration beyond 64 bits becomes the longest that there is. */
bool value_duration(struct chars text, int64_t *duration_ns);

/* The two valid values on either side of an invalid one, to suggest in an error. */
struct value_neighbours {
    struct short_text below, above;
};

/* Valid values are a power of two plus `extra`. `length` exceeds `extra`. */
struct value_neighbours value_nearest_powers(int64_t length, int64_t extra);
struct value_neighbours value_nearest_multiples(int64_t length, int64_t step);
