/* publication.h: the sender's side of one network publication, as a set of parts.
 *
 * life_cycle.c makes and frees it. pump.c sends its data, announce.c its SETUP frames and
 * heartbeats, and feedback.c takes what its receivers say.
 *
 * Threads:   sender only.
 * Ownership: it belongs to its endpoint, and borrows its link until it is freed.
 * Restart:   it starts from the position and the limit in its counters. */
#pragma once

#include "driver/sender/announce_plan.h"
#include "driver/sender/endpoint.h"
#include "driver/sender/features.h"
#include "driver/sender/group_slices.h"
#include "driver/sender/repair.h"
#include "protocol/flow.h"
#include "protocol/pacer.h"
#include "protocol/parity_plan.h"

enum send_phase {
    SEND_PHASE_OPEN,
    SEND_PHASE_ENDED,   /* All data has been sent. Repairs and heartbeats go on. */
    SEND_PHASE_REVOKED, /* Only heartbeats go on. */
    SEND_PHASE_CORRUPT, /* The log cannot be read. Only heartbeats go on. */
};

/* How far the data has come, and what it waits for. pump.c keeps this. */
struct send_pump {
    /* A visit to an idle publication reads only these three, so they come first. */
    struct sweep_item item;
    const struct frame *next_frame; /* The frame at `position`. */
    bool needs_visit;               /* There is work even if that frame has not been written. */

    bool is_flowing;  /* It has sent data since it last reached the flow control limit. */
    bool is_at_limit; /* Its last visit ended at that limit. */
    bool is_blocked;  /* Its last visit ended at a full socket. */
    int64_t position;
    int64_t paused_until_ns;       /* It waits for its pace, or after a failed send, until then. */
    struct list_node waiting_node; /* In the endpoint's list, while it waits for the socket. */
};

/* What is known of its receivers. receivers.c keeps this. */
struct send_receivers {
    struct flow flow;
    int64_t round_trip_ns; /* As they report it: 0 if unmeasured, negative if one gives none. */
    bool is_connected;     /* This is what the conductor was last told. */
    bool must_tell;        /* The conductor has been told nothing since a take-over. */
};

/* diagnosis.c does not note these findings again before these times. */
struct send_findings {
    int64_t refusal_due_ns, stall_due_ns;
};

struct sender_publication {
    struct send_pump pump;
    enum send_phase phase;
    struct sender *sender;
    struct sender_endpoint *endpoint;
    struct publication_link *link;
    struct log log;
    struct map_key key;    /* In the agent's map. */
    size_t index;          /* In the endpoint's array. */
    struct deadline timer; /* Set for the earliest time at which any part has work. */

    struct publication_targets targets;
    struct send_receivers receivers;
    struct pacer pacer;
    struct send_features features;
    struct group_slices group_slices;
    struct send_repair repair;
    struct parity_plan parity;
    struct announce_plan announce;
    struct send_findings findings;
};

static inline struct map_key sender_publication_key(int64_t endpoint_id, int32_t session_id,
                                                    int32_t stream_id)
{
    return map_key(endpoint_id, map_pair(stream_id, session_id));
}

static inline struct sender_publication *
sender_publication_find(const struct sender_endpoint *endpoint, int32_t session_id,
                        int32_t stream_id)
{
    return map_get(&endpoint->sender->publications,
                   sender_publication_key(endpoint->link->id, session_id, stream_id));
}

/* Has the next cycle visit it. */
static inline void sender_publication_wake(struct sender_publication *publication)
{
    struct sender *sender = publication->sender;
    publication->pump.needs_visit = true;
    sweep_touch(&sender->sweep, &publication->pump.item, sender->now_ns);
}

/* Makes the timer fire no later than `due_ns`. If it fires earlier, each part sets it again. */
static inline void sender_publication_set_timer(struct sender_publication *publication,
                                                int64_t due_ns)
{
    if (due_ns != NEVER_NS)
        deadlines_hasten(&publication->sender->publication_timers, &publication->timer, due_ns);
}
