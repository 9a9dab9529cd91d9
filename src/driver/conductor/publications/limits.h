/* limits.h: the conductor's part of the data path. For each publication it decides how far the
 * publishers may write, and zeroes what all consumers have passed so that the log can be written
 * again.
 *
 * A limit never passes the storage that the log may use. Nor does it pass a point two terms beyond
 * what has been zeroed, which leaves a whole term for publishers that overshoot it.
 *
 * Threads: conductor only.
 * Restart: the limit is in its counter, and the clean position among the durable positions. */
#pragma once

#include "driver/conductor/publications/publication.h"

void limits_attach(struct conductor *c, struct publication *publication);
void limits_detach(struct conductor *c, struct publication *publication);

/* Brings the connected flag and the limit up to date, after anything that bears on them. */
void limits_refresh(struct conductor *c, struct publication *publication);

/* Updates the limits of the publications that the sweep has come to. Returns the work done. */
int limits_do_work(struct conductor *c);
