#include "wire/data.h"

static enum wire_data_kind measure_slice(const struct wire_data *header, int32_t term_length,
                                         struct wire_extent *extent)
{
    int32_t frame_length =
        wire_is_group_slice(&header->header) ? WIRE_DATA_HEADER_LENGTH : extent->length;
    if (header->header.frame_length != frame_length || extent->length == WIRE_DATA_HEADER_LENGTH)
        return WIRE_DATA_INVALID;
    extent->bytes += WIRE_DATA_HEADER_LENGTH;
    extent->length -= WIRE_DATA_HEADER_LENGTH;
    extent->span = extent->length;
    return extent->length <= term_length - header->term_offset ? WIRE_DATA_SLICE
                                                               : WIRE_DATA_INVALID;
}

static enum wire_data_kind measure_frames(int32_t first_offset, int32_t term_length,
                                          struct wire_extent *extent)
{
    int32_t at = 0;
    while (at < extent->length) {
        struct wire_data frame;
        memcpy(&frame, extent->bytes + at, sizeof(frame));
        int32_t span = wire_frame_span(&frame, first_offset + at, term_length);
        /* Only the header of padding travels, and it ends the datagram. */
        bool is_last_pad =
            frame.header.type == WIRE_PAD && extent->length - at == WIRE_DATA_HEADER_LENGTH;
        if (span == 0 || (span > extent->length - at && !is_last_pad))
            return WIRE_DATA_INVALID;
        at += span;
    }
    extent->span = at;
    return WIRE_DATA_FRAMES;
}

enum wire_data_kind wire_data_measure(const uint8_t *bytes, size_t length, int32_t term_length,
                                      struct wire_extent *extent)
{
    struct wire_data first;
    memcpy(&first, bytes, sizeof(first));
    if (first.term_offset >= term_length)
        return WIRE_DATA_INVALID;

    *extent = (struct wire_extent){.bytes = bytes, .length = (int32_t)length};
    if (wire_is_slice(&first.header))
        return measure_slice(&first, term_length, extent);
    if (first.header.frame_length == 0 && length == WIRE_DATA_HEADER_LENGTH) {
        extent->length = 0;
        return WIRE_DATA_HEARTBEAT;
    }
    return measure_frames(first.term_offset, term_length, extent);
}
