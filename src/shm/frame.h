/* frame.h: the header of a frame inside a term. It equals the UDP data header.
 *
 * Threads:   any. The length word publishes a frame: it is stored last, with release ordering,
 *            and nothing else in the frame may be read until an acquire load finds it positive.
 * Ownership: points into a log that somebody else has mapped. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

enum { FRAME_HEADER_LENGTH = 32, FRAME_ALIGNMENT = 32 };
enum { FRAME_TYPE_PADDING = 0, FRAME_TYPE_DATA = 1 };
enum { FRAME_FLAG_BEGIN = 0x80, FRAME_FLAG_END = 0x40, FRAME_FLAGS_WHOLE = 0xC0 };

struct frame {
    int32_t length; /* Header and payload, not rounded. 0: nothing yet; negative: being written. */
    uint8_t version;
    uint8_t flags;
    uint16_t type;
    int32_t term_offset;
    int32_t session_id;
    int32_t stream_id;
    int32_t term_id;
    int64_t reserved_value;
};
_Static_assert(offsetof(struct frame, flags) == 5, "frame flags");
_Static_assert(offsetof(struct frame, type) == 6, "frame type");
_Static_assert(offsetof(struct frame, term_offset) == 8, "frame term offset");
_Static_assert(offsetof(struct frame, term_id) == 20, "frame term id");
_Static_assert(offsetof(struct frame, reserved_value) == 24, "frame reserved value");
_Static_assert(sizeof(struct frame) == FRAME_HEADER_LENGTH, "frame header size");

static inline struct frame *frame_at(uint8_t *term, int32_t term_offset)
{
    return (struct frame *)(term + term_offset);
}

/* Acquire load. The value comes from another process: check it against the room in the term. */
static inline int32_t frame_length(const struct frame *frame)
{
    return atomic_load_explicit((const _Atomic int32_t *)&frame->length, memory_order_acquire);
}

/* Release store. */
static inline void frame_publish(struct frame *frame, int32_t length)
{
    atomic_store_explicit((_Atomic int32_t *)&frame->length, length, memory_order_release);
}

/* The bytes that a frame of `length` occupies. Wraps instead of overflowing. */
static inline int32_t frame_align(int32_t length)
{
    return (int32_t)(((uint32_t)length + FRAME_ALIGNMENT - 1) & ~(uint32_t)(FRAME_ALIGNMENT - 1));
}
