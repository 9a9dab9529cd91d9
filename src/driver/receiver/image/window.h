/* window.h: follows an image's slowest reader, and decides how far the sender may send. It sends
 * nothing itself. The window's length is congestion control's decision.
 *
 * Threads:   receiver only. The readers' positions are written by clients, and are not trusted.
 * Ownership: embedded in its image; borrows the link and the readers' counters.
 * Restart:   the window is not settled, and grants nothing, until every reader has been added. */
#pragma once

#include "base/array.h"
#include "config/config.h"
#include "driver/links.h"
#include "protocol/congestion.h"
#include "protocol/gaps.h"
#include "protocol/rtt.h"

struct window {
    const struct image_link *link;
    bool is_settled;           /* The readers' positions have been read at least once. */
    bool is_report_due;        /* A status message is to be sent at the image's next timer. */
    int64_t consumed_position; /* No reader, present or future, is behind this. */
    int64_t reported_position; /* The consumed position in the last status message. */
    int64_t granted_position;  /* The window's far edge in the last status message. */
    int64_t wanted_position;   /* Where that edge would have been with enough storage. */
    struct congestion congestion;
    ARRAY(_Atomic int64_t *) readers;
    int64_t joins_taken; /* Counts the readers ever added; see joins_begun in driver/links.h. */

    /* A sender that stays at the previous edge has probably missed the last status message, which
     * is then repeated a few times. */
    int64_t previous_granted_position;
    int64_t repeat_ns; /* Meaningful while repeats are left. */
    int32_t repeats_left;
};

/* What the window, and congestion control through it, is told about the stream. */
struct window_input {
    int64_t now_ns;
    int64_t gate_position;
    const struct gaps *gaps;
    const struct rtt *rtt;
    int64_t received_length, lost_length;
    int32_t busy_stream_count;
};

void window_init(struct window *window, const struct config *config, const struct image_link *link,
                 struct window_input input);
void window_free(struct window *window);

void window_add_reader(struct window *window, _Atomic int64_t *position);
void window_remove_reader(struct window *window, const _Atomic int64_t *position);

/* Reads the readers' positions, and moves consumed_position up to the slowest. */
void window_refresh(struct window *window, int64_t gate_position);

/* Nothing beyond this position may be stored. */
static inline int64_t window_bound(const struct window *window)
{
    return window->consumed_position + window->link->log.term_length / 2;
}

/* Returns true if readers that consumed up to the gate would earn the sender a status message. */
bool window_may_earn_report(const struct window *window, int64_t gate_position);

/* Returns true if the readers have now consumed enough to earn a status message. */
bool window_poll_readers(struct window *window, int64_t gate_position);

/* Returns true if what has arrived since the last status message has earned the sender another. */
bool window_arrivals_earn_report(const struct window *window, struct window_input input);

void window_on_round_trip(struct window *window, struct window_input input);

/* Sets the two positions for a new status message. Returns true if the window has moved on, in
 * which case window_poll_repeat is due at repeat_ns. */
bool window_grant(struct window *window, struct window_input input);

/* Returns true if the last status message should be sent again now. */
bool window_poll_repeat(struct window *window, struct window_input input);

/* Returns true if congestion control has changed the window's length because of a new loss. */
bool window_on_loss(struct window *window, struct window_input input);

/* Returns true if the last grant was cut short for lack of storage. */
bool window_was_cut_short(const struct window *window);
