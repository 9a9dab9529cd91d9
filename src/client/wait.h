/* wait.h: lets a subscription's poller sleep until there is something to poll.
 *
 * Threads:   the poller takes the slot and arms it; whoever changes the images rings it.
 * Ownership: a subscription holds one slot of the bell from its first wait until it is freed. */
#pragma once

struct skua_subscription;

/* Its images have changed, or it has failed or lost its driver. */
void wait_interrupt(struct skua_subscription *subscription);

void wait_release(struct skua_subscription *subscription);
