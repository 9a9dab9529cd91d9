/* announce.h: what a stream says about itself: SETUP frames and heartbeats.
 *
 * Beside the regular heartbeat there is an early one, the probe, shortly after data stops. Without
 * it, a receiver would not learn for 100 ms that the end of a burst was lost.
 *
 * Threads: sender only. */
#pragma once

#include "driver/sender/publication.h"

/* A receiver has asked for set-up. */
void announce_on_setup_request(struct sender_publication *stream);

/* On the tick: adds a SETUP to the batch, if one is wanted. */
void announce_add_repeated_setup(struct sender_publication *stream);

/* On the tick: adds a heartbeat to the batch, unless data has taken its place. */
void announce_add_idle_heartbeat(struct sender_publication *stream);

/* Sets the probe after a send of this many datagrams. */
void announce_on_data_sent(struct sender_publication *stream, int32_t datagram_count);

/* In this cycle, once the messages and frames that came with the cause have been taken. */
void announce_probe_now(struct sender_publication *stream);

/* Holds the stream's end flags back until `due_ns`, and sends a heartbeat with them then. */
void announce_end_at(struct sender_publication *stream, int64_t due_ns);

/* Sends that heartbeat now, if it is still being held. */
void announce_held_end(struct sender_publication *stream);

/* Sends what is due, and sets the timer for what is not. */
void announce_on_timer(struct sender_publication *stream);
