#include "protocol/nak.h"

#include <math.h>

/* The time between repeats of a NAK doubles until it is this long. A sender that has stalled then
 * does not wake to a flood, and a path that drops every repair is not filled with them. */
#define LONGEST_DOUBLED_RETRY_NS (100 * MILLISECOND_NS)
#define MOST_DOUBLINGS 20

/* A stock unicast sender with a retransmit delay keeps only one range waiting, and starts the delay
 * over at each NAK for another range. So once the first gap has gone unanswered this many times, no
 * other gap is asked for again until it is repaired. */
#define REQUESTS_BEFORE_ALONE 3

int64_t nak_backoff_ns(struct nak *nak)
{
    double lambda = log(max_i32(nak->group_size, 1)) + 1;
    double share = log1p(random_fraction(&nak->random) * expm1(lambda)) / lambda;
    return (int64_t)(share * (double)min_i64(nak->max_backoff_ns, INT64_MAX / 4));
}

static int64_t retry_ns(struct nak *nak, const struct rtt *rtt, const struct gap *gap,
                        bool is_first_gap)
{
    /* A retry period that the user has set applies unchanged to the first gap, which is the one
     * that stalls the subscribers. */
    if (!nak->is_group && nak->retry_ns != 0 && is_first_gap)
        return nak->retry_ns;
    int64_t base_ns = nak->retry_ns != 0 ? nak->retry_ns : rtt_timeout_ns(rtt);
    if (nak->is_group)
        base_ns = nak_backoff_ns(nak) + rtt->smoothed_ns;
    if (base_ns >= LONGEST_DOUBLED_RETRY_NS)
        return base_ns;
    /* Ordinary loss also takes a repair now and then, so the doubling starts only after the first
     * repeat. */
    int doublings = (int)clamp_i64(gap->asked_count - 2, 0, MOST_DOUBLINGS);
    return min_i64(base_ns << doublings, LONGEST_DOUBLED_RETRY_NS);
}

/* A sender serves NAKs in order. If a later one has been answered, this one or its repair is lost,
 * and there is no need to wait for the time-out. */
static bool is_overtaken(const struct nak *nak, const struct gaps *gaps, const struct gap *gap)
{
    return !nak->is_group && nak->retry_ns == 0 && gap->asked_count > 0 &&
           gap->serial < gaps->served_serial;
}

static void schedule(struct nak *nak, const struct gaps *gaps, const struct rtt *rtt,
                     struct gap *gap, int64_t now_ns)
{
    if (!gap->is_scheduled) {
        gap->is_scheduled = true;
        int64_t wait_ns = nak->is_group ? nak_backoff_ns(nak) : nak->delay_ns;
        gap->due_ns = saturating_add(now_ns + nak->parity_wait_ns, wait_ns);
    } else if (rtt->smoothed_ns != 0 && is_overtaken(nak, gaps, gap)) {
        gap->due_ns = min_i64(gap->due_ns, gap->asked_ns + rtt->smoothed_ns);
    }
}

static struct nak_request ask(struct nak *nak, struct gap *gap, int64_t now_ns)
{
    gap->asked_count = min_i32(gap->asked_count, INT32_MAX - 1) + 1;
    gap->asked_ns = now_ns;
    gap->serial = ++nak->serial;
    return (struct nak_request){
        .start = gap->start, .end = gap->end, .asked_count = gap->asked_count};
}

size_t nak_poll(struct nak *nak, struct gaps *gaps, const struct rtt *rtt, int64_t now_ns,
                struct nak_request *requests, size_t capacity)
{
    size_t count = 0;
    size_t pursued = min_size(gaps->open.count, nak->max_ranges);
    bool is_first_alone =
        nak->displaces && pursued > 0 && gaps->open.items[0].asked_count >= REQUESTS_BEFORE_ALONE;
    nak->due_ns = NEVER_NS;

    for (size_t i = 0; i < pursued; i++) {
        struct gap *gap = &gaps->open.items[i];
        if (is_first_alone && i > 0 && gap->asked_count > 0)
            continue;
        schedule(nak, gaps, rtt, gap, now_ns);
        if (gap->due_ns <= now_ns && count < capacity) {
            requests[count] = ask(nak, gap, now_ns);
            requests[count].is_alone = is_first_alone && i == 0;
            if (gap->asked_count == 1)
                requests[count].lost_length = gap->end - gap->start;
            count++;
            /* Count from now, so that a stalled thread does not wake into a burst of NAKs. */
            gap->due_ns = saturating_add(now_ns, retry_ns(nak, rtt, gap, i == 0));
        }
        nak->due_ns = min_i64(nak->due_ns, gap->due_ns);
    }
    return count;
}
