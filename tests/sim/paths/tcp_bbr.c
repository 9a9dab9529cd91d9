#include "paths/tcp.h"

#include <math.h>

#define STARTUP_GAIN 2.885
#define PROBE_GAIN 1.25
#define LEAST_WINDOW 4
#define ROUND_TRIP_MEMORY_NS (10 * SECONDS)
#define ROUND_TRIP_PROBE_NS (200 * MS)

enum { PHASE_UP, PHASE_DOWN, PHASE_COUNT = 8, MOST_FLAT_ROUNDS = 3 };

static double best_rate(const struct bbr *bbr)
{
    double best = 0;
    for (int i = 0; i < BBR_ROUNDS; i++)
        best = fmax(best, bbr->best_rates[i]);
    return best;
}

/* The packets that the path holds without a queue. */
static double pipe_size(const struct bbr *bbr)
{
    return best_rate(bbr) * (double)bbr->least_round_trip_ns / 1e9;
}

static void enter(struct bbr *bbr, enum bbr_state state, int phase)
{
    bbr->state = state;
    bbr->phase = phase;
    bbr->phase_ns = machine.now_ns;
    bbr->has_lost = false;
}

static void update_model(struct bbr *bbr, const struct tcp_ack *ack)
{
    if (ack->starts_round)
        bbr->best_rates[++bbr->round % BBR_ROUNDS] =
            bbr->state == BBR_PROBE_ROUND_TRIP ? best_rate(bbr) : 0;
    double *rate = &bbr->best_rates[bbr->round % BBR_ROUNDS];
    *rate = fmax(*rate, ack->packets_per_second);

    bool is_first = bbr->least_round_trip_ns == 0;
    bool is_stale = !is_first && machine.now_ns - bbr->least_seen_ns > ROUND_TRIP_MEMORY_NS;
    if (is_first || is_stale || ack->round_trip_ns < bbr->least_round_trip_ns) {
        bbr->least_round_trip_ns = ack->round_trip_ns;
        bbr->least_seen_ns = machine.now_ns;
    }
    if (is_stale)
        enter(bbr, BBR_PROBE_ROUND_TRIP, 0);
}

static bool has_phase_ended(const struct bbr *bbr, double in_flight)
{
    bool has_lasted = machine.now_ns - bbr->phase_ns > bbr->least_round_trip_ns;
    if (bbr->phase == PHASE_UP)
        return has_lasted && (bbr->has_lost || in_flight >= PROBE_GAIN * pipe_size(bbr));
    return has_lasted || (bbr->phase == PHASE_DOWN && in_flight <= pipe_size(bbr));
}

static void start_cruising(struct bbr *bbr)
{
    enter(bbr, BBR_PROBE_BANDWIDTH, (int)between(PHASE_DOWN + 1, PHASE_COUNT) % PHASE_COUNT);
}

static void update_state(struct bbr *bbr, const struct tcp_ack *ack)
{
    switch (bbr->state) {
    case BBR_STARTUP:
        if (ack->starts_round && best_rate(bbr) >= PROBE_GAIN * bbr->startup_rate) {
            bbr->startup_rate = best_rate(bbr);
            bbr->flat_rounds = 0;
        } else if (ack->starts_round && ++bbr->flat_rounds == MOST_FLAT_ROUNDS) {
            enter(bbr, BBR_DRAIN, 0);
        }
        break;
    case BBR_DRAIN:
        if ((double)ack->in_flight <= fmax(pipe_size(bbr), LEAST_WINDOW))
            start_cruising(bbr);
        break;
    case BBR_PROBE_BANDWIDTH:
        if (has_phase_ended(bbr, (double)ack->in_flight))
            enter(bbr, BBR_PROBE_BANDWIDTH, (bbr->phase + 1) % PHASE_COUNT);
        break;
    case BBR_PROBE_ROUND_TRIP:
        /* The probe's time counts from when the queue has had its chance to empty. */
        if (ack->in_flight > LEAST_WINDOW)
            bbr->phase_ns = machine.now_ns;
        else if (machine.now_ns - bbr->phase_ns > ROUND_TRIP_PROBE_NS)
            start_cruising(bbr);
        break;
    }
}

static double pacing_gain(const struct bbr *bbr)
{
    if (bbr->state == BBR_STARTUP)
        return STARTUP_GAIN;
    if (bbr->state == BBR_DRAIN)
        return 1 / STARTUP_GAIN;
    if (bbr->state == BBR_PROBE_ROUND_TRIP || bbr->phase > PHASE_DOWN)
        return 1;
    return bbr->phase == PHASE_UP ? PROBE_GAIN : 2 - PROBE_GAIN;
}

void bbr_on_ack(struct bbr *bbr, const struct tcp_ack *ack, struct tcp_limits *limits)
{
    update_model(bbr, ack);
    update_state(bbr, ack);
    double rate = 0.99 * pacing_gain(bbr) * best_rate(bbr);
    if (bbr->state == BBR_STARTUP) {
        /* The first samples are far too low, so the start keeps up with its window. */
        limits->window =
            fmin(limits->window + 1, fmax(limits->window, STARTUP_GAIN * pipe_size(bbr)));
        limits->packets_per_second =
            fmax(rate, 1e9 * limits->window / (double)bbr->least_round_trip_ns);
        return;
    }
    limits->packets_per_second = rate;
    limits->window = LEAST_WINDOW + (bbr->state == BBR_PROBE_ROUND_TRIP ? 0 : 2 * pipe_size(bbr));
}
