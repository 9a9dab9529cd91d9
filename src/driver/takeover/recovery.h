/* recovery.h: carries on from the state that a dead Skua left in its directory.
 *
 * Threads: the one that opens the host. */
#pragma once

#include "driver/runtime/driver.h"

/* Present from the start of a recovery until it has run, and put back if the process then crashes.
 */
#define RECOVERY_MARK_NAME "skua-recovery.tmp"

/* A process that has been killed holds its lock and its ports until the kernel has unmapped its
 * logs. */
#define DYING_TIMEOUT_NS (2 * SECOND_NS)
#define RETRY_INTERVAL_NS MILLISECOND_NS

enum { RECOVERY_NOTHING_USABLE = 1 };

/* With the lock held. Returns 0 with the agents ready to run, or RECOVERY_NOTHING_USABLE with the
 * reason in `err`, or a negative value. */
int recovery_attempt(struct driver *host, struct inherited_state *inherited, struct error *err);
