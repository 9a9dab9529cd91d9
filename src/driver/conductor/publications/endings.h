/* endings.h: the changes of state by which a publication ends for its readers. After any that
 * makes it linger, the caller brings the connected flag up to date with limits_refresh.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/publications/publication.h"

/* Has the sender signal the end of a closed UDP stream, once it has sent all of it. */
void publication_signal_end_if_sent(struct conductor *c, struct publication *publication);

/* Tells the readers that their images are gone. The publication stays only for retransmission. */
void publication_start_lingering(struct conductor *c, struct publication *publication);

/* Marks the publication and its log as revoked. It is cut off at the next tick. */
void publication_mark_revoked(struct conductor *c, struct publication *publication);

/* Revokes the publication and makes it linger at once. Data that has not been read or sent is given
 * up, except that subscribers look at the log once more when they are told. */
void publication_cut_off(struct conductor *c, struct publication *publication);

/* Logs what is wrong with its log and cuts it off, unless it is lingering already. */
void publication_cut_off_damaged(struct conductor *c, struct publication *publication,
                                 const char *damage);
