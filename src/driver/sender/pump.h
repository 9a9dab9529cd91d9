/* pump.h: the data path. One visit to a publication sends its due repairs and then its new frames,
 * each within a budget, in one system call.
 *
 * A publication that only a status message, a NAK or a timer can help leaves the sweep, and
 * sender_publication_wake brings it back.
 *
 * Threads: sender only. */
#pragma once

#include "driver/sender/publication.h"

/* Starts at the position in the publication's counter. */
void pump_start(struct sender_publication *publication);

/* Takes the publication out of the sweep and out of its endpoint's waiting list. */
void pump_stop(struct sender_publication *publication);

/* One visit. Returns the work done. */
int pump_publication(struct sender_publication *publication);

/* The sweep's visitor. It is inline so that an idle publication costs no call. */
static inline int pump_visit(void *context, struct sweep_item *item, int64_t now_ns)
{
    (void)context;
    (void)now_ns;
    struct sender_publication *publication =
        CONTAINER_OF(item, struct sender_publication, pump.item);
    const struct send_pump *pump = &publication->pump;
    return pump->needs_visit || frame_length(pump->next_frame) > 0 ? pump_publication(publication)
                                                                   : 0;
}

/* Sends what has been waiting, for room in a socket or for its turn. Call it before the sweep.
 * Returns the work done. */
int pump_begin_cycle(struct sender *sender);

/* Wakes the publication if a repair has fallen due, and otherwise sets the timer for one. */
void pump_on_timer(struct sender_publication *publication);
