/* receivers.h: keeps a publication's flow control, and passes on what it decides: to the counters,
 * to the conductor and to the sweep.
 *
 * Threads: sender only. */
#pragma once

#include "driver/sender/publication.h"

void receivers_init(struct sender_publication *publication);

/* Call this after anything that may have changed the flow control. */
void receivers_apply(struct sender_publication *publication);

void receivers_on_status(struct sender_publication *publication, const struct flow_report *report);

/* Forgets the receivers that have been silent for too long. */
void receivers_expire(struct sender_publication *publication);

/* Notes each receiver in skua-peers.dat. */
void receivers_show(const struct sender_publication *publication);
