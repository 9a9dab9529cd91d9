#include "driver/sender/boundary.h"

#include "base/bits.h"

/* Only payloads that are full of false headers take the search further back than two MTUs. This
 * bounds what they can make a NAK cost. */
#define LONGEST_SEARCH_MTUS 64

/* The aligned length of the frame whose header seems to be at `position`, or 0. */
static int32_t span_at(const struct log *log, int64_t position)
{
    const struct frame *frame = log_frame(log, position);
    int32_t offset = log_term_offset(log, position);
    int32_t length = frame_length(frame);
    bool is_header = frame->term_offset == offset && frame->term_id == log_term_id(log, position) &&
                     frame->session_id == log->session_id && frame->stream_id == log->stream_id &&
                     length >= FRAME_HEADER_LENGTH && length <= log->term_length - offset;
    return is_header ? frame_align(length) : 0;
}

/* A message's frame is at most an MTU long. So a place that nothing like a header in the MTU before
 * it reaches over is a true boundary, whatever the payloads hold. */
static int64_t sure_boundary(const struct log *log, int64_t position, int64_t floor_position)
{
    int64_t boundary = position;
    for (int64_t at = position - FRAME_ALIGNMENT;
         at >= floor_position && at > boundary - log->mtu_length; at -= FRAME_ALIGNMENT)
        if (at + span_at(log, at) > boundary)
            boundary = at;
    return boundary;
}

struct frame_bounds boundary_frame_at(const struct log *log, int64_t position,
                                      int64_t floor_position)
{
    floor_position = max_i64(floor_position, align_down(position, log->term_length));
    floor_position =
        max_i64(floor_position, position - LONGEST_SEARCH_MTUS * (int64_t)log->mtu_length);
    log_follow_cleaning(log);
    int64_t at = sure_boundary(log, position, floor_position);
    for (int32_t span; (span = span_at(log, at)) > 0; at += span)
        if (at + span > position)
            return (struct frame_bounds){at, at + span};
    return (struct frame_bounds){position, position + FRAME_ALIGNMENT};
}
