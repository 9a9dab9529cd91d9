/* traffic.h: the clients of a trial. They keep no ledger, so they can carry any number of messages:
 * each message has its number and its time in it. */
#pragma once

#include "paths/trial.h"

/* `stream` and `delivery` must outlast the run. */
void traffic_start_source(struct actor *actor, const struct trial_stream *stream);
void traffic_start_sink(struct actor *actor, struct delivery *delivery);
