/* stream.h: the sender's side of one network publication, and its life cycle.
 *
 * pump.c sends its data, announce.c its SETUP frames and heartbeats, and feedback.c takes what its
 * receivers say.
 *
 * Threads:   sender only.
 * Ownership: belongs to its channel; borrows its link until it is freed.
 * Restart:   starts from the position and the limit in its counters. */
#pragma once

#include "driver/sender/channel.h"
#include "transport/black_hole.h"
#include "transport/flow.h"
#include "transport/retransmit.h"

enum send_phase {
    SEND_PHASE_OPEN,
    SEND_PHASE_ENDED,   /* All is sent; repairs go on. */
    SEND_PHASE_REVOKED, /* Only heartbeats. */
    SEND_PHASE_CORRUPT, /* The log cannot be read; only heartbeats. */
};

struct send_stream {
    /* All that a visit to an idle stream reads. */
    struct sweep_item item;
    const struct frame *next_frame; /* At `position`. */
    bool has_chores;                /* A visit is needed even if no frame is there. */

    enum send_phase phase;
    struct send_channel *channel;
    struct publication_link *link;
    struct log log;
    struct map_key key;
    size_t place;                /* In the channel's array. */
    struct list_node queue_node; /* In its queue. */
    int64_t position;
    int64_t retention; /* How far back it can repair. */

    /* On a dynamic channel, those that have named this stream; on a response channel, its one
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

void send_stream_open(struct publication_link *link);

/* Does not touch the link. */
void send_stream_free(struct send_stream *stream);

struct send_stream *send_stream_find(const struct send_channel *channel, int32_t session_id,
                                     int32_t stream_id);

void send_stream_resume(struct send_stream *stream, const struct address *response_address);
void send_stream_resume_peer(struct send_stream *stream, const struct peer_identity *peer);
void send_stream_end(struct send_stream *stream);
void send_stream_revoke(struct send_stream *stream);

/* Stops its data for good, with one error. */
void send_stream_abandon(struct send_stream *stream, const char *cause);

/* Passes on what flow control has decided, to the counters, the conductor and the sweep. */
void send_stream_apply_flow(struct send_stream *stream);

void send_stream_tick(struct send_stream *stream);
void send_stream_on_timer(struct send_stream *stream);

static inline struct sender *send_stream_agent(const struct send_stream *stream)
{
    return stream->channel->sender;
}

/* Where its data goes. */
static inline const struct send_destinations *send_stream_readers(const struct send_stream *stream)
{
    enum send_mode mode = stream->channel->link->mode;
    return mode == SEND_DYNAMIC || mode == SEND_RESPONSE ? &stream->audience
                                                         : &stream->channel->destinations;
}

/* Where its SETUP frames and regular heartbeats go: also to those who may want to join. */
static inline const struct send_destinations *send_stream_hearers(const struct send_stream *stream)
{
    return stream->channel->link->mode == SEND_RESPONSE ? &stream->audience
                                                        : &stream->channel->destinations;
}

static inline void send_stream_stop_slices(struct send_stream *stream)
{
    stream->has_slice_receiver = false;
}

/* Has the next cycle visit it. */
static inline void send_stream_wake(struct send_stream *stream)
{
    struct sender *sender = send_stream_agent(stream);
    stream->has_chores = true;
    sweep_touch(&sender->sweep, &stream->item, sender->now_ns);
}

/* The timer may fire early; send_stream_on_timer then sets it again. */
static inline void send_stream_set_timer(struct send_stream *stream, int64_t due_ns)
{
    if (due_ns != NEVER_NS)
        deadlines_hasten(&send_stream_agent(stream)->stream_timers, &stream->timer, due_ns);
}
