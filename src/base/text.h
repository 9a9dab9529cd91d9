/* text.h: bounded copying, making foreign text safe to print, and quantities for people to read.
 * Pure functions. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Copies what fits, always terminates, and returns the length copied. */
size_t text_copy(char *out, size_t capacity, const char *text, size_t length);

/* As text_copy, with '?' for every control character (C0, DEL, C1) and every byte that is not part
 * of valid UTF-8. `out` may be `text`. */
size_t text_sanitize(char *out, size_t capacity, const char *text, size_t length);

bool text_starts_with(const char *text, const char *prefix);

/* Returned by value, so that `text_size(n).text` can be an argument of a format. */
struct short_text {
    char text[32];
};

/* As a setting is written, in the largest unit that divides it: "64k", "1408". */
struct short_text text_size(int64_t length);

/* Rounded: "1.5 MiB", "300 B". */
struct short_text text_rounded_size(int64_t length);

/* As a setting is written, in the largest unit that divides it: "100ms", "321us". */
struct short_text text_duration(int64_t duration_ns);

/* In UTC: "2026-01-31T12:00:00.000Z". */
struct short_text text_time(int64_t epoch_ms);
