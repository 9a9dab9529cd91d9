#include "protocol/parity_plan.h"

#include "base/bits.h"
#include "protocol/parity_solver.h"
#include "wire/parity.h"

#include <stdlib.h>

/* The bytes of parity, headers included, for each byte of data. About three times the loss leaves
 * room for losses that come close together, and for lost parities. */
#define LEAST_SHARE 0.081
#define SHARE_PER_LOSS 3.0
#define GREATEST_SHARE 0.4

/* No data waits longer than this for a parity. */
#define TIMER_NS (8 * MILLISECOND_NS)

/* From this loss on, the end of a burst gets one more parity from the timer. */
#define HEAVY_LOSS 0.02

#define WINDOW_ROWS 64

/* The last data of a term gets this many further parities, since no later window will cover it. */
#define CLOSING_PARITIES 2

/* After this much silence the earlier data has been repaired or lost, and leaves the window. */
#define IDLE_NS (200 * MILLISECOND_NS)

/* Parities with rows of different lengths cannot be combined, so the length is reconsidered only
 * once in this many datagrams. */
#define DATAGRAMS_PER_FIT 64

#define WANTED_NS (5 * SECOND_NS)
#define LOSS_MEMORY_NS (300 * MILLISECOND_NS)

struct parity_plan parity_plan_new(void)
{
    return (struct parity_plan){.wanted_until_ns = INT64_MIN,
                                .loss_until_ns = INT64_MIN,
                                .end_position = -1,
                                .timer_ns = NEVER_NS};
}

void parity_plan_on_status(struct parity_plan *plan, uint32_t loss_per_million, int64_t now_ns)
{
    double loss = loss_per_million / 1e6;
    plan->wanted_until_ns = now_ns + WANTED_NS;
    if (loss >= plan->loss || now_ns >= plan->loss_until_ns) {
        plan->loss = loss;
        plan->loss_until_ns = now_ns + LOSS_MEMORY_NS;
    }
}

/* A datagram that is longer than a row needs several parities, and a row that is longer than most
 * datagrams wastes bytes. So the row takes the longest datagram if most are nearly that long, and
 * otherwise one of the mean length. */
static void fit_rows(struct parity_plan *plan, const struct parity_data *data)
{
    plan->longest_lately = max_i32(plan->longest_lately, data->longest_datagram);
    plan->length_lately += data->end_position - data->start_position;
    plan->count_lately += data->datagram_count;
    if (plan->row_length > 0 && plan->count_lately < DATAGRAMS_PER_FIT)
        return;
    int32_t mean = (int32_t)(plan->length_lately / plan->count_lately);
    bool is_even = 4 * mean >= 3 * plan->longest_lately;
    int32_t wanted = is_even ? plan->longest_lately : (int32_t)align_down(mean, WIRE_ALIGNMENT);
    if (plan->row_length == 0 || is_even || 4 * abs(wanted - plan->row_length) > plan->row_length)
        plan->row_length = (int32_t)clamp_i64(wanted, WIRE_ALIGNMENT, WIRE_PARITY_ROW_MAX);
    plan->length_lately = plan->longest_lately = plan->count_lately = 0;
}

void parity_plan_before_data(struct parity_plan *plan, const struct parity_data *data)
{
    if (data->floor_position >= plan->end_position && plan->timer_count > 0)
        plan->credit += CLOSING_PARITIES;
}

void parity_plan_on_data(struct parity_plan *plan, const struct parity_data *data, int64_t now_ns)
{
    if (data->start_position != plan->end_position || now_ns - plan->data_ns >= IDLE_NS) {
        plan->floor_position = data->start_position;
        plan->length_lately = plan->row_length = plan->longest_lately = plan->count_lately = 0;
    }
    plan->floor_position = max_i64(plan->floor_position, data->floor_position);
    plan->end_position = data->end_position;
    plan->data_ns = now_ns;
    fit_rows(plan, data);

    double share = LEAST_SHARE + SHARE_PER_LOSS * plan->loss;
    share = share < GREATEST_SHARE ? share : GREATEST_SHARE;
    plan->credit += share * (double)(data->end_position - data->start_position) /
                    (plan->row_length + (int32_t)sizeof(struct wire_parity));
    int32_t rows = (data->longest_datagram + plan->row_length - 1) / plan->row_length;
    plan->timer_count = max_i32(plan->timer_count, rows + (plan->loss >= HEAVY_LOSS));
    plan->timer_ns = min_i64(plan->timer_ns, now_ns + TIMER_NS);
}

static int64_t window_start(const struct parity_plan *plan, int32_t longest_window)
{
    int64_t row_length = plan->row_length;
    int64_t wanted = min_i64(plan->end_position - WINDOW_ROWS * row_length, plan->covered_position);
    int64_t longest =
        min_i64(min_i32(longest_window, WIRE_PARITY_WINDOW_MAX), WIRE_PARITY_ROWS_MAX * row_length);
    return max_i64(max_i64(wanted, plan->end_position - longest), plan->floor_position);
}

int32_t parity_plan_take(struct parity_plan *plan, int32_t longest_window, int64_t now_ns,
                         struct parity_window *window)
{
    int32_t count = (int32_t)plan->credit;
    if (count == 0 && now_ns < plan->timer_ns)
        return 0;
    plan->credit = count > 0 ? plan->credit - count : 0;
    /* The timer sends all that the longest datagram needs, and keeps the last for its next turn. */
    if (count == 0)
        count = plan->timer_count - (plan->loss >= HEAVY_LOSS);
    /* A receiver could not combine more. */
    count = (int32_t)clamp_i64(count, 1, PARITY_EQUATIONS_MAX);
    plan->timer_count -= count;
    plan->timer_ns = plan->timer_count > 0 ? now_ns + TIMER_NS : NEVER_NS;

    *window = (struct parity_window){.start_position = window_start(plan, longest_window),
                                     .end_position = plan->end_position,
                                     .row_length = plan->row_length,
                                     .number = plan->number};
    plan->covered_position = plan->end_position;
    plan->number = (uint8_t)((plan->number + count) % WIRE_PARITY_NUMBERS);
    return window->start_position < window->end_position ? count : 0;
}
