#include "driver/sender/pack.h"

#include "os/clock.h"
#include "wire/data.h"

static int32_t slice_capacity(const struct log *log)
{
    return log->mtu_length - WIRE_DATA_HEADER_LENGTH;
}

/* Adds the bytes from *position to `end_position`, which lie in one term, whatever they hold. It
 * stops early if the batch is full. */
static void pack_slices(struct send_batch *batch, const struct pack_source *source,
                        int64_t *position, int64_t end_position)
{
    const struct log *log = source->log;
    const uint8_t *term = log_term(log, *position);
    struct wire_place place = {log->session_id, log->stream_id, log_term_id(log, *position),
                               log_term_offset(log, *position)};
    while (*position < end_position) {
        int32_t length = (int32_t)min_i64(end_position - *position, slice_capacity(log));
        struct wire_data header =
            source->is_group ? wire_group_slice_header(place) : wire_slice_header(place, length);
        if (!send_batch_add(batch, &header, term + place.term_offset, length))
            return;
        place.term_offset += length;
        *position += length;
    }
}

static void stamp(uint8_t *datagram, int32_t length, int32_t offset, int64_t now_ns)
{
    const struct frame *frame = frame_at(datagram, 0);
    int32_t room = min_i32(frame_length(frame), length) - (int32_t)sizeof(now_ns);
    if ((frame->flags & FRAME_FLAG_BEGIN) && offset > 0 && offset <= room)
        memcpy(datagram + offset, &now_ns, sizeof(now_ns));
}

static bool add_whole(struct send_batch *batch, const struct pack_source *source,
                      const struct scan *scan, int64_t *position)
{
    uint8_t *bytes = log_at(source->log, *position);
    int64_t now_ns = source->timestamp_offset && scan->count > 0 ? os_epoch_ns() : 0;
    for (int32_t i = 0; i < scan->count; i++) {
        int32_t length = scan->lengths[i];
        if (!send_batch_add(batch, NULL, bytes, length))
            return false;
        if (UNLIKELY(source->timestamp_offset))
            stamp(bytes, length, source->timestamp_offset, now_ns);
        bytes += length;
        *position += length;
        send_batch_mark(batch, *position);
    }
    return true;
}

/* The slices of one scan make one train, which counts as sent whole or not at all. That keeps the
 * sender's position on a frame boundary. */
static void add_sliced(struct send_batch *batch, const struct pack_source *source,
                       const struct scan *scan, int64_t *position)
{
    send_batch_break(batch);
    pack_slices(batch, source, position, *position + scan->length);
    send_batch_mark(batch, *position);
    send_batch_break(batch);
}

/* Adds what one scan finds. If that ends at padding, the padding is left for the caller. */
static enum scan_stop pack_some(struct send_batch *batch, const struct pack_source *source,
                                struct scan_params *params, struct scan *scan)
{
    const struct log *log = source->log;
    int32_t segments = send_batch_segments(log->mtu_length + batch->overhead);
    bool slices_help =
        source->may_slice && segments > 1 && log->mtu_length <= batch->longest_segment;
    params->longest = segments * (slices_help ? slice_capacity(log) : log->mtu_length);

    scan_frames(log, params, scan);
    if (slices_help && !scan_is_even(scan))
        add_sliced(batch, source, scan, &params->position);
    else if (!add_whole(batch, source, scan, &params->position))
        return SCAN_MORE;
    return scan->stop;
}

enum scan_stop pack_frames(struct send_batch *batch, const struct pack_source *source,
                           int64_t *position, int64_t limit_position)
{
    struct scan_params params = {.position = *position, .limit_position = limit_position};
    struct scan scan;
    enum scan_stop stop = SCAN_MORE;
    while (stop == SCAN_MORE && send_batch_has_room(batch)) {
        stop = pack_some(batch, source, &params, &scan);
        if (stop != SCAN_PADDING)
            continue;
        stop = SCAN_MORE;
        const uint8_t *header = log_at(source->log, params.position);
        if (send_batch_add(batch, NULL, header, FRAME_HEADER_LENGTH)) {
            params.position += scan.padding_span;
            batch->padding_end_position = params.position;
            send_batch_mark(batch, params.position);
            if (source->repeats_padding)
                send_batch_add(batch, NULL, header, FRAME_HEADER_LENGTH);
            send_batch_mark(batch, params.position);
            send_batch_break(batch);
        }
    }
    *position = params.position;
    return stop;
}

void pack_any_bytes(struct send_batch *batch, const struct pack_source *source, int64_t *position,
                    int64_t end_position)
{
    /* A full datagram that was lost would need two slices, so whole frames are sent as frames. If a
     * payload only looks like DATA frames, the same bytes still reach the same place. That is not
     * so for one that looks like padding, whose body is not sent. So padding is sent as slices. */
    struct scan_params params = {.position = *position, .limit_position = end_position};
    struct scan scan;
    enum scan_stop stop = SCAN_MORE;
    while (stop == SCAN_MORE && params.position < end_position && send_batch_has_room(batch))
        stop = pack_some(batch, source, &params, &scan);
    *position = params.position;
    if (stop != SCAN_MORE)
        pack_slices(batch, source, position, end_position);
}
