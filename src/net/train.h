/* train.h: walks through the datagrams of a train that is to be sent.
 *
 *     for (struct train_cursor at = train_cursor_of(train); train_next(&at);)
 *         use(at.spans, at.span_count);
 *
 * Ownership: a cursor points into the train, and copies none of its bytes. */
#pragma once

#include "os/socket.h"

/* A datagram is at most a header of its own and a run of a log. */
#define TRAIN_DATAGRAM_SPANS 2

struct train_cursor {
    const struct os_train *train;
    int32_t next_span; /* Where the next datagram begins. */
    size_t next_offset;

    /* The present datagram. */
    struct os_span spans[TRAIN_DATAGRAM_SPANS];
    int32_t span_count;
    int32_t length;
};

static inline struct train_cursor train_cursor_of(const struct os_train *train)
{
    return (struct train_cursor){.train = train};
}

/* Moves on to the next datagram. Returns false if there is none. */
bool train_next(struct train_cursor *cursor);
