/* bottleneck.h: a port or a device with a rate, behind a queue that drops what does not fit.
 *
 * The queue is first in, first out, so a packet's fate is known as it enters, and nothing is
 * stored. Lengths are those of IP packets. Zeroed memory is no bottleneck at all. */
#pragma once

#include "common/histogram.h"

struct bottleneck {
    double bits_per_second; /* 0 for no limit. */
    int64_t queue_length;   /* What may wait, not counting the packet that enters. */

    int64_t idle_ns; /* When the last packet will have left. */
    int64_t packets, overflows;
    struct histogram *waits; /* Of the packets that it carried. May be NULL. */
};

/* Gives the time at which the packet has left, or NEVER_NS if it is dropped. */
int64_t bottleneck_enter(struct bottleneck *bottleneck, int32_t length, int64_t now_ns);
