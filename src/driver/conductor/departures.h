/* departures.h: notices clients that have closed or fallen silent, and removes all that they own.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/core/state.h"

void departures_tick(struct conductor *c);
