/* cursor.h: walks the packed fields of a record, reading or writing them. One description of a
 * layout thus serves both directions. Private to src/shm.
 *
 * Threads:   none.
 * Ownership: borrows the bytes. It never steps outside them, but counts on, so that the caller
 *            checks once at the end. */
#pragma once

#include "base/bits.h"
#include "shm/field.h"

struct payload_cursor {
    const uint8_t *in; /* Set for reading. */
    uint8_t *out;      /* Set for writing; with neither, it only measures. */
    int64_t capacity;
    int64_t offset;
};

static inline bool cursor_fits(const struct payload_cursor *cursor)
{
    return cursor->offset <= cursor->capacity;
}

static inline void cursor_bytes(struct payload_cursor *cursor, void *value, size_t length)
{
    int64_t at = cursor->offset;
    cursor->offset += (int64_t)length;
    if (!cursor_fits(cursor))
        return;
    if (cursor->in)
        memcpy(value, cursor->in + at, length);
    else if (cursor->out)
        memcpy(cursor->out + at, value, length);
}

static inline void cursor_i32(struct payload_cursor *cursor, int32_t *value)
{
    cursor_bytes(cursor, value, sizeof *value);
}

static inline void cursor_i64(struct payload_cursor *cursor, int64_t *value)
{
    cursor_bytes(cursor, value, sizeof *value);
}

/* A length, then that many bytes. */
static inline void cursor_field(struct payload_cursor *cursor, struct field *field)
{
    int32_t length = field->length;
    cursor_i32(cursor, &length);
    int64_t at = cursor->offset;
    /* Taken as unsigned, a negative length overruns any record. */
    cursor->offset += (uint32_t)length;
    if (!cursor_fits(cursor))
        return;
    if (cursor->in)
        *field = (struct field){(const char *)cursor->in + at, length};
    else if (cursor->out && length > 0)
        memcpy(cursor->out + at, field->data, (size_t)length);
}

/* Skips, or writes zeroes, up to `offset`. */
static inline void cursor_pad_to(struct payload_cursor *cursor, int64_t offset)
{
    if (offset <= cursor->offset)
        return;
    if (cursor->out && offset <= cursor->capacity)
        memset(cursor->out + cursor->offset, 0, (size_t)(offset - cursor->offset));
    cursor->offset = offset;
}

/* Skips the padding that lies between two variable fields. */
static inline void cursor_align(struct payload_cursor *cursor)
{
    cursor_pad_to(cursor, align_up(cursor->offset, 4));
}
