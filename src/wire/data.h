/* data.h: datagrams that carry a stream's bytes: DATA and PAD frames, heartbeats and slices.
 *
 * Threads:   any; these are pure functions.
 * Ownership: allocates nothing and keeps no pointers.
 *
 * A receiver calls wire_type_of, then wire_data_decode for the ids that find the image, then
 * wire_data_measure with that image's term length. */
#pragma once

#include "wire/frames.h"

#include <stdbool.h>
#include <string.h>

static inline bool wire_is_group_slice(const struct wire_header *header)
{
    return header->type == WIRE_RSP_SETUP && header->flags == WIRE_GROUP_SLICE_FLAGS;
}

static inline bool wire_is_slice(const struct wire_header *header)
{
    return header->type == WIRE_SLICE || wire_is_group_slice(header);
}

/* The frame type of a datagram, or -1 if it is too short for one or has another version. It is
 * WIRE_SLICE for either form of a slice. */
static inline int wire_type_of(const uint8_t *bytes, size_t length)
{
    struct wire_header header;
    if (length < sizeof(header))
        return -1;
    memcpy(&header, bytes, sizeof(header));
    if (header.version != WIRE_VERSION)
        return -1;
    return wire_is_group_slice(&header) ? WIRE_SLICE : header.type;
}

static inline bool wire_type_is_data(int type)
{
    return type == WIRE_DATA || type == WIRE_PAD || type == WIRE_SLICE;
}

/* Copies out the first header of a DATA, PAD or SLICE datagram, and checks what can be checked
 * without knowing the stream. */
static inline bool wire_data_decode(const uint8_t *bytes, size_t length, struct wire_data *first)
{
    if (length < sizeof(*first) || length > WIRE_MTU_MAX || length % WIRE_ALIGNMENT != 0)
        return false;
    memcpy(first, bytes, sizeof(*first));
    return first->term_offset >= 0 && first->term_offset % WIRE_ALIGNMENT == 0;
}

enum wire_data_kind {
    WIRE_DATA_INVALID,
    WIRE_DATA_HEARTBEAT,
    WIRE_DATA_FRAMES, /* Whole frames, each checked; the last may be the header of a PAD. */
    WIRE_DATA_SLICE,  /* Any run of term bytes; the frames in it have not been looked at. */
};

/* What a datagram puts into the term, from its first header's term_offset on. */
struct wire_extent {
    const uint8_t *bytes; /* Points into the datagram. */
    int32_t length;       /* Bytes to copy; 0 for a heartbeat. */
    int32_t span;         /* Bytes of the term covered. A PAD covers more than it sends. */
};

/* Validates a datagram that wire_data_decode accepted against the term length of its stream. */
enum wire_data_kind wire_data_measure(const uint8_t *bytes, size_t length, int32_t term_length,
                                      struct wire_extent *extent);

/* The bytes of the term that this frame occupies, or 0 unless it is a DATA or PAD frame that
 * belongs at `term_offset` and ends within the term. It also serves for a frame that was put
 * together from slices. */
static inline int32_t wire_frame_span(const struct wire_data *frame, int32_t term_offset,
                                      int32_t term_length)
{
    int32_t length = frame->header.frame_length;
    if (length < WIRE_DATA_HEADER_LENGTH || length > term_length - term_offset ||
        frame->header.type > WIRE_DATA || frame->term_offset != term_offset)
        return 0;
    return (length + (WIRE_ALIGNMENT - 1)) & -WIRE_ALIGNMENT;
}

/* A place in a stream, as frames name it. */
struct wire_place {
    int32_t session_id, stream_id;
    int32_t term_id, term_offset;
};

/* `flags` is 0, WIRE_DATA_EOS, or that with WIRE_DATA_REVOKED. */
static inline struct wire_data wire_heartbeat(struct wire_place at, unsigned flags)
{
    return (struct wire_data){
        .header = {.flags = (uint8_t)(WIRE_DATA_UNFRAGMENTED | flags), .type = WIRE_DATA},
        .term_offset = at.term_offset,
        .session_id = at.session_id,
        .stream_id = at.stream_id,
        .term_id = at.term_id,
    };
}

/* The header that goes before `length` bytes of the term. */
static inline struct wire_data wire_slice_header(struct wire_place at, int32_t length)
{
    return (struct wire_data){
        .header = {.frame_length = WIRE_DATA_HEADER_LENGTH + length, .type = WIRE_SLICE},
        .term_offset = at.term_offset,
        .session_id = at.session_id,
        .stream_id = at.stream_id,
        .term_id = at.term_id,
    };
}

/* The same in the form for a group. Its frame_length covers only itself, because a stock sender
 * that overhears it may read less than the whole datagram, and counts a cut frame as invalid. */
static inline struct wire_data wire_group_slice_header(struct wire_place at)
{
    struct wire_data slice = wire_slice_header(at, 0);
    slice.header.type = WIRE_RSP_SETUP;
    slice.header.flags = WIRE_GROUP_SLICE_FLAGS;
    return slice;
}
