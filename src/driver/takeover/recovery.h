/* recovery.h: carries on from the state that a dead Skua left in its directory.
 *
 * Threads: the one that opens the driver. */
#pragma once

#include "driver/takeover/successor.h"

/* This file exists from the start of a recovery until every agent has cycled once, and skuad puts
 * it back if it crashes soon afterwards. A start that finds it does not try the same state again.
 */
#define RECOVERY_MARK_NAME "skua-recovery.tmp"

/* A process that has been killed holds its lock and its ports until the kernel has unmapped its
 * logs. */
#define DYING_TIMEOUT_NS (2 * SECOND_NS)
#define RETRY_INTERVAL_NS MILLISECOND_NS

enum { RECOVERY_NOTHING_USABLE = 1 };

/* The caller holds the lock. Returns 0 with the agents ready to run, or RECOVERY_NOTHING_USABLE
 * with the reason in `err`, or a negative value. */
int recovery_attempt(struct successor *successor, struct inherited_state *inherited,
                     struct error *err);
