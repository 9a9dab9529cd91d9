/* framing.h: writes frames into room that has been reserved.
 *
 * Threads: the one that made the reservation. */
#pragma once

#include "client/reserve.h"

/* The room that a message takes in the log, with the headers of all its fragments. */
ALWAYS_INLINE int32_t framed_length(const struct log *log, int32_t length)
{
    int32_t max_payload = log->mtu_length - FRAME_HEADER_LENGTH;
    int32_t frame_count = LIKELY(length <= max_payload) ? 1 : (length - 1) / max_payload + 1;
    return frame_align(length + frame_count * FRAME_HEADER_LENGTH);
}

static inline int refuse_message(const struct skua_publication *publication, size_t length)
{
    return failure(SKUA_ERROR_USAGE,
                   "a message of %zu bytes is longer than this publication's most, %zu\n"
                   "that is an eighth of its term-length, up to 16 MiB",
                   length, publication->max_message_length);
}

/* Writes all of a header but the length. The reserved value is already zero. */
ALWAYS_INLINE void write_header(struct frame *frame, const struct log *log,
                                const struct place *place, uint8_t flags)
{
    frame->version = 0;
    frame->flags = flags;
    frame->type = FRAME_TYPE_DATA;
    frame->term_offset = place->term_offset;
    frame->session_id = log->session_id;
    frame->stream_id = log->stream_id;
    frame->term_id = place->term_id;
}

/* On a log's first lap, a write faults in one page. A read faults in all of the surrounding 64 KiB
 * that the driver has brought in (driver/map_ahead.h). So the claim that enters such a block reads
 * from it first. */
ALWAYS_INLINE void map_by_reading(const uint8_t *claim, int32_t length)
{
    const volatile uint8_t *last = claim + length - 1;
    if (UNLIKELY((((uintptr_t)claim - 1) ^ (uintptr_t)last) >= 64 * KIB))
        (void)*last;
}

/* Marks `length` bytes as being written. */
ALWAYS_INLINE struct frame *mark_claim(const struct place *place, int32_t length)
{
    struct frame *frame = frame_at(place->term, place->term_offset);
    map_by_reading((const uint8_t *)frame, length);
    frame_publish(frame, -length);
    /* If the process dies or stalls here, the driver pads the frame over, and needs the negative
     * length for that. So the length must be visible before any other byte of the frame. A release
     * store alone does not hold back the stores after it, on processors that reorder them. */
    atomic_thread_fence(memory_order_release);
    return frame;
}

ALWAYS_INLINE struct frame *begin_frame(const struct log *log, const struct place *place,
                                        int32_t length, uint8_t flags)
{
    struct frame *frame = mark_claim(place, length);
    write_header(frame, log, place, flags);
    return frame;
}

/* Every message and every aborted claim becomes visible through here. */
ALWAYS_INLINE void commit(struct skua_publication *publication, struct frame *frame, int32_t length)
{
    frame_publish(frame, length);
    bell_pull(&publication->cord);
}
