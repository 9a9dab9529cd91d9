#include "protocol/congestion.h"

#include <math.h>

#define CUBIC_SCALE 0.4
#define CUBIC_DECREASE 0.2
#define INITIAL_SEGMENTS 10

static bool set_segments(struct congestion *congestion, double wanted)
{
    int32_t before = congestion->segments;
    congestion->segments = (int32_t)fmax(1, fmin(wanted, congestion->max_segments));
    congestion->window_length = congestion->segments * congestion->params.mtu_length;
    return congestion->segments != before;
}

void congestion_init(struct congestion *congestion, const struct congestion_params *params,
                     int64_t now_ns)
{
    *congestion = (struct congestion){
        .params = *params,
        .window_length = params->max_window_length,
        .loss_ns = now_ns,
        .grown_ns = now_ns,
    };
    if (!params->is_cubic)
        return;
    congestion->max_segments = max_i32(params->max_window_length / params->mtu_length, 1);
    congestion->segments_at_loss = congestion->max_segments;
    set_segments(congestion, INITIAL_SEGMENTS);
}

bool congestion_on_loss(struct congestion *congestion, int64_t rtt_ns, int64_t now_ns)
{
    if (!congestion->params.is_cubic)
        return false;
    /* The gaps of one round trip are one event: the sender has not yet seen the smaller window. */
    if (congestion->has_lost &&
        now_ns - congestion->loss_ns < max_i64(rtt_ns, congestion->params.initial_rtt_ns))
        return false;
    congestion->has_lost = true;
    congestion->loss_ns = now_ns;
    congestion->grown_ns = now_ns;
    congestion->segments_at_loss = congestion->segments;
    return set_segments(congestion, congestion->segments * (1 - CUBIC_DECREASE));
}

bool congestion_grow(struct congestion *congestion, int64_t rtt_ns, int64_t now_ns)
{
    const struct congestion_params *params = &congestion->params;
    if (congestion->segments == congestion->max_segments ||
        now_ns - congestion->grown_ns < params->initial_rtt_ns)
        return false;
    congestion->grown_ns = now_ns;

    double at_loss = congestion->segments_at_loss;
    double since_loss_ns = (double)(now_ns - congestion->loss_ns);
    double from_plateau_s =
        since_loss_ns / (double)SECOND_NS - cbrt(at_loss * CUBIC_DECREASE / CUBIC_SCALE);
    double wanted = at_loss + trunc(CUBIC_SCALE * from_plateau_s * from_plateau_s * from_plateau_s);
    if (params->is_tcp_friendly && wanted < at_loss) {
        double round_trips =
            since_loss_ns / (double)max_i64(rtt_ns != 0 ? rtt_ns : params->initial_rtt_ns, 1);
        wanted = fmax(wanted, at_loss * (1 - CUBIC_DECREASE) + round_trips / 3);
    }
    return set_segments(congestion, wanted);
}

int64_t congestion_probe_due_ns(const struct congestion *congestion, int64_t rtt_ns,
                                int64_t probed_ns)
{
    if (!congestion->params.is_cubic || !congestion->params.measures_rtt)
        return NEVER_NS;
    int64_t period_ns = clamp_i64(max_i64(rtt_ns, congestion->params.initial_rtt_ns),
                                  MICROSECOND_NS, INT64_MAX / 8);
    return probed_ns + 4 * period_ns;
}
