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
 * Threads:   sender only.
 * Ownership: plain data, embedded in a publication's flow. Zeroed memory holds nothing back. */
#pragma once

#include "base/bits.h"

#define STOCK_HOLD_BYTES_PER_SECOND (16 * MIB)
#define STOCK_HOLD_LONGEST_NS (50 * MILLISECOND_NS)
/* A stock receiver that is further behind than this has been overrun, and waiting for it would not
 * help. */
#define STOCK_HOLD_REACH MIB

struct stock_hold {
    /* When the schedule will catch up with the limit. The hold may apply until then. */
    int64_t until_ns;
};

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
