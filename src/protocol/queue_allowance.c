#include "protocol/queue_allowance.h"

#include <math.h>

#define CUT 0.6
/* CUBIC's cut of its whole window. A stream that competes with TCP gives way as TCP does. */
#define COMPETING_CUT 0.7
/* Loss beyond this share is always taken for congestion. */
#define MOST_BACKGROUND_LOSS 0.1
/* Loss beyond this, as a share of what arrived, keeps the allowance at its least. */
#define HEAVY_LOSS 0.2
/* A competing stream gives way at most once in this many rounds, unless heavy loss persists. */
#define COMPETING_CUT_ROUNDS 50
#define COMPETING_HEAVY_LOSS 0.4
#define COMPETING_HEAVY_ROUNDS 4
/* The background loss is set this much above what was measured, which is only a sample of it. */
#define BACKGROUND_MARGIN 1.25
/* The background loss is measured again over this many datagrams. */
#define BACKGROUND_DATAGRAMS 2000
/* After this many calm rounds the allowance grows twice as fast, and then ever faster. */
#define PATIENT_ROUNDS 8.0
#define TESTING_ROUNDS 2

static double least_length(const struct queue_use *use)
{
    return 4 * use->mtu_length + use->path_length / 32;
}

/* The number of datagrams lost at random has a standard deviation of its square root, and is rarely
 * more than three of those above its mean. */
static bool exceeds_background(const struct queue_allowance *allowance,
                               const struct path_round *round, double mtu_length)
{
    double expected = allowance->background_loss * (double)round->received_length / mtu_length;
    return (double)round->lost_length / mtu_length > expected + 3 * sqrt(expected);
}

/* The background loss falls with the loss that is seen, but never rises with it. Otherwise it would
 * creep up with the loss that the stream causes itself. */
static void lower_background(struct queue_allowance *allowance, const struct path_round *round,
                             double mtu_length)
{
    allowance->sent_length += (double)round->received_length;
    allowance->lost_length += (double)round->lost_length;
    if (allowance->sent_length < BACKGROUND_DATAGRAMS * mtu_length)
        return;
    double seen = BACKGROUND_MARGIN * allowance->lost_length / allowance->sent_length;
    if (seen < allowance->background_loss)
        allowance->background_loss = (allowance->background_loss + seen) / 2;
    allowance->sent_length = allowance->lost_length = 0;
}

static double loss_of(const struct path_round *round)
{
    return (double)round->lost_length / fmax((double)round->received_length, 1);
}

static void cut(struct queue_allowance *allowance, const struct queue_use *use, double factor)
{
    double queued = queue_allowance_limit(allowance, use->window_length - use->path_length);
    allowance->is_limited = true;
    allowance->length = fmax(queued * factor, least_length(use));
    allowance->is_least = queued * factor <= least_length(use);
    allowance->calm_rounds = allowance->heavy_rounds = 0;
    allowance->deaf_rounds = 1;
}

static void grow(struct queue_allowance *allowance, const struct queue_use *use, double steps)
{
    allowance->length += steps * use->mtu_length * use->share;
    /* Loss counts as background loss if it goes on while the allowance is at its least. Light loss
     * misses some rounds, so the allowance still counts as least for a few rounds without any. */
    allowance->is_least &= allowance->calm_rounds < TESTING_ROUNDS;
    allowance->calm_rounds = min_i32(allowance->calm_rounds + 1, 1000);
}

static void on_round_alone(struct queue_allowance *allowance, const struct path_round *round,
                           const struct queue_use *use)
{
    if (!exceeds_background(allowance, round, use->mtu_length)) {
        /* Equal steps make streams that share a queue converge on equal shares. The steps then
         * grow, so that a long and fast path is soon regained. */
        double patience = allowance->calm_rounds / PATIENT_ROUNDS;
        if (allowance->is_limited)
            grow(allowance, use, 1 + patience * patience);
        allowance->is_limited &= allowance->length < 2 * use->window_length;
    } else if (allowance->is_limited && allowance->is_least && use->is_queue_empty) {
        /* With a queue, the loss would more likely be the doing of other streams. */
        double learned = fmin(BACKGROUND_MARGIN * loss_of(round), MOST_BACKGROUND_LOSS);
        allowance->background_loss = fmax(allowance->background_loss, learned);
        allowance->is_limited = loss_of(round) > HEAVY_LOSS;
    } else {
        /* Loss without a queue is probably random. The allowance is then cut to its least at once,
         * which is the quickest way to find out. */
        cut(allowance, use, use->is_queue_empty && !allowance->is_limited ? 0 : CUT);
    }
}

/* A competing stream does as TCP does: it grows a little in each round, and is cut on loss. But the
 * cuts are kept rare, because TCP's BBR takes no notice of loss, and would win the whole path from
 * a stream that gave way every time. */
static void on_round_competing(struct queue_allowance *allowance, const struct path_round *round,
                               const struct queue_use *use)
{
    allowance->heavy_rounds =
        loss_of(round) > COMPETING_HEAVY_LOSS ? allowance->heavy_rounds + 1 : 0;
    bool may_cut = allowance->calm_rounds >= COMPETING_CUT_ROUNDS ||
                   allowance->heavy_rounds >= COMPETING_HEAVY_ROUNDS;
    if (may_cut && exceeds_background(allowance, round, use->mtu_length))
        cut(allowance, use, COMPETING_CUT);
    else
        grow(allowance, use, 1.5);
}

void queue_allowance_on_round(struct queue_allowance *allowance, const struct path_round *round,
                              const struct queue_use *use)
{
    lower_background(allowance, round, use->mtu_length);
    if (allowance->deaf_rounds > 0)
        allowance->deaf_rounds--;
    else if (use->is_competing)
        on_round_competing(allowance, round, use);
    else
        on_round_alone(allowance, round, use);
}
