/* field.h: a variable field of a command or an event: borrowed bytes, with no terminator. */
#pragma once

#include <stdint.h>
#include <string.h>

struct field {
    const char *data;
    int32_t length;
};

/* NULL gives an empty field. */
static inline struct field field_of(const char *text)
{
    return (struct field){text, text ? (int32_t)strnlen(text, INT32_MAX) : 0};
}
