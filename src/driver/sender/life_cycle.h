/* life_cycle.h: opens, restores, ends and frees a publication, as the conductor's mail asks.
 *
 * Threads: sender only. */
#pragma once

#include "driver/sender/publication.h"

struct sender_publication *life_cycle_open(struct sender_endpoint *endpoint,
                                           struct publication_link *link);

/* After a take-over: the publication had receivers, and they need no new SETUP. The address is
 * ADDRESS_NONE unless it is a response publication that had been asked for. */
void life_cycle_resume(struct sender_publication *publication,
                       const struct address *response_address);

/* After a take-over: one of those receivers. */
void life_cycle_resume_peer(struct sender_publication *publication,
                            const struct peer_identity *peer);

/* All of its data has been sent, and no more will be written. */
void life_cycle_end(struct sender_publication *publication);

/* Its publisher has abandoned whatever the receivers have not got. */
void life_cycle_revoke(struct sender_publication *publication);

/* Tells its receivers of its end, if that was still being held back, and frees it. */
void life_cycle_close(struct sender_publication *publication);

/* Sends nothing, and does not touch the link. */
void life_cycle_free(struct sender_publication *publication);
