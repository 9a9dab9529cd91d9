#include "protocol/rtt.h"

#include <stdlib.h>

#define LONGEST_SAMPLE_NS (5 * SECOND_NS)
/* On a steady path the variation falls to nothing, yet the peer's thread can still be preempted. So
 * a time-out always has this much slack. */
#define LEAST_SLACK_NS (100 * MICROSECOND_NS)
#define INFLATION 8
#define SETUP_REQUESTS 3
#define SLOW_REQUEST_PERIOD_NS (100 * MILLISECOND_NS)
#define FAST_REQUEST_PERIOD_NS (2 * MILLISECOND_NS)

bool rtt_sample(struct rtt *rtt, int64_t sample_ns)
{
    if (sample_ns < 0 || sample_ns > LONGEST_SAMPLE_NS)
        return false;
    sample_ns = max_i64(sample_ns, 1);
    /* An answer that a stalled process held up says nothing about the path, and samples are too
     * rare to average it out. So one slow sample can raise the estimate only so far, and a sample
     * far below the estimate replaces it. */
    bool is_inflated = rtt->smoothed_ns > max_i64(INFLATION * sample_ns, RTT_INITIAL_TIMEOUT_NS);
    if (rtt->smoothed_ns == 0 || is_inflated) {
        rtt->smoothed_ns = sample_ns;
        rtt->variation_ns = sample_ns / 4;
    } else {
        int64_t most_ns = max_i64(INFLATION * rtt->smoothed_ns, RTT_INITIAL_TIMEOUT_NS);
        int64_t error_ns = min_i64(sample_ns, most_ns) - rtt->smoothed_ns;
        rtt->variation_ns += (llabs(error_ns) - rtt->variation_ns) / 4;
        rtt->smoothed_ns += error_ns / 8;
    }
    rtt->latest_ns = sample_ns;
    rtt->unanswered = 0;
    return true;
}

int64_t rtt_timeout_ns(const struct rtt *rtt)
{
    if (rtt->smoothed_ns == 0)
        return RTT_INITIAL_TIMEOUT_NS;
    int64_t least_slack_ns = max_i64(rtt->smoothed_ns / 8, LEAST_SLACK_NS);
    return rtt->smoothed_ns + max_i64(4 * rtt->variation_ns, least_slack_ns);
}

int64_t rtt_request_due_ns(const struct rtt *rtt, bool has_loss, bool is_group)
{
    if (rtt->smoothed_ns == 0 && rtt->unanswered == 0)
        return 0;
    if (!has_loss && (rtt->smoothed_ns != 0 || rtt->unanswered >= SETUP_REQUESTS))
        return NEVER_NS;
    if (is_group || rtt->smoothed_ns == 0 || rtt->unanswered > SETUP_REQUESTS)
        return rtt->requested_ns + max_i64(rtt->smoothed_ns, SLOW_REQUEST_PERIOD_NS);
    return rtt->requested_ns + max_i64(rtt->smoothed_ns, FAST_REQUEST_PERIOD_NS);
}
