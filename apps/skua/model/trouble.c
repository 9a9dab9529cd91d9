#include "model/trouble.h"

/* A loss keeps its stream marked for this long, so that a person has time to see it. */
#define RECENT_LOSS_MS 5000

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
    if (before && before->state == STREAM_BACK_PRESSURED && stream->state == before->state)
        return TROUBLE_BACK_PRESSURED;
    if (stream->state == STREAM_CONNECTED && stream->buffer_limit > 0 &&
        stream->window_length > stream->buffer_limit)
        return TROUBLE_AT_RISK;
    return TROUBLE_NONE;
}
