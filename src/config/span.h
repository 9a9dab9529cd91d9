/* span.h: a borrowed run of characters that need not end in a NUL, and ways to cut one up.
 *
 * Threads:   none.
 * Ownership: points into its caller's text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <strings.h>

struct span {
    const char *at; /* NULL for a span that is absent or used up. */
    size_t length;
};

/* The arguments for "%.*s". A message quotes only the start of a long text. */
#define SPAN_QUOTE(span) \
    (int)((span).length < 200 ? (span).length : 200), (span).at ? (span).at : ""

static inline struct span span_of(const char *text)
{
    return (struct span){text, strlen(text)};
}

static inline bool span_is(struct span span, const char *text)
{
    return span.at && span.length == strlen(text) && memcmp(span.at, text, span.length) == 0;
}

static inline bool span_is_any_case(struct span span, const char *text)
{
    return span.at && span.length == strlen(text) && strncasecmp(span.at, text, span.length) == 0;
}

static inline bool span_has(struct span span, char c)
{
    return span.at && memchr(span.at, c, span.length);
}

/* Steps over `prefix` if the span starts with it. */
static inline bool span_skip(struct span *span, const char *prefix)
{
    size_t length = strlen(prefix);
    if (!span->at || span->length < length || memcmp(span->at, prefix, length) != 0)
        return false;
    *span = (struct span){span->at + length, span->length - length};
    return true;
}

/* Returns what precedes the first `separator` and leaves what follows it in `rest`. If there is
 * none, returns everything and leaves `rest` absent. */
static inline struct span span_cut(struct span *rest, char separator)
{
    struct span head = *rest;
    const char *found = head.at ? memchr(head.at, separator, head.length) : NULL;
    *rest = (struct span){0};
    if (found) {
        size_t length = (size_t)(found - head.at);
        *rest = (struct span){found + 1, head.length - length - 1};
        head.length = length;
    }
    return head;
}

static inline bool span_is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\f' || c == '\r' || c == '\n';
}

static inline struct span span_trim(struct span span)
{
    while (span.length > 0 && span_is_blank(span.at[0]))
        span = (struct span){span.at + 1, span.length - 1};
    while (span.length > 0 && span_is_blank(span.at[span.length - 1]))
        span.length--;
    return span;
}

/* Copies the span and a NUL, or returns false if they do not fit. */
static inline bool span_copy(struct span span, char *buffer, size_t capacity)
{
    if (span.length >= capacity)
        return false;
    if (span.length > 0)
        memcpy(buffer, span.at, span.length);
    buffer[span.length] = '\0';
    return true;
}
