/* limits.h: the conductor's part of the data path: for each publication, how far its publishers may
 * write, and zeroing what its consumers have left behind so that they can.
 *
 * A limit never passes the storage that the log may use, nor a point two terms beyond what is
 * clean, which leaves a whole term for publishers that overshoot it.
 *
 * Threads: conductor only.
 * Restart: the limit is in its counter, and the clean position in the source's notes. */
#pragma once

#include "driver/conductor/publications/publication.h"

void limits_attach(struct conductor *c, struct publication *publication);
void limits_detach(struct conductor *c, struct publication *publication);

/* Brings the connected flag and the limit up to date, after anything that bears on them. */
void limits_refresh(struct conductor *c, struct publication *publication);

/* Visits the publications that are due. */
int limits_do_work(struct conductor *c);
