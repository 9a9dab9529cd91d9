/* traffic.h: the clients of a trial. They keep no ledger, so they can carry any number of messages:
 * each message has its number and its time in it. */
#pragma once

#include "paths/trial.h"

/* A sink polls no sooner than its actor's `next_burst_ns`. With a `pace_ns` it pauses for so long
 * after taking up to `burst` messages. A source whose `departure` becomes DEPART_DIE_IN_CLAIM
 * leaves one claim uncommitted, and carries on. One that is refused ends if errors are expected.
 *
 * `stream` and `delivery` must outlast the run. */
void traffic_start_source(struct actor *actor, const struct trial_stream *stream);
void traffic_start_sink(struct actor *actor, const struct trial_stream *stream,
                        struct delivery *delivery);
