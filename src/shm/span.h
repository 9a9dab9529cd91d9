/* span.h: a variable field of a command or an event: borrowed bytes, with no terminator. */
#pragma once

#include <stdint.h>
#include <string.h>

struct span {
    const char *data;
    int32_t length;
};

/* NULL gives an empty span. */
static inline struct span span_of(const char *text)
{
    return (struct span){text, text ? (int32_t)strnlen(text, INT32_MAX) : 0};
}
