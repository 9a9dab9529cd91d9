/* feedback.h: acts on what the sender and the receiver report.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/core/state.h"

/* Takes a bounded number of messages from each, and returns how many. The caller commits. */
int feedback_do_work(struct conductor *c);
