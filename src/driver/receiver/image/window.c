#include "driver/receiver/image/window.h"

#include "shm/counters.h"

#define REPEATS 3

static void publish_length(const struct window *window)
{
    if (window->link->congestion_window)
        counter_set(window->link->congestion_window, window->congestion.decision.window_length);
}

static struct skua_congestion_sample sample_of(struct window_input input)
{
    return (struct skua_congestion_sample){.now_ns = input.now_ns,
                                           .rtt_ns = input.rtt->smoothed_ns,
                                           .received_position = input.gaps->high_position,
                                           .latest_rtt_ns = input.rtt->latest_ns,
                                           .received_length = input.received_length,
                                           .lost_length = input.lost_length,
                                           .busy_stream_count = input.busy_stream_count};
}

void window_init(struct window *window, const struct config *config, const struct image_link *link,
                 struct window_input input)
{
    *window = (struct window){.link = link, .is_report_due = true};
    struct skua_congestion_params params = {
        .settings = &config->congestion_settings,
        .max_window_length = link->greatest_window,
        .buffer_length = link->params.window,
        .is_sender_stock = link->params.wire_version == 0,
        .mtu_length = link->mtu,
    };
    congestion_init(&window->congestion,
                    congestion_strategy_numbered(&config->strategies, link->params.congestion),
                    &params, sample_of(input));
    publish_length(window);
}

void window_free(struct window *window)
{
    ARRAY_FREE(&window->readers);
    congestion_free(&window->congestion);
}

void window_add_reader(struct window *window, _Atomic int64_t *position)
{
    ARRAY_PUSH(&window->readers, position);
    window->joins_taken++;
}

void window_remove_reader(struct window *window, const _Atomic int64_t *position)
{
    ARRAY_EACH (_Atomic int64_t *, reader, &window->readers) {
        if (*reader == position) {
            ARRAY_SWAP_REMOVE(&window->readers, reader);
            break;
        }
    }
}

/* The result is never beyond the gate, whatever the clients have written. */
static int64_t slowest_position(const struct window *window, int64_t gate_position)
{
    int64_t slowest = gate_position;
    for (size_t i = 0; i < window->readers.count; i++)
        slowest = min_i64(slowest, counter_get(window->readers.items[i]));
    return align_down(slowest, FRAME_ALIGNMENT);
}

void window_refresh(struct window *window, int64_t gate_position)
{
    int64_t slowest = slowest_position(window, gate_position);
    if (window->is_settled && (slowest <= window->consumed_position || window->readers.count == 0))
        return;
    /* The window must not pass a reader that the conductor is just adding. This fence pairs with
     * the conductor's; see joins_begun in driver/links.h. */
    atomic_thread_fence(memory_order_seq_cst);
    if (atomic_load(&window->link->joins_begun) != window->joins_taken)
        return;

    if (!window->is_settled) {
        int64_t oldest = gate_position - 2 * (int64_t)window->link->log.term_length;
        slowest = max_i64(slowest, max_i64(oldest, 0));
        window->reported_position = slowest;
        window->is_settled = true;
    }
    window->consumed_position = slowest;
}

/* A strategy that sets `counts_arrivals` measures its window from what has arrived, and not from
 * what has been read. This is how much unread data may then pile up ahead of the slowest reader. */
static int64_t unread_length(const struct window *window)
{
    return max_i32(window->link->params.window, window->congestion.decision.window_length);
}

/* The edge that the path allows. What is missing will be sent again, and so is still on its way. */
static int64_t path_edge(const struct window *window, struct window_input input)
{
    return input.gaps->high_position - gaps_missing_length(input.gaps) +
           window->congestion.decision.window_length;
}

static int64_t wanted_edge(const struct window *window, struct window_input input)
{
    int64_t position = window->consumed_position;
    if (!window->congestion.decision.counts_arrivals)
        return position + window->congestion.decision.window_length;
    /* Readers cannot consume what lies beyond a gap, so those bytes do not count as unread. */
    int64_t held_up = input.gaps->high_position - input.gate_position;
    int64_t reach = min_i64(unread_length(window) + held_up, window->link->greatest_window);
    /* A sender may already have used an edge, so none is ever taken back. */
    return max_i64(min_i64(path_edge(window, input), position + reach), window->granted_position);
}

bool window_arrivals_earn_report(const struct window *window, struct window_input input)
{
    int64_t edge = min_i64(wanted_edge(window, input), image_link_storage_limit(window->link));
    return edge - window->granted_position >= max_i32(window->congestion.decision.report_length, 1);
}

void window_on_round_trip(struct window *window, struct window_input input)
{
    congestion_on_round_trip(&window->congestion, sample_of(input));
}

/* Readers that pass this position have earned the sender a status message. */
static int64_t report_position(const struct window *window)
{
    /* In a small window, even less unreported progress than congestion control allows can keep a
     * full datagram from fitting. */
    int64_t spare = window->granted_position - window->reported_position - window->link->mtu;
    const struct skua_congestion_decision *decision = &window->congestion.decision;
    /* Where arrivals earn status messages, the readers matter only once they hold the sender back.
     */
    int64_t step = decision->counts_arrivals ? unread_length(window) / 4 : decision->report_length;
    return window->reported_position + clamp_i64(spare, 0, step);
}

bool window_may_earn_report(const struct window *window, int64_t gate_position)
{
    return window->readers.count > 0 && gate_position > report_position(window);
}

bool window_poll_readers(struct window *window, int64_t gate_position)
{
    /* A plain look comes first, to spare most polls the fence in window_refresh. */
    if (slowest_position(window, gate_position) <= report_position(window))
        return false;
    window_refresh(window, gate_position);
    return window->consumed_position > report_position(window);
}

/* Each repeat waits twice as long as the one before. */
static void schedule_repeat(struct window *window, struct window_input input)
{
    window->repeat_ns =
        input.now_ns + (rtt_timeout_ns(input.rtt) << (REPEATS - window->repeats_left));
}

bool window_grant(struct window *window, struct window_input input)
{
    if (congestion_on_status_message(&window->congestion, sample_of(input)))
        publish_length(window);

    int64_t position = window->consumed_position;
    window->wanted_position = wanted_edge(window, input);
    int64_t granted =
        clamp_i64(image_link_storage_limit(window->link), position, window->wanted_position);
    bool has_moved =
        granted > window->granted_position &&
        (position > window->reported_position || window->congestion.decision.counts_arrivals);
    if (has_moved) {
        window->previous_granted_position = window->granted_position;
        window->repeats_left = REPEATS;
        schedule_repeat(window, input);
    }
    window->reported_position = position;
    window->granted_position = granted;
    window->is_report_due = false;
    return has_moved;
}

static bool sender_waits_at_previous_edge(const struct window *window, int64_t high_position)
{
    /* Padding may carry a sender past its edge. That needs no repeat, because the readers then have
     * more to consume, which earns a new status message. */
    int64_t room = window->previous_granted_position - high_position;
    return room >= 0 && room < window->link->mtu;
}

bool window_poll_repeat(struct window *window, struct window_input input)
{
    if (window->repeats_left == 0 || input.now_ns < window->repeat_ns)
        return false;
    if (!sender_waits_at_previous_edge(window, input.gaps->high_position)) {
        window->repeats_left = 0;
        return false;
    }
    if (--window->repeats_left > 0)
        schedule_repeat(window, input);
    return true;
}

bool window_on_loss(struct window *window, struct window_input input)
{
    if (!congestion_on_loss(&window->congestion, sample_of(input)))
        return false;
    publish_length(window);
    return true;
}

bool window_was_cut_short(const struct window *window)
{
    return window->granted_position < window->wanted_position;
}
