#include "paths/tcp.h"

#include <math.h>

#define SCALE 0.4
#define KEPT_SHARE 0.7 /* Of the window, at a loss. */
#define LEAST_WINDOW 2

static void begin_epoch(struct cubic *cubic, double peak_window, double window)
{
    cubic->has_left_slow_start = true;
    cubic->epoch_ns = machine.now_ns;
    cubic->peak_window = peak_window;
    cubic->reno_window = window;
    cubic->peak_after_s = cbrt(fmax(peak_window - window, 0) / SCALE);
}

void cubic_on_loss(struct cubic *cubic, int64_t sent_ns, struct tcp_limits *limits)
{
    /* The losses of one window are one event. */
    if (sent_ns < cubic->epoch_ns)
        return;
    double window = limits->window;
    limits->window = fmax(window * KEPT_SHARE, LEAST_WINDOW);
    /* A flow that is losing ground aims lower, to make room sooner. */
    begin_epoch(cubic, window < cubic->peak_window ? window * (1 + KEPT_SHARE) / 2 : window,
                limits->window);
}

void cubic_on_ack(struct cubic *cubic, const struct tcp_ack *ack, struct tcp_limits *limits)
{
    if (cubic->least_round_trip_ns == 0 || ack->round_trip_ns < cubic->least_round_trip_ns)
        cubic->least_round_trip_ns = ack->round_trip_ns;
    int64_t least_ns = cubic->least_round_trip_ns;
    if (!cubic->has_left_slow_start) {
        limits->window++;
        /* The first packet of a round has not waited behind the flow's own burst. */
        if (ack->starts_round &&
            ack->round_trip_ns > least_ns + clamp_i64(least_ns / 8, 4 * MS, 16 * MS))
            begin_epoch(cubic, limits->window, limits->window);
        return;
    }
    if (ack->sent_ns < cubic->epoch_ns)
        return;

    double offset_s =
        (double)(machine.now_ns + least_ns - cubic->epoch_ns) / 1e9 - cubic->peak_after_s;
    double target = cubic->peak_window + SCALE * offset_s * offset_s * offset_s;
    cubic->reno_window += 3 * (1 - KEPT_SHARE) / (1 + KEPT_SHARE) / limits->window;
    limits->window += fmin(fmax(target - limits->window, 0) / limits->window, 0.5);
    limits->window = fmax(limits->window, cubic->reno_window);
}
