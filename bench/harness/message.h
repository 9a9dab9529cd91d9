/* message.h: the benchmark's messages. Each is a function of its sequence number, so a reader can
 * check it with no other knowledge: the number leads, its complement ends, a pattern lies between.
 *
 * Threads: one per writer or reader. Inline, so that no client library pays for an extra call. */
#pragma once

#include "base/random.h"

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#define MESSAGE_MAX_LENGTH 1376 /* What one datagram of the default MTU carries. */
#define MESSAGE_PATTERN_SHIFTS 251

struct message_shape {
    uint32_t min_length, max_length; /* At least 16. */
    bool check_every_byte;           /* Otherwise the length and both ends are checked. */
};

/* One end of a stream of messages. */
struct message_cursor {
    struct message_shape shape;
    int64_t next;  /* The sequence number, which is also the count so far. */
    int64_t bytes; /* Payload read so far. */
    int64_t wrong; /* Messages that were not the expected one. */
    int64_t first_wrong;
    uint8_t pattern[MESSAGE_MAX_LENGTH + MESSAGE_PATTERN_SHIFTS];
    _Alignas(64) uint8_t buffer[MESSAGE_MAX_LENGTH];
};

static inline void message_cursor_init(struct message_cursor *cursor, struct message_shape shape)
{
    *cursor = (struct message_cursor){.shape = shape};
    for (size_t i = 0; i < sizeof cursor->pattern; i++)
        cursor->pattern[i] = (uint8_t)random_mix(i + 1);
    memcpy(cursor->buffer, cursor->pattern, sizeof cursor->buffer);
}

static inline size_t message_length(const struct message_cursor *cursor)
{
    uint64_t spread = cursor->shape.max_length - cursor->shape.min_length;
    if (spread == 0)
        return cursor->shape.min_length;
    uint64_t draw = random_mix((uint64_t)cursor->next) >> 32;
    return cursor->shape.min_length + (draw * (spread + 1) >> 32);
}

static inline const uint8_t *message_body(const struct message_cursor *cursor)
{
    return cursor->pattern + cursor->next % MESSAGE_PATTERN_SHIFTS;
}

/* Puts the next message in `buffer` and returns its length. */
static inline size_t message_compose(const struct message_cursor *cursor, uint8_t *buffer)
{
    size_t length = message_length(cursor);
    int64_t tail = ~cursor->next;
    if (cursor->shape.check_every_byte)
        memcpy(buffer + 8, message_body(cursor), length - 16);
    memcpy(buffer, &cursor->next, 8);
    memcpy(buffer + length - 8, &tail, 8);
    return length;
}

static inline bool message_is_next(const struct message_cursor *cursor, const uint8_t *data,
                                   size_t length)
{
    if (length != message_length(cursor))
        return false;
    int64_t head, tail;
    memcpy(&head, data, 8);
    memcpy(&tail, data + length - 8, 8);
    return head == cursor->next && tail == ~head &&
           (!cursor->shape.check_every_byte ||
            memcmp(data + 8, message_body(cursor), length - 16) == 0);
}

static inline void message_accept(struct message_cursor *cursor, const void *data, size_t length)
{
    if (!message_is_next(cursor, data, length) && cursor->wrong++ == 0)
        cursor->first_wrong = cursor->next;
    cursor->next++;
    cursor->bytes += (int64_t)length;
}
