/* channel.h: the sender's side of one send endpoint: its destinations, its streams and its tick.
 *
 * Threads:   sender only.
 * Ownership: borrows its link until send_channel_close. */
#pragma once

#include "driver/sender/agent.h"

/* Heartbeats, SETUP repeats and time-outs all happen on a channel's tick. */
#define SEND_TICK_NS (100 * MILLISECOND_NS)

struct send_stream;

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

struct send_channel {
    struct sender *sender;
    struct send_channel_link *link;
    struct list_node node;
    struct send_destinations destinations; /* None on a response channel. */
    ARRAY(struct send_stream *) streams;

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

void send_channel_open(struct sender *sender, struct send_channel_link *link);

/* Frees any streams that are left. Does not touch the link. */
void send_channel_free(struct send_channel *channel);
void send_channel_close(struct send_channel *channel);

void send_channel_add_destination(struct send_channel *channel,
                                  const struct sender_message *message);
void send_channel_remove_destination(struct send_channel *channel, int64_t id);
void send_channel_move_destination(struct send_channel *channel, int64_t id,
                                   const struct address *address);

/* Notes a status message, which on a dynamic channel enrols its source. False if it could not. */
bool send_channel_hear(struct send_channel *channel, const struct address *source,
                       int64_t receiver_id);

void send_channel_tick(struct send_channel *channel);

/* Reports an error, unless the channel did so a moment ago. */
void send_channel_complain(struct send_channel *channel, const struct error *err);

static inline bool send_channel_is_congested(const struct send_channel *channel)
{
    return list_holds(&channel->sender->congested_channels, &channel->congestion_node);
}

static inline void send_channel_set_congested(struct send_channel *channel, bool is_congested)
{
    if (is_congested && !send_channel_is_congested(channel))
        list_append(&channel->sender->congested_channels, &channel->congestion_node);
    else if (!is_congested && send_channel_is_congested(channel))
        list_remove(&channel->sender->congested_channels, &channel->congestion_node);
}

static inline bool send_channel_fans_out(const struct send_channel *channel)
{
    return channel->link->mode == SEND_MANUAL || channel->link->mode == SEND_DYNAMIC;
}

static inline bool send_channel_is_group(const struct send_channel *channel)
{
    return send_channel_fans_out(channel) || channel->link->mode == SEND_MULTICAST;
}
