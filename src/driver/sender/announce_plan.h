/* announce_plan.h: decides when a publication sends SETUP frames and heartbeats. It sends nothing.
 *
 * Beside the regular heartbeat, which comes with the endpoint's tick, there is an *early heartbeat*
 * shortly after data stops. Without it, a receiver would not learn for 100 ms that the end of a
 * burst was lost. A stock receiver notices a stream only by its whole frames and heartbeats, so the
 * early heartbeat also goes out between a group's slices.
 *
 * Threads:   sender only.
 * Ownership: embedded in its publication.
 * Restart:   soft state. */
#pragma once

#include "base/bits.h"

/* Regular heartbeats, repeats of SETUP frames and time-outs all happen on an endpoint's tick. */
#define SEND_TICK_NS (100 * MILLISECOND_NS)

/* The time of something that has never happened. It can be subtracted without an overflow. */
#define LONG_AGO_NS (INT64_MIN / 2)

struct announce_plan {
    bool is_answered; /* Some receiver has answered a SETUP. Heartbeats begin only then. */
    bool is_setup_requested;
    int64_t setup_sent_ns;
    int64_t setup_due_ns; /* When a SETUP is due ahead of the tick, or NEVER_NS. */

    int64_t data_sent_ns;
    int64_t early_due_ns;    /* When the early heartbeat is due, or NEVER_NS. */
    int64_t early_latest_ns; /* More data does not put it off beyond this, or NEVER_NS. */
    int64_t early_delay_ns;  /* The delay with which that heartbeat was planned. */

    unsigned end_flags; /* What heartbeats say about the end of the stream. */
    /* Heartbeats leave `end_flags` out until then. It is NEVER_NS if nothing is held back. */
    int64_t end_held_until_ns;
};

/* The first SETUP is due at once. */
struct announce_plan announce_plan_new(int64_t now_ns);

/* When the next SETUP or heartbeat that does not wait for the tick is due, or NEVER_NS. */
static inline int64_t announce_plan_due_ns(const struct announce_plan *plan)
{
    return min_i64(min_i64(plan->setup_due_ns, plan->early_due_ns), plan->end_held_until_ns);
}

/* ---- SETUP frames ---- */

static inline void announce_plan_on_answer(struct announce_plan *plan)
{
    plan->is_answered = true;
}

static inline bool announce_plan_wants_setup(const struct announce_plan *plan)
{
    return !plan->is_answered || plan->is_setup_requested;
}

void announce_plan_on_setup_request(struct announce_plan *plan, int64_t now_ns);

/* Returns true, once, when the time for a SETUP ahead of the tick has come. */
bool announce_plan_take_setup(struct announce_plan *plan, int64_t now_ns);

/* Whether the last SETUP is long enough ago for the tick to repeat it. `unanswered_count` is how
 * many publications of the endpoint have had no answer. */
bool announce_plan_may_repeat_setup(const struct announce_plan *plan, size_t unanswered_count,
                                    int64_t now_ns);

/* A request stays open, so that the SETUP is repeated, until the publication has a receiver. */
void announce_plan_on_setup_sent(struct announce_plan *plan, bool has_receiver, int64_t now_ns);

/* ---- Heartbeats ---- */

/* Whether the publication has sent no data for so long that a heartbeat must take its place. */
static inline bool announce_plan_is_idle(const struct announce_plan *plan, int64_t now_ns)
{
    return now_ns - plan->data_sent_ns >= SEND_TICK_NS / 2;
}

/* Call before announce_plan_on_data_sent if that data included slices for a group. */
void announce_plan_on_group_slices(struct announce_plan *plan, int64_t now_ns);

/* Plans the early heartbeat. `round_trip_ns` is 0 or less if it is not known. */
void announce_plan_on_data_sent(struct announce_plan *plan, int32_t datagram_count,
                                int64_t round_trip_ns, int64_t now_ns);

/* Makes the early heartbeat due now. */
void announce_plan_hurry_heartbeat(struct announce_plan *plan, int64_t now_ns);

/* Has heartbeats carry `flags` from `due_ns` on, and makes one due then. */
void announce_plan_end(struct announce_plan *plan, unsigned flags, int64_t due_ns);

/* Stops holding the end flags back, if they are held, and makes a heartbeat with them due now. */
void announce_plan_release_end(struct announce_plan *plan, int64_t now_ns);

static inline unsigned announce_plan_heartbeat_flags(const struct announce_plan *plan)
{
    return plan->end_held_until_ns == NEVER_NS ? plan->end_flags : 0;
}

/* Returns true if an early heartbeat is to be sent now. After a recent NAK, it plans another. */
bool announce_plan_take_heartbeat(struct announce_plan *plan, int64_t nak_heard_ns, int64_t now_ns);
