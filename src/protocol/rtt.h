/* rtt.h: a smoothed estimate of the round trip to a sender (RFC 6298), and when to measure it.
 *
 * Threads:   receiver only.
 * Ownership: embedded in its image; zeroed memory is a path that has not been measured.
 * Restart:   soft state. */
#pragma once

#include "base/bits.h"

/* The time allowed for a reply until the round trip has been measured. */
#define RTT_INITIAL_TIMEOUT_NS (10 * MILLISECOND_NS)

struct rtt {
    int64_t smoothed_ns; /* 0 until measured. */
    int64_t variation_ns;
    int64_t latest_ns;
    int64_t requested_ns; /* When the last request left. */
    int32_t unanswered;   /* Requests since the last answer. */
};

/* Takes a measurement. Returns false, and ignores it, if no network could have produced it. */
bool rtt_sample(struct rtt *rtt, int64_t sample_ns);

/* How long to wait for a reply before taking it for lost. */
int64_t rtt_timeout_ns(const struct rtt *rtt);

/* When the next RTTM request is due. A new stream sends a few, until one is answered. After that
 * only loss is a reason to ask, so that an idle stream stays quiet. A receiver in a group asks
 * rarely, since the whole group may get each answer. */
int64_t rtt_request_due_ns(const struct rtt *rtt, bool has_loss, bool is_group);

static inline void rtt_on_request(struct rtt *rtt, int64_t now_ns)
{
    rtt->requested_ns = now_ns;
    rtt->unanswered = min_i32(rtt->unanswered + 1, 100);
}
