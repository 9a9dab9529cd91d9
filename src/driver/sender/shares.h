/* shares.h: turns the sender's limits for one cycle into limits for a length of time.
 *
 * The sender reads only so many control frames and serves only so many timers in a cycle, so that
 * data does not wait for them. But they fall due by the clock, and thousands of busy publications
 * make a cycle last tens of milliseconds. With fixed limits, status messages and heartbeats would
 * then fall behind until healthy publications timed out. So a cycle gets one *share*, which is
 * those limits, for each SHARE_INTERVAL_NS since the last cycle. */
#pragma once

#include "base/bits.h"

#define SHARE_INTERVAL_NS (200 * MICROSECOND_NS)
#define SHARES_MAX 1024

/* How many shares a cycle gets if it begins this long after the last one. */
static inline int32_t shares_after(int64_t elapsed_ns)
{
    return (int32_t)clamp_i64(elapsed_ns / SHARE_INTERVAL_NS, 1, SHARES_MAX);
}
