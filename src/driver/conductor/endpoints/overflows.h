/* overflows.h: notes for `skua why` when the kernel drops datagrams at a receiving socket.
 *
 * The kernel keeps only a total. Without the time of the last drop, a socket that overflowed once
 * would be blamed for all later loss.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/core/state.h"

void overflows_tick(struct conductor *c);
