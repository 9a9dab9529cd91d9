/* publication.h: the sender's side of one network publication, and its life cycle.
 *
 * pump.c sends its data, announce.c its SETUP frames and heartbeats, and feedback.c takes what its
 * receivers say.
 *
 * Threads:   sender only.
 * Ownership: belongs to its endpoint; borrows its link until it is freed.
 * Restart:   starts from the position and the limit in its counters. */
#pragma once

#include "driver/sender/endpoint.h"
#include "protocol/black_hole.h"
#include "protocol/flow.h"
#include "protocol/retransmit.h"

enum send_phase {
    SEND_PHASE_OPEN,
    SEND_PHASE_ENDED,   /* All is sent; repairs go on. */
    SEND_PHASE_REVOKED, /* Only heartbeats. */
    SEND_PHASE_CORRUPT, /* The log cannot be read; only heartbeats. */
};

struct sender_publication {
    /* All that a visit to an idle stream reads. */
    struct sweep_item item;
    const struct frame *next_frame; /* At `position`. */
    bool has_chores;                /* A visit is needed even if no frame is there. */

    enum send_phase phase;
    struct sender_endpoint *endpoint;
    struct publication_link *link;
    struct log log;
    struct map_key key;
    size_t place;                /* In the endpoint's array. */
    struct list_node queue_node; /* In its queue. */
    int64_t position;
    int64_t retention; /* How far back it can repair. */

    /* On a dynamic endpoint, those that have named this stream; on a response endpoint, its one
     * destination. */
    struct send_destinations audience;

    struct flow flow;
    struct retransmit retransmit;
    struct black_hole black_hole;
    int64_t round_trip_ns; /* As receivers report it; 0 or less when unknown. */
    bool is_flowing;       /* It has sent since it last met its limit. */
    bool is_at_limit;      /* As of its last visit. */
    bool is_blocked;       /* By a full socket, likewise. */
    bool is_connected;     /* As the conductor was last told. */
    bool is_resumed;       /* The conductor has yet to be told. */

    bool offers_slices;
    bool has_slice_receiver; /* The receiver below has accepted them. */
    bool has_receiver_id;
    int64_t receiver_id; /* Of the last status message. */

    bool is_set_up; /* Some receiver has answered a SETUP. */
    bool is_setup_requested;
    unsigned end_flags;        /* For heartbeats, once they are no longer held. */
    int64_t end_held_until_ns; /* NEVER_NS unless they are being held. */

    int64_t data_sent_ns, setup_sent_ns, nak_heard_ns;
    int64_t paused_until_ns; /* After a send that failed. */
    int64_t probe_ns;        /* When the early heartbeat is due, or NEVER_NS. */
    int64_t probe_delay_ns;
    int64_t setup_due_ns;                 /* When one is due ahead of the tick, or NEVER_NS. */
    int64_t refusal_due_ns, stall_due_ns; /* These findings are not noted again before then. */
    struct deadline timer;
};

void sender_publication_open(struct publication_link *link);

/* Does not touch the link. */
void sender_publication_free(struct sender_publication *stream);

struct sender_publication *sender_publication_find(const struct sender_endpoint *endpoint,
                                                   int32_t session_id, int32_t stream_id);

void sender_publication_resume(struct sender_publication *stream,
                               const struct address *response_address);
void sender_publication_resume_peer(struct sender_publication *stream,
                                    const struct peer_identity *peer);
void sender_publication_end(struct sender_publication *stream);
void sender_publication_revoke(struct sender_publication *stream);

/* Stops its data for good, with one error. */
void sender_publication_abandon(struct sender_publication *stream, const char *cause);

/* Passes on what flow control has decided, to the counters, the conductor and the sweep. */
void sender_publication_apply_flow(struct sender_publication *stream);

void sender_publication_tick(struct sender_publication *stream);
void sender_publication_on_timer(struct sender_publication *stream);

static inline struct sender *sender_publication_agent(const struct sender_publication *stream)
{
    return stream->endpoint->sender;
}

/* Where its data goes. */
static inline const struct send_destinations *
sender_publication_readers(const struct sender_publication *stream)
{
    enum send_mode mode = stream->endpoint->link->mode;
    return mode == SEND_DYNAMIC || mode == SEND_RESPONSE ? &stream->audience
                                                         : &stream->endpoint->destinations;
}

/* Where its SETUP frames and regular heartbeats go: also to those who may want to join. */
static inline const struct send_destinations *
sender_publication_hearers(const struct sender_publication *stream)
{
    return stream->endpoint->link->mode == SEND_RESPONSE ? &stream->audience
                                                         : &stream->endpoint->destinations;
}

static inline void sender_publication_stop_slices(struct sender_publication *stream)
{
    stream->has_slice_receiver = false;
}

/* Has the next cycle visit it. */
static inline void sender_publication_wake(struct sender_publication *stream)
{
    struct sender *sender = sender_publication_agent(stream);
    stream->has_chores = true;
    sweep_touch(&sender->sweep, &stream->item, sender->now_ns);
}

/* The timer may fire early; sender_publication_on_timer then sets it again. */
static inline void sender_publication_set_timer(struct sender_publication *stream, int64_t due_ns)
{
    if (due_ns != NEVER_NS)
        deadlines_hasten(&sender_publication_agent(stream)->stream_timers, &stream->timer, due_ns);
}
