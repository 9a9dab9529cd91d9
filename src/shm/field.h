/* field.h: a variable field of a command or an event: borrowed bytes, with no terminator. */
#pragma once

#include "base/bits.h"

#include <string.h>

struct field {
    const char *data;
    int32_t length;
};

/* NULL gives an empty field. */
static inline struct field field_of(const char *text)
{
    return (struct field){text, text ? (int32_t)min_size(strlen(text), INT32_MAX) : 0};
}
