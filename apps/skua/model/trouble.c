#include "model/trouble.h"

/* A loss keeps its stream marked for this long, so that a person has time to see it. */
#define RECENT_LOSS_MS 5000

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
    if (stream->new_naks > 0 ||
        (stream->last_loss_ms != ABSENT && now_ms - stream->last_loss_ms < RECENT_LOSS_MS))
        return TROUBLE_LOSING;
    if (stream->is_held_back)
        return trouble_of_backlog(stream, before);
    if (stream->state == STREAM_CONNECTED && stream->buffer_limit > 0 &&
        stream->window_length > stream->buffer_limit)
        return TROUBLE_AT_RISK;
    return TROUBLE_NONE;
}
