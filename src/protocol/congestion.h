/* congestion.h: the window that a receiver grants: fixed, or following CUBIC (RFC 8312).
 *
 * Threads:   receiver only.
 * Ownership: embedded in its image; allocates nothing.
 * Restart:   soft state; a new process probes for the window again. */
#pragma once

#include "base/bits.h"

struct congestion_params {
    bool is_cubic;
    int32_t max_window_length;
    int32_t mtu_length;     /* CUBIC counts its window in these. */
    int64_t initial_rtt_ns; /* CUBIC: the shortest time between two steps of growth. */
    bool measures_rtt;      /* CUBIC: measures the round trip continually. */
    bool is_tcp_friendly;   /* CUBIC: grows at least as fast as TCP Reno would. */
};

struct congestion {
    struct congestion_params params;
    int32_t window_length; /* What to grant now. */

    int32_t segments, max_segments;
    int32_t segments_at_loss;
    bool has_lost;
    int64_t loss_ns, grown_ns;
};

void congestion_init(struct congestion *congestion, const struct congestion_params *params,
                     int64_t now_ns);

/* Each of these returns true if the window has changed, which calls for a status message.
 * `rtt_ns` is 0 while unknown. */
bool congestion_on_loss(struct congestion *congestion, int64_t rtt_ns, int64_t now_ns);
bool congestion_grow(struct congestion *congestion, int64_t rtt_ns, int64_t now_ns);

/* How far subscribers must advance before that is worth a status message. */
static inline int32_t congestion_report_length(const struct congestion *congestion)
{
    /* With one segment, any unreported progress can keep the next frame out of the window. */
    if (congestion->params.is_cubic && congestion->segments == 1)
        return 0;
    return congestion->window_length / 4;
}

/* When CUBIC wants the round trip measured again. */
int64_t congestion_probe_due_ns(const struct congestion *congestion, int64_t rtt_ns,
                                int64_t probed_ns);
