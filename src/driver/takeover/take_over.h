/* take_over.h: the new driver's side of a take-over from a Skua that is running. hand_over.h is the
 * other side, and protocol.h is what the two say to each other.
 *
 * Threads: the one that opens the driver. */
#pragma once

#include "driver/takeover/successor.h"

/* Returns 0 with the agents in charge. After a failure the old driver carries on, unless it has
 * died meanwhile. */
int take_over_attempt(struct successor *successor, struct inherited_state *inherited,
                      struct error *err);
