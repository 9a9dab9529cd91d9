/* CUBIC congestion control (RFC 8312). A loss shrinks the window by a fifth. It then grows along a
 * cubic curve in time, whose plateau is the window at which the loss happened. The window is
 * counted in segments, each of one MTU. */
#include "base/bits.h"
#include "protocol/congestion_strategy.h"

#include <math.h>

#define SCALE 0.4
#define DECREASE 0.2
#define INITIAL_SEGMENTS 10
#define ROUND_TRIPS_PER_MEASUREMENT 4

struct cubic {
    int32_t segments, max_segments;
    int32_t segments_at_loss;
    bool has_lost;
    int64_t loss_ns, grown_ns;
};

static void set_segments(struct cubic *cubic, const struct skua_congestion_params *params,
                         double wanted, struct skua_congestion_decision *decision)
{
    cubic->segments = (int32_t)fmax(1, fmin(wanted, cubic->max_segments));
    decision->window_length = cubic->segments * params->mtu_length;
    /* With one segment, any unreported progress can keep the next frame out of the window. */
    decision->report_length = cubic->segments == 1 ? 0 : decision->window_length / 4;
}

static void start(void *state, const struct skua_congestion_params *params,
                  const struct skua_congestion_sample *sample,
                  struct skua_congestion_decision *decision)
{
    struct cubic *cubic = state;
    cubic->loss_ns = cubic->grown_ns = sample->now_ns;
    cubic->max_segments = max_i32(params->max_window_length / params->mtu_length, 1);
    cubic->segments_at_loss = cubic->max_segments;
    set_segments(cubic, params, INITIAL_SEGMENTS, decision);
}

static void shrink(void *state, const struct skua_congestion_params *params,
                   const struct skua_congestion_sample *sample,
                   struct skua_congestion_decision *decision)
{
    struct cubic *cubic = state;
    /* The gaps of one round trip are one event: the sender has not yet seen the smaller window. */
    int64_t rtt_ns = max_i64(sample->rtt_ns, params->settings->initial_rtt_ns);
    if (cubic->has_lost && sample->now_ns - cubic->loss_ns < rtt_ns)
        return;
    cubic->has_lost = true;
    cubic->loss_ns = cubic->grown_ns = sample->now_ns;
    cubic->segments_at_loss = cubic->segments;
    set_segments(cubic, params, cubic->segments * (1 - DECREASE), decision);
}

static void grow(void *state, const struct skua_congestion_params *params,
                 const struct skua_congestion_sample *sample,
                 struct skua_congestion_decision *decision)
{
    struct cubic *cubic = state;
    const struct skua_congestion_settings *settings = params->settings;
    if (cubic->segments == cubic->max_segments ||
        sample->now_ns - cubic->grown_ns < settings->initial_rtt_ns)
        return;
    cubic->grown_ns = sample->now_ns;

    double at_loss = cubic->segments_at_loss;
    double since_loss_ns = (double)(sample->now_ns - cubic->loss_ns);
    double from_plateau_s = since_loss_ns / (double)SECOND_NS - cbrt(at_loss * DECREASE / SCALE);
    double wanted = at_loss + trunc(SCALE * from_plateau_s * from_plateau_s * from_plateau_s);
    if (settings->is_tcp_friendly && wanted < at_loss) {
        /* Given the same decrease, TCP Reno is as fair at a third of a segment per round trip. */
        int64_t rtt_ns = sample->rtt_ns != 0 ? sample->rtt_ns : settings->initial_rtt_ns;
        double round_trips = since_loss_ns / (double)max_i64(rtt_ns, 1);
        wanted = fmax(wanted, at_loss * (1 - DECREASE) + round_trips / 3);
    }
    set_segments(cubic, params, wanted, decision);
}

static int64_t rtt_interval_ns(const void *state, const struct skua_congestion_params *params,
                               int64_t latest_rtt_ns)
{
    (void)state;
    if (!params->settings->measures_rtt)
        return NEVER_NS;
    int64_t rtt_ns = max_i64(latest_rtt_ns, params->settings->initial_rtt_ns);
    return ROUND_TRIPS_PER_MEASUREMENT * clamp_i64(rtt_ns, MICROSECOND_NS, INT64_MAX / 8);
}

const struct skua_congestion_control cubic_congestion_strategy = {
    .header = SKUA_STRATEGY_HEADER(struct skua_congestion_control, SKUA_STRATEGY_CONGESTION_CONTROL,
                                   "cubic"),
    .state_length = sizeof(struct cubic),
    .rtt_counter_name = "rcv-cc-cubic-rtt",
    .window_counter_name = "rcv-cc-cubic-wnd",
    .on_start = start,
    .on_loss = shrink,
    .on_status_message = grow,
    .rtt_interval_ns = rtt_interval_ns,
};
