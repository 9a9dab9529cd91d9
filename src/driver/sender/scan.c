#include "driver/sender/scan.h"

#define PREFETCH_DATAGRAMS 6
#define PREFETCH_STEP 64

/* A receiver routes a datagram by its first header, so a wrong one would harm another stream. */
static bool is_of_stream(const struct frame *frame, const struct log *log, int32_t term_id)
{
    return frame->version == WIRE_VERSION && frame->session_id == log->session_id &&
           frame->stream_id == log->stream_id && frame->term_id == term_id;
}

struct scan_cursor {
    const struct log *log;
    uint8_t *term;
    int32_t term_id;
    int32_t offset, limit_offset;
    int32_t frame_span; /* The aligned length of the last frame that it passed. */
};

/* Says why the frame at the cursor, whose length was just read, does not go into a datagram.
 * SCAN_MORE means that it only needs a new one. */
static enum scan_stop judge(const struct scan_cursor *at, int32_t length, struct scan *scan)
{
    const struct frame *frame = frame_at(at->term, at->offset);
    if (length <= 0)
        return SCAN_DRY;
    if (length < FRAME_HEADER_LENGTH || length > at->log->term_length - at->offset ||
        frame->term_offset != at->offset)
        return SCAN_INVALID;
    if (frame->type == FRAME_TYPE_PADDING) {
        scan->padding_span = frame_align(length);
        return is_of_stream(frame, at->log, at->term_id) ? SCAN_PADDING : SCAN_INVALID;
    }
    if (frame->type != FRAME_TYPE_DATA || length > at->log->mtu_length)
        return SCAN_INVALID;
    return frame_align(length) > at->limit_offset - at->offset ? SCAN_LIMIT : SCAN_MORE;
}

/* Moves the cursor over the frames of one datagram. */
static enum scan_stop fill_datagram(struct scan_cursor *at, struct scan *scan)
{
    const int32_t start = at->offset;
    const int32_t end = min_i32(at->limit_offset, start + at->log->mtu_length);
    int32_t offset = start;
    enum scan_stop stop = SCAN_MORE;
    while (offset < end) {
        const struct frame *frame = frame_at(at->term, offset);
        int32_t length = frame_length(frame);
        if (length < FRAME_HEADER_LENGTH || length > end - offset ||
            frame->type != FRAME_TYPE_DATA || frame->term_offset != offset) {
            at->offset = offset;
            stop = judge(at, length, scan);
            break;
        }
        at->frame_span = frame_align(length);
        offset += at->frame_span;
    }
    if (offset > start && !is_of_stream(frame_at(at->term, start), at->log, at->term_id)) {
        at->offset = start;
        return SCAN_INVALID;
    }
    at->offset = offset;
    /* If the datagram is empty and yet nothing is wrong with the frame, a client has changed the
     * frame between the two looks at it. */
    return offset == start && stop == SCAN_MORE ? SCAN_INVALID : stop;
}

/* Each header says where the next one is, so data that has left the cache would cost a full
 * miss per frame. While datagrams are equally long, the last frame's length predicts where later
 * ones start. Otherwise every cache line is fetched. */
static void prefetch_ahead(const struct scan_cursor *at, const struct scan *scan)
{
    int32_t length = scan->lengths[scan->count - 1];
    int32_t from = at->offset + PREFETCH_DATAGRAMS * length;
    int32_t to = min_i32(from + length, at->limit_offset);
    int32_t step =
        length == scan->lengths[0] ? max_i32(at->frame_span, PREFETCH_STEP) : PREFETCH_STEP;
    for (; from < to; from += step)
        __builtin_prefetch(at->term + from);
}

void scan_frames(const struct log *log, const struct scan_params *params, struct scan *scan)
{
    const int32_t start = log_term_offset(log, params->position);
    int64_t room =
        clamp_i64(params->limit_position - params->position, 0, log->term_length - start);
    struct scan_cursor at = {
        .log = log,
        .term = log_term(log, params->position),
        .term_id = log_term_id(log, params->position),
        .offset = start,
        .limit_offset = start + (int32_t)align_down(room, FRAME_ALIGNMENT),
    };

    log_follow_cleaning(log);
    scan->count = 0;
    scan->stop = SCAN_MORE;
    while (scan->stop == SCAN_MORE && at.offset < log->term_length && scan->count < SCAN_CAPACITY &&
           at.offset - start <= params->longest - log->mtu_length) {
        int32_t before = at.offset;
        if (scan->count > 0)
            prefetch_ahead(&at, scan);
        scan->stop = before == at.limit_offset ? SCAN_LIMIT : fill_datagram(&at, scan);
        if (at.offset > before)
            scan->lengths[scan->count++] = at.offset - before;
    }
    scan->length = at.offset - start;
}

bool scan_is_even(const struct scan *scan)
{
    for (int32_t i = 1; i < scan->count - 1; i++)
        if (scan->lengths[i] != scan->lengths[0])
            return false;
    return scan->count < 2 || scan->lengths[scan->count - 1] <= scan->lengths[0];
}
