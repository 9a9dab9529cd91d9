#include "driver/sender/tick.h"

#include "driver/sender/announce.h"
#include "driver/sender/diagnosis.h"
#include "driver/sender/receivers.h"
#include "driver/sender/transmit.h"

/* A step serves as many publications as have room for their heartbeats in one train. The steps are
 * spread over the round, since a thousand heartbeats at once would overflow a receive buffer of the
 * default size. */
#define STEP_PUBLICATIONS BATCH_SEGMENTS

/* An agent that is late lets the round grow longer, instead of sending the missed steps' heartbeats
 * in a burst. Beyond this many times the usual length it catches up, or receivers would time out
 * the publications that are idle. */
#define LONGEST_STRETCH 8

/* A receiver sends five status messages in this time, unless it is set up otherwise. */
#define UNHEARD_NS SECOND_NS
/* Only this many of an endpoint's publications tell a receiver that it is unheard, since it may
 * only be overloaded, and answers each. */
#define MOST_UNHEARD 256

/* Steps fall on a grid that all endpoints share, so that an idle agent wakes once for them all. */
static void plan_next_step(struct sender_endpoint *endpoint)
{
    struct sender *sender = endpoint->sender;
    struct send_tick *tick = &endpoint->tick;
    int64_t count = (int64_t)endpoint->publications.count;
    int64_t steps = max_i64(1, (count + STEP_PUBLICATIONS - 1) / STEP_PUBLICATIONS);
    int64_t spacing_ns = SEND_TICK_NS / steps;
    int64_t last_ns = max_i64(tick->planned_ns, sender->now_ns - LONGEST_STRETCH * SEND_TICK_NS);
    tick->planned_ns = min_i64((sender->now_ns / spacing_ns + 1) * spacing_ns,
                               last_ns + LONGEST_STRETCH * spacing_ns);
    deadlines_set(&sender->endpoint_ticks, &tick->deadline, tick->planned_ns);
}

void tick_start(struct sender_endpoint *endpoint)
{
    endpoint->tick.planned_ns = endpoint->sender->now_ns;
    plan_next_step(endpoint);
}

/* If a step's heartbeats overflow the receiver's socket, the last ones are lost. Each round begins
 * at another place, so that no publication loses all of its own. Steps of the golden ratio spread
 * those places evenly. */
static void add_heartbeats(struct sender_publication **publications, size_t count, uint32_t round)
{
    const uint32_t golden_fraction = 0x9E3779B9U;
    size_t start = (size_t)((uint64_t)(uint32_t)(round * golden_fraction) * count >> 32);
    for (size_t i = 0; i < count; i++)
        announce_add_regular_heartbeat(publications[(start + i) % count]);
}

/* A receiver cannot tell a sender that does not hear it from one that is idle. So a Skua that has
 * fallen silent is sent SETUPs again until it is heard, which its `skua why` then reports. */
static void tell_if_unheard(struct sender_publication *publication)
{
    if (publication->index >= MOST_UNHEARD || targets_are_group(&publication->endpoint->targets))
        return;
    const struct flow *flow = &publication->receivers.flow;
    bool is_unheard = flow->receivers.count > 0;
    ARRAY_EACH (const struct flow_receiver, receiver, &flow->receivers) {
        bool is_skua = receiver->round_trip_ns >= 0;
        is_unheard &= is_skua && publication->sender->now_ns - receiver->heard_ns >= UNHEARD_NS;
    }
    publication->announce.is_setup_requested |= is_unheard;
}

void tick_step(struct sender_endpoint *endpoint)
{
    struct send_tick *tick = &endpoint->tick;
    if (tick->cursor >= endpoint->publications.count)
        tick->cursor = 0;
    if (tick->cursor == 0) {
        sender_endpoint_tend(endpoint);
        tick->unanswered_count = tick->unanswered_tally;
        tick->unanswered_tally = 0;
        tick->round_count++;
    }

    struct sender_publication **publications = endpoint->publications.items;
    size_t first = tick->cursor;
    size_t end = min_size(first + STEP_PUBLICATIONS, endpoint->publications.count);
    for (size_t i = first; i < end; i++) {
        tick->unanswered_tally += !publications[i]->announce.is_answered;
        tell_if_unheard(publications[i]);
        receivers_expire(publications[i]);
        receivers_show(publications[i]);
        diagnosis_on_tick(publications[i]);
    }

    /* The two kinds of frame are kept apart, since only datagrams of equal length share a train. */
    transmit_begin(endpoint);
    for (size_t i = first; i < end; i++)
        announce_add_repeated_setup(publications[i]);
    if (end > first)
        add_heartbeats(publications + first, end - first, tick->round_count);
    transmit_flush(endpoint);

    tick->cursor = end;
    plan_next_step(endpoint);
}
