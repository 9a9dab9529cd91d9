/* endpoint.h: the sender's side of one send endpoint: its destinations, its streams and its tick.
 *
 * Threads:   sender only.
 * Ownership: borrows its link until sender_endpoint_close. */
#pragma once

#include "driver/sender/agent.h"

/* Heartbeats, SETUP repeats and time-outs all happen on an endpoint's tick. */
#define SEND_TICK_NS (100 * MILLISECOND_NS)

struct sender_publication;

struct send_owed {
    struct address to;
    size_t offset; /* In the debt's bytes. */
    int32_t length, segment_length;
};

/* Messages that count as sent, but that the socket has not taken yet: repairs, heartbeats, control
 * frames, and new data that only some destinations got. They go before any newer data, so that a
 * busy stream cannot crowd them out, nobody gets them twice and nobody has to ask for them. */
struct send_debt {
    struct bytes bytes;
    ARRAY(struct send_owed) owed;
    size_t paid_count;
};

struct sender_endpoint {
    struct sender *sender;
    struct send_endpoint_link *link;
    struct list_node node;
    struct send_destinations destinations; /* None on a response endpoint. */
    ARRAY(struct sender_publication *) streams;

    bool is_watched;   /* The control socket is in the agent's poller. */
    bool is_connected; /* The data socket is, to the destination. Otherwise sends name theirs. */

    struct deadline tick;
    int64_t tick_planned_ns; /* When it was set for, even if it has been hastened since. */
    size_t tick_cursor;
    size_t unanswered_count; /* Streams that no receiver had answered in the last round of ticks, */
    size_t unanswered_tally; /* and so far in this one. */

    int32_t longest_segment;  /* That segmentation offload has not refused; 0 without it. */
    int64_t offload_retry_ns; /* When its refusals are forgotten. */
    size_t first_destination; /* Takes turns. */

    /* While the socket is full: what it is owed, and then the streams that wait for their turn. */
    struct list_node congestion_node;
    struct send_debt debt;
    struct list queue;

    int64_t quiet_until_ns; /* No error is reported before this. */
    int64_t finding_due_ns; /* Nor a finding noted. */
};

void sender_endpoint_open(struct sender *sender, struct send_endpoint_link *link);

/* Frees any streams that are left. Does not touch the link. */
void sender_endpoint_free(struct sender_endpoint *endpoint);
void sender_endpoint_close(struct sender_endpoint *endpoint);

void sender_endpoint_add_destination(struct sender_endpoint *endpoint,
                                     const struct sender_message *message);
void sender_endpoint_remove_destination(struct sender_endpoint *endpoint, int64_t id);
void sender_endpoint_move_destination(struct sender_endpoint *endpoint, int64_t id,
                                      const struct address *address);

/* Notes a status message, which on a dynamic endpoint enrols its source. False if it could not. */
bool sender_endpoint_hear(struct sender_endpoint *endpoint, const struct address *source,
                          int64_t receiver_id);

void sender_endpoint_tick(struct sender_endpoint *endpoint);

/* Reports an error, unless the endpoint did so a moment ago. */
void sender_endpoint_complain(struct sender_endpoint *endpoint, const struct error *err);

static inline bool sender_endpoint_is_congested(const struct sender_endpoint *endpoint)
{
    return list_holds(&endpoint->sender->congested_endpoints, &endpoint->congestion_node);
}

static inline void sender_endpoint_set_congested(struct sender_endpoint *endpoint,
                                                 bool is_congested)
{
    if (is_congested && !sender_endpoint_is_congested(endpoint))
        list_append(&endpoint->sender->congested_endpoints, &endpoint->congestion_node);
    else if (!is_congested && sender_endpoint_is_congested(endpoint))
        list_remove(&endpoint->sender->congested_endpoints, &endpoint->congestion_node);
}

static inline bool sender_endpoint_fans_out(const struct sender_endpoint *endpoint)
{
    return endpoint->link->mode == SEND_MANUAL || endpoint->link->mode == SEND_DYNAMIC;
}

static inline bool sender_endpoint_is_group(const struct sender_endpoint *endpoint)
{
    return sender_endpoint_fans_out(endpoint) || endpoint->link->mode == SEND_MULTICAST;
}
