/* pump.h: the data path. One visit sends a stream's due repairs and then its new frames, each
 * within a budget, in one system call.
 *
 * Threads: sender only. */
#pragma once

#include "driver/sender/publication.h"

/* Returns the work done. A stream that can only be helped by a status message, a NAK or a timer
 * leaves the sweep, and sender_publication_wake brings it back. */
int pump_stream(struct sender_publication *stream);

/* Sends what waits for room in the endpoint's socket, as far as there is some. Returns the work
 * done. */
int pump_congested(struct sender_endpoint *endpoint);

static inline int pump_visit(void *context, struct sweep_item *item, int64_t now_ns)
{
    (void)context;
    (void)now_ns;
    struct sender_publication *stream = CONTAINER_OF(item, struct sender_publication, item);
    return stream->has_chores || frame_length(stream->next_frame) > 0 ? pump_stream(stream) : 0;
}

/* The oldest position that may still be sent again. The conductor cleans what lies below it. */
int64_t pump_oldest_position(const struct sender_publication *stream);
