/* The default congestion control. docs/congestion.md explains it.
 *
 * The window has two parts. One is the *path's length* in bytes, which is its rate times its round
 * trip without a queue. The other is the bytes that wait in the bottleneck's queue. The measured
 * delay decides how many of those the stream aims for, and loss sets a limit on them
 * (queue_allowance.h). Both are worked out once in each round (path_model.h). */
#include "protocol/congestion_strategy.h"
#include "protocol/queue_allowance.h"

#include <math.h>

/* The default window of a stock receiver. Every stream starts with it. */
#define STOCK_WINDOW (128.0 * KIB)
/* Delay alone never takes the window below this, since delay also comes from a busy CPU. A stock
 * receiver reports after each quarter of its window, so this is what it always has in flight. */
#define LEAST_WINDOW (STOCK_WINDOW * 3 / 4)
#define LEAST_DATAGRAMS 4.0

/* The queue that a stream aims for lasts QUEUE_LEAST_S + QUEUE_SCALE / sqrt(bytes a second): 4 ms
 * at 100 Mbit/s, and 2 ms at 1 Gbit/s. Of two streams in one queue the slower therefore aims
 * higher, and gains until the two are equal. */
#define QUEUE_LEAST_S 0.001
#define QUEUE_SCALE 10.0

/* Until the path first shows a queue, the window doubles in each round. When a queue has gone
 * again, the window grows by one more step for each round in which none comes back. */
#define FIRST_GAIN 2.0
#define GAIN_STEP 0.04

/* A sender is paced at this many times the rate that its window allows, so that pacing only smooths
 * its bursts, and the window stays what limits its rate. */
#define PACE_GAIN 1.25

/* If the queue stays too long for this many rounds, other traffic is taken to be filling it. The
 * stream then *competes*: it stops giving way to delay, and heeds only loss. */
#define ROUNDS_BEFORE_COMPETING 4

/* A stream that starts to compete puts this share of its path's length into the queue. */
#define COMPETING_START 0.55
/* A competing stream aims to queue at most this many times its path's length. */
#define COMPETING_MOST 1.5

/* Streams *drain* the queue this often, by shrinking their windows for a moment, to measure the
 * round trip without it. They do so at the same instants of the host's clock, since one stream's
 * queue would hide the path from the others. */
#define DRAIN_PERIOD_NS (PATH_BASE_PERIOD_NS / 2)
#define SHORT_DRAINS 4
#define SHORT_DRAIN_PERIOD_NS (DRAIN_PERIOD_NS / SHORT_DRAINS)
#define SHORT_PATH_NS (15 * MILLISECOND_NS)
#define DRAIN_GAIN 0.85
#define DRAIN_DATAGRAMS 2.0

/* A stream has calmed down once it has not been busy for this long. */
#define CALM_NS (150 * MILLISECOND_NS)

/* A busy stream gets a status message for about this much time's worth of data. */
#define REPORT_PERIOD_S 0.001
#define LEAST_RTT_INTERVAL_NS MILLISECOND_NS
#define CALM_RTT_INTERVAL_NS (100 * MILLISECOND_NS)
/* On a shorter path, threads wake too coarsely to space datagrams out within a round trip. */
#define LEAST_PACED_RTT_NS MILLISECOND_NS

struct adaptive {
    struct path_model path;
    struct queue_allowance allowance;
    double window, target; /* The window falls to its target at once, and rises to it gradually. */
    int64_t received_length; /* As of the last status message. */
    int64_t measured_length; /* The received length when the round trip was last measured. */
    bool is_busy;       /* The last round used so much of the window that it may be the limit. */
    int64_t calm_ns;    /* For how long it has not been busy. */
    int32_t busy_count; /* Of the streams from its sender's host, as of the last status message. */
    bool has_seen_queue;
    bool is_competing;
    int32_t empty_rounds, long_queue_rounds; /* How many in a row showed no queue, or a long one. */
    double best_path_length; /* The greatest recent path length. Competing is scaled by it. */

    int64_t drain_number;   /* Which DRAIN_PERIOD_NS of the clock was last looked at. */
    int64_t drain_end_ns;   /* When the present drain ends, or 0 if there is none. */
    int64_t drained_rtt_ns; /* The least round trip in this drain. */
    int64_t refilled_ns;    /* When the queue will have filled again after the last drain. */
    bool has_queue_stayed;  /* The last drain did not empty the queue. */
    double drain_window;
};

static double seconds(int64_t duration_ns)
{
    return (double)duration_ns / SECOND_NS;
}

/* The busy streams from one host together take only what one stream would. This returns the
 * fraction of that which falls to each. */
static double share_of(const struct skua_congestion_sample *sample)
{
    return 1.0 / max_i32(sample->busy_stream_count, 1);
}

static double aimed_queue_s(double rate, double share)
{
    return QUEUE_LEAST_S + QUEUE_SCALE / sqrt(fmax(rate / share, 1));
}

/* What the stream would like to have in the queue, in bytes. */
static double wanted_queue_length(const struct adaptive *adaptive, double rate, double share)
{
    const struct path_model *path = &adaptive->path;
    double base_s = seconds(path_model_base_rtt_ns(path));
    double queue_s = seconds(path->last.rtt_ns) - base_s;
    double aimed_s = aimed_queue_s(rate, share);
    double length = rate * aimed_s;
    if (adaptive->is_competing) {
        length = fmax(length, COMPETING_MOST * adaptive->best_path_length);
    } else if (queue_s < aimed_s / 2) {
        double gain = fmin(1 + GAIN_STEP * adaptive->empty_rounds, FIRST_GAIN);
        if (!adaptive->has_seen_queue)
            gain = FIRST_GAIN;
        length = fmax(gain * rate * (base_s + aimed_s), adaptive->target) - rate * base_s;
    }
    return fmax(length, LEAST_WINDOW * share - rate * base_s);
}

/* The bytes beyond the path's length may end up waiting in the receiver's socket buffer, so they
 * must fit there. They may also wait in a stock sender's buffer. That holds one stock window, and
 * once it is full the sender repeats datagrams without end. */
static double most_queue_length(const struct skua_congestion_params *params, double path_length)
{
    double most = params->buffer_length;
    return params->is_sender_stock ? fmin(most, fmax(LEAST_WINDOW, STOCK_WINDOW - path_length))
                                   : most;
}

static void judge_queue(struct adaptive *adaptive, double rate, double share)
{
    const struct path_model *path = &adaptive->path;
    double base_s = seconds(path_model_base_rtt_ns(path));
    double queue_s = seconds(path->last.rtt_ns) - base_s;
    double aimed_s = aimed_queue_s(rate, share);
    adaptive->has_seen_queue |= queue_s >= aimed_s / 2;
    adaptive->empty_rounds = queue_s < aimed_s / 2 ? min_i32(adaptive->empty_rounds + 1, 1000) : 0;
    /* A queue is too long if it is twice the aim. With the window at its least, a shorter one is
     * too, if draining did not remove it. No queue counts as too long on a path that is shorter
     * than the least window. There the stream's own window may be the cause of the queue, and
     * already gives it a fair share. */
    bool is_at_least = fabs(adaptive->target - LEAST_WINDOW * share) < LEAST_WINDOW * share / 20;
    double too_long_s = is_at_least && adaptive->has_queue_stayed ? aimed_s : 2 * aimed_s;
    bool is_long = queue_s > too_long_s && adaptive->best_path_length > 0.85 * LEAST_WINDOW * share;
    adaptive->long_queue_rounds = is_long ? min_i32(adaptive->long_queue_rounds + 1, 1000) : 0;
    if (adaptive->is_competing || adaptive->long_queue_rounds < ROUNDS_BEFORE_COMPETING)
        return;
    adaptive->is_competing = true;
    adaptive->allowance.is_limited = true;
    adaptive->allowance.length =
        fmax(adaptive->best_path_length * COMPETING_START, LEAST_WINDOW * share);
}

/* What held a busy stream back need not hold any longer once it has calmed down. Its next burst
 * must not start worse off than on a stock receiver. */
static void forget_limits(struct adaptive *adaptive, const struct skua_congestion_params *params)
{
    adaptive->target = fmax(adaptive->target, fmin(STOCK_WINDOW, params->max_window_length));
    adaptive->window = adaptive->target;
    adaptive->allowance.is_limited = adaptive->is_competing = false;
    adaptive->long_queue_rounds = 0;
}

static void on_round(struct adaptive *adaptive, const struct skua_congestion_params *params,
                     const struct skua_congestion_sample *sample)
{
    const struct path_round *round = &adaptive->path.last;
    double share = share_of(sample);
    double base_s = seconds(path_model_base_rtt_ns(&adaptive->path));
    /* A rate that this window could not keep up is out of date, or came from a burst. */
    double rate = fmin(path_model_rate(&adaptive->path), adaptive->target / seconds(round->rtt_ns));
    /* What the path loses at random takes up room in the window too. */
    double path_length = rate * base_s * (1 + adaptive->allowance.background_loss);
    double round_s = fmax(seconds(round->rtt_ns), QUEUE_LEAST_S);
    adaptive->is_busy = round->rate * round_s > adaptive->window / 4 ||
                        (double)round->lost_length > adaptive->window / 8;
    adaptive->calm_ns = adaptive->is_busy ? 0 : adaptive->calm_ns + round->duration_ns;
    if (adaptive->calm_ns > max_i64(CALM_NS, 4 * round->rtt_ns))
        forget_limits(adaptive, params);
    /* A round that overlaps a drain shows the drain, and not what the window does. */
    if (!adaptive->is_busy || sample->now_ns - round->duration_ns < adaptive->refilled_ns)
        return;

    adaptive->best_path_length = fmax(adaptive->best_path_length * 0.998, path_length);
    judge_queue(adaptive, rate, share);
    queue_allowance_on_round(&adaptive->allowance, round,
                             &(struct queue_use){.path_length = path_length,
                                                 .window_length = adaptive->window,
                                                 .mtu_length = params->mtu_length,
                                                 .share = share,
                                                 .is_queue_empty = adaptive->empty_rounds > 0,
                                                 .is_competing = adaptive->is_competing});
    double queue_length =
        fmin(wanted_queue_length(adaptive, rate, share), most_queue_length(params, path_length));
    double allowed_length = queue_allowance_limit(&adaptive->allowance, queue_length);
    /* An empty queue is no reason to grow faster if it is the allowance that keeps it empty. */
    if (allowed_length < queue_length)
        adaptive->empty_rounds = min_i32(adaptive->empty_rounds, 2);
    double target = path_length + allowed_length;
    adaptive->target =
        fmin(fmax(target, LEAST_DATAGRAMS * params->mtu_length), params->max_window_length);
}

/* A stream that starts behind other streams' queue takes it for part of the path, and so gets more
 * than its share. On a short path that overflows, a drain is cheap: it is made deep, and frequent.
 */
static bool is_short_and_crowded(const struct adaptive *adaptive)
{
    int64_t base_ns = path_model_base_rtt_ns(&adaptive->path);
    return adaptive->allowance.is_limited && base_ns < SHORT_PATH_NS &&
           path_model_rate(&adaptive->path) * seconds(base_ns) < STOCK_WINDOW;
}

static void start_drain(struct adaptive *adaptive, const struct skua_congestion_params *params,
                        int64_t now_ns)
{
    const struct path_model *path = &adaptive->path;
    double rate = fmin(path_model_rate(path), adaptive->target / seconds(path->last.rtt_ns));
    double gain = is_short_and_crowded(adaptive) ? 0 : DRAIN_GAIN;
    adaptive->drain_window = fmax(gain * rate * seconds(path_model_base_rtt_ns(path)),
                                  DRAIN_DATAGRAMS * params->mtu_length);
    /* The smaller window takes one round trip to have its effect, and another to be measured. */
    adaptive->drain_end_ns = now_ns + 2 * max_i64(path->last.rtt_ns, LEAST_RTT_INTERVAL_NS);
    adaptive->refilled_ns = adaptive->drain_end_ns + path->last.rtt_ns;
    adaptive->drained_rtt_ns = NEVER_NS;
}

static void end_drain(struct adaptive *adaptive, double share)
{
    const struct path_model *path = &adaptive->path;
    double queue_s = seconds(adaptive->drained_rtt_ns - path_model_base_rtt_ns(path));
    adaptive->drain_end_ns = 0;
    /* If the queue has gone with this stream's bytes, nobody is left to compete with. */
    adaptive->has_queue_stayed = queue_s >= aimed_queue_s(path_model_rate(path), share) / 2;
    if (adaptive->is_competing && !adaptive->has_queue_stayed) {
        adaptive->is_competing = false;
        adaptive->long_queue_rounds = 0;
    }
}

static void drain_if_due(struct adaptive *adaptive, const struct skua_congestion_params *params,
                         const struct skua_congestion_sample *sample)
{
    int64_t number = sample->now_ns / SHORT_DRAIN_PERIOD_NS;
    bool is_due = number / SHORT_DRAINS != adaptive->drain_number / SHORT_DRAINS ||
                  (number != adaptive->drain_number && is_short_and_crowded(adaptive));
    if (adaptive->drain_end_ns != 0 && sample->now_ns >= adaptive->drain_end_ns)
        end_drain(adaptive, share_of(sample));
    else if (is_due && adaptive->is_busy && adaptive->has_seen_queue)
        start_drain(adaptive, params, sample->now_ns);
    adaptive->drain_number = number;
}

static void decide(const struct adaptive *adaptive, const struct skua_congestion_params *params,
                   struct skua_congestion_decision *decision)
{
    const struct path_model *path = &adaptive->path;
    decision->window_length = (int32_t)adaptive->window;
    decision->counts_arrivals = true;
    decision->is_busy = adaptive->is_busy;
    /* A sender sends each new part of its window at once. Small parts therefore keep its bursts
     * short, whatever kind of sender it is. */
    double report = fmax(path_model_rate(path) * REPORT_PERIOD_S, 2.0 * params->mtu_length);
    decision->report_length =
        (int32_t)(adaptive->is_busy ? fmin(report, adaptive->window) : adaptive->window / 8);

    int64_t base_rtt_ns = path_model_base_rtt_ns(path);
    int64_t rtt_ns = adaptive->is_competing ? path->last.rtt_ns : base_rtt_ns;
    double gain = adaptive->has_seen_queue ? PACE_GAIN : PACE_GAIN * FIRST_GAIN;
    decision->pace_bytes_per_second =
        base_rtt_ns < LEAST_PACED_RTT_NS ? 0 : (int64_t)(gain * adaptive->target / seconds(rtt_ns));
}

static void on_start(void *state, const struct skua_congestion_params *params,
                     const struct skua_congestion_sample *sample,
                     struct skua_congestion_decision *decision)
{
    struct adaptive *adaptive = state;
    path_model_start(&adaptive->path, sample);
    adaptive->window = adaptive->target = fmin(STOCK_WINDOW, params->max_window_length);
    adaptive->received_length = sample->received_length;
    decide(adaptive, params, decision);
}

static void on_status_message(void *state, const struct skua_congestion_params *params,
                              const struct skua_congestion_sample *sample,
                              struct skua_congestion_decision *decision)
{
    struct adaptive *adaptive = state;
    adaptive->busy_count = sample->busy_stream_count;
    if (path_model_end_round(&adaptive->path, sample))
        on_round(adaptive, params, sample);
    drain_if_due(adaptive, params, sample);

    /* The window rises by no more than has arrived, so the sender never bursts at more than twice
     * the path's rate. */
    double arrived = (double)(sample->received_length - adaptive->received_length);
    double goal = adaptive->drain_end_ns != 0 ? fmin(adaptive->drain_window, adaptive->target)
                                              : adaptive->target;
    adaptive->window = fmin(adaptive->window + arrived, goal);
    adaptive->received_length = sample->received_length;
    decide(adaptive, params, decision);
}

static void on_round_trip(void *state, const struct skua_congestion_params *params,
                          const struct skua_congestion_sample *sample,
                          struct skua_congestion_decision *decision)
{
    (void)params;
    (void)decision;
    struct adaptive *adaptive = state;
    /* What was concluded from a least round trip that has proved much too long was wrong too. */
    int64_t base_ns = path_model_base_rtt_ns(&adaptive->path);
    if (sample->latest_rtt_ns < base_ns * 2 / 3 &&
        base_ns - sample->latest_rtt_ns > MILLISECOND_NS) {
        adaptive->best_path_length *= (double)sample->latest_rtt_ns / (double)base_ns;
        adaptive->allowance.background_loss = 0;
    }
    path_model_on_round_trip(&adaptive->path, sample->latest_rtt_ns, sample->now_ns);
    adaptive->measured_length = sample->received_length;
    adaptive->drained_rtt_ns = min_i64(adaptive->drained_rtt_ns, sample->latest_rtt_ns);
}

/* A busy stream measures the round trip about four times in each one, though all those from one
 * host together no more than once a millisecond. Any other measures it at most once for each window
 * of data: it may seem not to be busy only because a queue has grown, and a new measurement would
 * show that. An idle stream does not measure at all. */
static int64_t rtt_interval_ns(const void *state, const struct skua_congestion_params *params,
                               int64_t latest_rtt_ns)
{
    (void)params;
    (void)latest_rtt_ns;
    const struct adaptive *adaptive = state;
    if (adaptive->is_busy)
        return max_i64(path_model_base_rtt_ns(&adaptive->path) / 4,
                       LEAST_RTT_INTERVAL_NS * max_i32(adaptive->busy_count, 1));
    bool is_due =
        (double)(adaptive->received_length - adaptive->measured_length) > adaptive->window;
    return is_due ? CALM_RTT_INTERVAL_NS : NEVER_NS;
}

const struct skua_congestion_control adaptive_congestion_strategy = {
    .header = SKUA_STRATEGY_HEADER(struct skua_congestion_control, SKUA_STRATEGY_CONGESTION_CONTROL,
                                   "adaptive"),
    .state_length = sizeof(struct adaptive),
    .on_start = on_start,
    .on_status_message = on_status_message,
    .on_round_trip = on_round_trip,
    .rtt_interval_ns = rtt_interval_ns,
};
