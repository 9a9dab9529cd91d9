/* congestion.h: runs the congestion strategy of one image, and holds its answers within bounds, so
 * that a wrong one can slow a stream but neither stall it nor overrun its log.
 *
 * Threads:   receiver only.
 * Ownership: embedded in its image; owns the strategy's state until congestion_free.
 * Restart:   soft state. */
#pragma once

#include "base/bits.h"
#include "protocol/congestion_strategy.h"

struct congestion {
    const struct skua_congestion_control *strategy;
    void *state;
    struct skua_congestion_params params;
    struct skua_congestion_decision decision; /* What to grant now, and when to report. */
};

void congestion_init(struct congestion *congestion, const struct skua_congestion_control *strategy,
                     const struct skua_congestion_params *params,
                     struct skua_congestion_sample sample);
void congestion_free(struct congestion *congestion);

/* Each of these returns true if the window has changed. */
bool congestion_on_loss(struct congestion *congestion, struct skua_congestion_sample sample);
bool congestion_on_status_message(struct congestion *congestion,
                                  struct skua_congestion_sample sample);

void congestion_on_round_trip(struct congestion *congestion, struct skua_congestion_sample sample);

/* When the strategy wants the round trip measured again, given when that was last asked for. */
int64_t congestion_rtt_due_ns(const struct congestion *congestion, int64_t latest_rtt_ns,
                              int64_t asked_ns);
