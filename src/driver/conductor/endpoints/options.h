/* options.h: turns URI parameters that several kinds of resource share into the values that their
 * records hold.
 *
 * Threads: conductor only. */
#pragma once

#include "config/channel.h"
#include "driver/conductor/core/state.h"

/* Converts a timestamp's offset in the payload, as a URI gives it, to its offset in the frame. */
int32_t timestamp_offset_of(struct optional_int32 offset);

/* Takes each time-out from the URI if that gives it, and otherwise from the settings. */
struct untether_timeouts untether_timeouts_of(const struct config *config,
                                              const struct channel *channel);
