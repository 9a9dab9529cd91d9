/* feedback.h: acts on what the sender and the receiver report.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/core/state.h"

/* Acts on all the mail that has arrived from both agents, and returns how much that was. The caller
 * commits. */
int feedback_do_work(struct conductor *c);
