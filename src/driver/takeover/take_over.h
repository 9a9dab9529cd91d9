/* take_over.h: the new driver's side of a take-over: from a live Skua, or from what a dead one
 * left. Without `takes_over` in the host's parameters, a live one is refused.
 *
 * Threads: the one that opens the host. */
#pragma once

#include "driver/runtime/driver.h"

/* For a host that has only located its directory. Returns 0 with the agents ready to run; or
 * RECOVERY_NOTHING_USABLE with the lock held and the reason in `err`; or a negative value, having
 * touched nothing. */
int take_over(struct driver *host, struct error *err);
