#include "model/trouble.h"

/* A loss keeps its stream marked for this long, so that a person has time to see it. */
#define RECENT_LOSS_MS 5000

/* Drivers send a status message or a heartbeat at least five times a second. */
#define SILENCE_NS (1500 * MILLISECOND_NS)

/* A sender that is not connected sends a SETUP every 100 ms. */
#define SETUP_PERIOD_NS (400 * MILLISECOND_NS)

/* In a shorter look, a receiver may simply have sent no status message. */
#define LEAST_STUCK_NS (450 * MILLISECOND_NS)

bool peer_is_silent(const struct stream_entry *stream, const struct stream_peer *peer)
{
    return stream->state != STREAM_CLOSING && peer->silence_ns > SILENCE_NS;
}

bool peer_asks_for_setup(const struct stream_peer *peer)
{
    return peer->setup_age_ns != ABSENT && peer->setup_age_ns < SETUP_PERIOD_NS;
}

static const struct stream_peer *find_peer(const struct stream_entry *stream, int64_t id)
{
    ARRAY_EACH (const struct stream_peer, peer, &stream->peers)
        if (peer->id == id)
            return peer;
    return NULL;
}

void compare_peers(struct stream_entry *stream, const struct stream_entry *before,
                   int64_t interval_ns)
{
    /* In a group, SETUPs are also sent for other members. */
    bool is_unicast = stream->endpoint && !stream->endpoint->is_group;
    ARRAY_EACH (struct stream_peer, peer, &stream->peers) {
        const struct stream_peer *earlier = find_peer(before, peer->id);
        if (!earlier || stream->state == STREAM_CLOSING)
            continue;
        stream->is_unheard |= is_unicast && peer_asks_for_setup(peer) &&
                              peer_asks_for_setup(earlier) &&
                              peer->setup_age_ns < earlier->setup_age_ns + interval_ns / 2;
        bool stands_still = stream->kind == STREAM_SEND && interval_ns >= LEAST_STUCK_NS &&
                            (peer->is_member || stream->peers.count == 1) &&
                            earlier->position < before->sender_position &&
                            peer->position == earlier->position;
        /* What a receiver said early in the look may be older than the data that it lacks. */
        peer->is_stuck = stands_still && peer->silence_ns < interval_ns / 2;
        stream->has_stuck_receiver |= peer->is_stuck;
        stream->is_undecided |= stands_still && !peer->is_stuck && !peer_is_silent(stream, peer);
    }
}

static bool has_peer_out_of_touch(const struct stream_entry *stream)
{
    ARRAY_EACH (const struct stream_peer, peer, &stream->peers)
        if (peer_is_silent(stream, peer) || peer->is_overrun)
            return true;
    return stream->is_unheard;
}

bool reader_is_slowest(const struct stream_entry *stream, const struct stream_reader *reader)
{
    /* A publisher may be a message ahead of what can be sent. So a spy that has read all that was
     * sent is not counted as behind. */
    int64_t level = stream->kind == STREAM_SEND ? stream->sender_position : stream->position;
    return !reader->is_resting && reader->position == stream->consumed_position &&
           reader->position < level;
}

bool stream_is_at_its_limit(const struct stream_entry *stream)
{
    /* A window is opened in steps of a quarter, so the unread part of a full one varies. */
    if (stream->kind == STREAM_RECEIVE)
        return stream->window_length > 0 &&
               stream->position - stream->consumed_position >= stream->window_length / 2;
    return stream->state == STREAM_BACK_PRESSURED;
}

enum trouble trouble_of_backlog(const struct stream_entry *stream,
                                const struct stream_entry *before)
{
    if (!before)
        return TROUBLE_NONE;
    if (stream_is_at_its_limit(before) && stream_is_at_its_limit(stream))
        return TROUBLE_BACK_PRESSURED;
    /* A slow subscriber's publisher is at its limit only between the steps in which that moves, so
     * two looks can both miss it. How long data waits does not depend on that luck. */
    return stream->consumed_position < before->position ? TROUBLE_LAGGING : TROUBLE_NONE;
}

enum trouble trouble_of(const struct stream_entry *stream, const struct stream_entry *before,
                        int64_t now_ms)
{
    if (stream->state == STREAM_UNCONNECTED)
        return TROUBLE_UNCONNECTED;
    if (before && before->backlog_length > 0 && stream->backlog_length > 0 &&
        stream->consumed_position == before->consumed_position)
        return TROUBLE_STALLED;
    /* Out of storage, the limit stops moving although everything has been consumed. */
    if (before && before->state == STREAM_BACK_PRESSURED && stream->state == before->state &&
        stream->position == before->position &&
        stream->consumed_position == before->consumed_position)
        return TROUBLE_STALLED;
    if (has_peer_out_of_touch(stream))
        return TROUBLE_SILENT;
    if (stream->new_naks > 0 ||
        (stream->last_loss_ms != ABSENT && now_ms - stream->last_loss_ms < RECENT_LOSS_MS))
        return TROUBLE_LOSING;
    if (stream->is_held_back)
        return trouble_of_backlog(stream, before);
    if (stream->has_stuck_receiver)
        return TROUBLE_LAGGING;
    if (stream->state == STREAM_CONNECTED && stream->buffer_limit > 0 &&
        stream->window_length > stream->buffer_limit)
        return TROUBLE_AT_RISK;
    return TROUBLE_NONE;
}
