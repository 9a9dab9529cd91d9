/* chars.h: a borrowed run of characters that need not end in a NUL, and ways to cut one up.
 *
 * Threads:   none.
 * Ownership: points into its caller's text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <strings.h>

struct chars {
    const char *at; /* NULL for a run that is absent or used up. */
    size_t length;
};

/* The two arguments that print a run with "%.*s". Only the start of a long one is printed. */
#define CHARS_QUOTE(run) (int)((run).length < 200 ? (run).length : 200), (run).at ? (run).at : ""

static inline struct chars chars_of(const char *text)
{
    return (struct chars){text, strlen(text)};
}

static inline bool chars_is(struct chars run, const char *text)
{
    return run.at && run.length == strlen(text) && memcmp(run.at, text, run.length) == 0;
}

static inline bool chars_is_any_case(struct chars run, const char *text)
{
    return run.at && run.length == strlen(text) && strncasecmp(run.at, text, run.length) == 0;
}

static inline bool chars_has(struct chars run, char c)
{
    return run.at && memchr(run.at, c, run.length);
}

/* Steps over `prefix` if the run starts with it. */
static inline bool chars_skip(struct chars *run, const char *prefix)
{
    size_t length = strlen(prefix);
    if (!run->at || run->length < length || memcmp(run->at, prefix, length) != 0)
        return false;
    *run = (struct chars){run->at + length, run->length - length};
    return true;
}

/* Returns what precedes the first `separator` and leaves what follows it in `rest`. If there is
 * none, returns everything and leaves `rest` absent. */
static inline struct chars chars_cut(struct chars *rest, char separator)
{
    struct chars head = *rest;
    const char *found = head.at ? memchr(head.at, separator, head.length) : NULL;
    *rest = (struct chars){0};
    if (found) {
        size_t length = (size_t)(found - head.at);
        *rest = (struct chars){found + 1, head.length - length - 1};
        head.length = length;
    }
    return head;
}

static inline bool chars_is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\f' || c == '\r' || c == '\n';
}

static inline struct chars chars_trim(struct chars run)
{
    while (run.length > 0 && chars_is_blank(run.at[0]))
        run = (struct chars){run.at + 1, run.length - 1};
    while (run.length > 0 && chars_is_blank(run.at[run.length - 1]))
        run.length--;
    return run;
}

/* Copies the run and a NUL, or returns false if they do not fit. */
static inline bool chars_copy(struct chars run, char *buffer, size_t capacity)
{
    if (run.length >= capacity)
        return false;
    if (run.length > 0)
        memcpy(buffer, run.at, run.length);
    buffer[run.length] = '\0';
    return true;
}
