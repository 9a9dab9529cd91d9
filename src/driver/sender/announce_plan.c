#include "driver/sender/announce_plan.h"

/* A request is answered at once, but many receivers that join together share one answer. */
#define SETUP_SPACING_NS (10 * MILLISECOND_NS)

/* An endpoint repeats at most one unanswered SETUP in this time, on average, so that thousands of
 * publications that nobody hears do not take up the sender. */
#define SETUP_REPEAT_COST_NS (200 * MICROSECOND_NS)

#define EARLY_DELAY_MIN_NS (200 * MICROSECOND_NS)
#define EARLY_DELAY_MAX_NS (SEND_TICK_NS / 2)
#define EARLY_DELAY_WITHOUT_ROUND_TRIP_NS MILLISECOND_NS
#define EARLY_BACK_OFF 4

/* A stock receiver that joins a group which gets slices waits no longer than this to notice it. */
#define EARLY_DELAY_AMID_SLICES_NS MILLISECOND_NS

/* For this long after a NAK, the path is expected to lose early heartbeats as well as data. */
#define LOSS_MEMORY_NS (10 * SECOND_NS)

struct announce_plan announce_plan_new(int64_t now_ns)
{
    return (struct announce_plan){.setup_sent_ns = LONG_AGO_NS,
                                  .setup_due_ns = now_ns,
                                  .data_sent_ns = LONG_AGO_NS,
                                  .early_due_ns = NEVER_NS,
                                  .early_latest_ns = NEVER_NS,
                                  .end_held_until_ns = NEVER_NS};
}

void announce_plan_on_setup_request(struct announce_plan *plan, int64_t now_ns)
{
    plan->is_setup_requested = true;
    plan->setup_due_ns = max_i64(plan->setup_sent_ns + SETUP_SPACING_NS, now_ns);
}

bool announce_plan_take_setup(struct announce_plan *plan, int64_t now_ns)
{
    if (now_ns < plan->setup_due_ns)
        return false;
    plan->setup_due_ns = NEVER_NS;
    return true;
}

bool announce_plan_may_repeat_setup(const struct announce_plan *plan, size_t unanswered_count,
                                    int64_t now_ns)
{
    int64_t crowd_ns = plan->is_answered ? 0 : (int64_t)unanswered_count * SETUP_REPEAT_COST_NS;
    return now_ns - plan->setup_sent_ns >= max_i64(SETUP_SPACING_NS, crowd_ns);
}

void announce_plan_on_setup_sent(struct announce_plan *plan, bool has_receiver, int64_t now_ns)
{
    plan->setup_sent_ns = now_ns;
    if (has_receiver)
        plan->is_setup_requested = false;
}

static void plan_early_heartbeat(struct announce_plan *plan, int64_t delay_ns, int64_t now_ns)
{
    plan->early_delay_ns = delay_ns;
    plan->early_due_ns = min_i64(now_ns + delay_ns, plan->early_latest_ns);
}

void announce_plan_on_group_slices(struct announce_plan *plan, int64_t now_ns)
{
    plan->early_latest_ns = min_i64(plan->early_latest_ns, now_ns + EARLY_DELAY_AMID_SLICES_NS);
}

void announce_plan_on_data_sent(struct announce_plan *plan, int32_t datagram_count,
                                int64_t round_trip_ns, int64_t now_ns)
{
    plan->data_sent_ns = now_ns;
    /* A lone datagram may be a request, and the next request then follows the reply. Waiting for
     * two round trips keeps the early heartbeat out of such an exchange. */
    int64_t delay_ns = EARLY_DELAY_MIN_NS;
    if (datagram_count == 1)
        delay_ns = round_trip_ns > 0 ? 2 * round_trip_ns : EARLY_DELAY_WITHOUT_ROUND_TRIP_NS;
    plan_early_heartbeat(plan, clamp_i64(delay_ns, EARLY_DELAY_MIN_NS, EARLY_DELAY_MAX_NS), now_ns);
}

void announce_plan_hurry_heartbeat(struct announce_plan *plan, int64_t now_ns)
{
    plan_early_heartbeat(plan, 0, now_ns);
}

void announce_plan_end(struct announce_plan *plan, unsigned flags, int64_t due_ns)
{
    plan->end_flags |= flags;
    plan->end_held_until_ns = due_ns;
}

void announce_plan_release_end(struct announce_plan *plan, int64_t now_ns)
{
    if (plan->end_held_until_ns == NEVER_NS)
        return;
    plan->end_held_until_ns = NEVER_NS;
    announce_plan_hurry_heartbeat(plan, now_ns);
}

bool announce_plan_take_heartbeat(struct announce_plan *plan, int64_t nak_heard_ns, int64_t now_ns)
{
    if (now_ns >= plan->end_held_until_ns)
        announce_plan_release_end(plan, now_ns);
    if (now_ns < plan->early_due_ns)
        return false;
    plan->early_due_ns = plan->early_latest_ns = NEVER_NS;
    if (!plan->is_answered)
        return false;

    int64_t delay_ns = max_i64(plan->early_delay_ns, EARLY_DELAY_MIN_NS) * EARLY_BACK_OFF;
    if (now_ns - nak_heard_ns < LOSS_MEMORY_NS && delay_ns <= EARLY_DELAY_MAX_NS)
        plan_early_heartbeat(plan, delay_ns, now_ns);
    return true;
}
