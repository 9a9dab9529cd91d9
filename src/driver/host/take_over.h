/* take_over.h: the new driver's side of a take-over: from a live Skua, or from what a dead one
 * left.
 *
 * Threads: the one that opens the host. */
#pragma once

#include "driver/host/host.h"

/* Present from the start of a recovery until it has run, and put back if the process then crashes.
 */
#define RECOVERY_MARK_NAME "skua-recovery.tmp"

enum { TAKE_OVER_NOTHING_USABLE = 1 };

/* For a host that has only located its directory. Returns 0 with the agents ready to run; or
 * TAKE_OVER_NOTHING_USABLE with the lock held and the reason in `err`; or a negative value, having
 * touched nothing. */
int take_over(struct host *host, struct error *err);
