/* announce.h: sends the SETUP frames and heartbeats that a publication's announce plan asks for.
 *
 * Threads: sender only. */
#pragma once

#include "driver/sender/publication.h"

/* On the tick: adds a SETUP to the batch, if one is wanted. */
void announce_add_repeated_setup(struct sender_publication *publication);

/* On the tick: adds a heartbeat to the batch, unless data has taken its place. */
void announce_add_regular_heartbeat(struct sender_publication *publication);

/* Sends the early heartbeat or the end of the stream, if either is due. */
void announce_due_heartbeat(struct sender_publication *publication);

/* Sends all that is due ahead of the tick, and sets the timer for what comes next. */
void announce_on_timer(struct sender_publication *publication);

/* Has the publication's timer follow a change to its plan. */
static inline void announce_set_timer(struct sender_publication *publication)
{
    sender_publication_set_timer(publication, announce_plan_due_ns(&publication->announce));
}
