/* stock_hold.h: keeps a group that follows its fastest receiver from outrunning its stock
 * receivers.
 *
 * Two Skua drivers move data several times faster than a stock receiver can take it. A group that
 * worked on stock drivers would lose its stock receivers as soon as its sender and one receiver
 * were swapped for Skua. So a fast stream goes no further than its fastest stock receiver allows. A
 * stock receiver that is really slow must still not slow the group, so the stream is held only
 * while it is ahead of a schedule of STOCK_HOLD_BYTES_PER_SECOND, and for at most
 * STOCK_HOLD_LONGEST_NS at a time.
 *
 * A receiver that has asked for a SETUP, a *joiner*, counts as a stock one until it reports. It
 * drops all data while it makes its image, and a fast stream would meanwhile leave it too far
 * behind to be repaired.
 *
 * Threads:   sender only.
 * Ownership: plain data, embedded in a publication's flow. Zeroed memory holds nothing back. */
#pragma once

#include "base/bits.h"

#define STOCK_HOLD_BYTES_PER_SECOND (16 * MIB)
#define STOCK_HOLD_LONGEST_NS (50 * MILLISECOND_NS)
/* A stock receiver that is further behind than this has been overrun, and waiting for it would not
 * help. */
#define STOCK_HOLD_REACH MIB

/* A receiver that can make no image asks again every second. So after a joiner that has not
 * reported, no other is waited for during this time. */
#define STOCK_HOLD_JOINER_REST_NS (10 * SECOND_NS)

struct stock_hold {
    /* When the schedule will catch up with the limit. The hold may apply until then. */
    int64_t until_ns;

    bool has_joiner;
    int64_t joiner_id, joiner_edge, joiner_ns;
};

/* How far the limit may still rise before it waits for a joiner, so that a quick one delays nobody.
 */
static inline int32_t stock_hold_joiner_slack(int32_t term_length)
{
    return min_i32(term_length / 8, STOCK_HOLD_REACH / 2);
}

/* This receiver has asked for a SETUP. The stream waits for it at `edge`. */
static inline void stock_hold_on_joiner(struct stock_hold *hold, int64_t receiver_id, int64_t edge,
                                        int64_t now_ns)
{
    if (hold->has_joiner && now_ns - hold->joiner_ns < STOCK_HOLD_JOINER_REST_NS)
        return;
    hold->has_joiner = true;
    hold->joiner_id = receiver_id;
    hold->joiner_edge = edge;
    hold->joiner_ns = now_ns;
}

/* Whether a fast stream has only just begun to wait for a joiner. */
static inline bool stock_hold_awaits_joiner(const struct stock_hold *hold, int64_t now_ns)
{
    return hold->has_joiner && now_ns < hold->until_ns &&
           now_ns - hold->joiner_ns < STOCK_HOLD_LONGEST_NS;
}

static inline void stock_hold_on_report(struct stock_hold *hold, int64_t receiver_id)
{
    hold->has_joiner &= receiver_id != hold->joiner_id;
}

static inline bool stock_hold_applies(const struct stock_hold *hold, int64_t limit,
                                      int64_t stock_edge, int64_t now_ns)
{
    return now_ns < hold->until_ns && stock_edge >= limit - STOCK_HOLD_REACH;
}

/* The stream's limit has risen by `length`. */
static inline void stock_hold_on_advance(struct stock_hold *hold, int64_t length, int64_t now_ns)
{
    int64_t earned_ns = min_i64(length, GIB) * SECOND_NS / STOCK_HOLD_BYTES_PER_SECOND;
    hold->until_ns =
        min_i64(max_i64(hold->until_ns, now_ns) + earned_ns, now_ns + STOCK_HOLD_LONGEST_NS);
}
