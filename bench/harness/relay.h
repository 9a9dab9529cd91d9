/* relay.h: a long, lossy path between a publisher and a subscriber. It delays and drops datagrams
 * in both directions, one by one, and forwards the rest in trains so that it is not the limit.
 *
 * Threads: runs in a process of its own. */
#pragma once

#include "base/error.h"

#include <stdatomic.h>
#include <stdint.h>

struct relay {
    int listen_port; /* Where the publisher sends. */
    int target_port; /* Where the subscriber listens. */
    int64_t round_trip_ns;
    int loss_percent;
    _Atomic int64_t offered_length; /* What the publisher has sent, dropped or not. */
};

/* Returns only if it fails. */
int relay_run(struct relay *relay, struct error *err);
