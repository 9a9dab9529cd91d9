/* The publisher's data path: reserve room in the log, write the frames, commit them. */
#include "client/framing.h"

/* The parts of a message, read from front to back. */
struct gather {
    const struct iovec *part;
    size_t offset;
};

static void gather_into(struct gather *gather, uint8_t *out, size_t length)
{
    while (length > 0) {
        size_t step = min_size(length, gather->part->iov_len - gather->offset);
        if (step > 0)
            memcpy(out, (const uint8_t *)gather->part->iov_base + gather->offset, step);
        out += step;
        length -= step;
        gather->offset += step;
        if (gather->offset == gather->part->iov_len)
            *gather = (struct gather){gather->part + 1, 0};
    }
}

/* The general way to offer: it takes a message in any number of parts, and writes as many fragments
 * as the MTU calls for. */
__attribute__((noinline)) static int64_t offer_parts(struct skua_publication *publication,
                                                     const struct iovec *parts, size_t length,
                                                     int64_t reserved_value)
{
    if (length > publication->max_message_length)
        return refuse_message(publication, length);
    const struct log *log = &publication->log;
    int32_t remaining = (int32_t)length;
    struct place place = {0};
    int64_t result = reserve(publication, framed_length(log, remaining), &place);
    if (result < 0)
        return result;

    struct gather gather = {parts, 0};
    uint8_t flags = FRAME_FLAG_BEGIN;
    do {
        int32_t payload = min_i32(remaining, log->mtu_length - FRAME_HEADER_LENGTH);
        remaining -= payload;
        if (remaining == 0)
            flags |= FRAME_FLAG_END;
        struct frame *frame = begin_frame(log, &place, FRAME_HEADER_LENGTH + payload, flags);
        frame->reserved_value = reserved_value;
        gather_into(&gather, (uint8_t *)(frame + 1), (size_t)payload);
        commit(publication, frame, FRAME_HEADER_LENGTH + payload);
        place.term_offset += log->mtu_length;
        flags = 0;
    } while (remaining > 0);
    return result;
}

int64_t skua_publication_offer(struct skua_publication *publication, const void *data,
                               size_t length)
{
    if (UNLIKELY(!handle_is_ready(&publication->handle)))
        return reserve_not_ready(publication);
    if (UNLIKELY(length > publication->max_payload_length))
        return offer_parts(publication, &(struct iovec){(void *)data, length}, length, 0);

    int32_t frame_length = FRAME_HEADER_LENGTH + (int32_t)length;
    struct place place = {0};
    int64_t result = reserve(publication, frame_align(frame_length), &place);
    if (UNLIKELY(result < 0))
        return result;
    struct frame *frame = begin_frame(&publication->log, &place, frame_length, FRAME_FLAGS_WHOLE);
    if (LIKELY(length > 0))
        memcpy(frame + 1, data, length);
    commit(publication, frame, frame_length);
    return result;
}

int64_t skua_publication_offerv(struct skua_publication *publication, const struct iovec *parts,
                                size_t part_count)
{
    return skua_publication_offer_reserved(publication, parts, part_count, 0);
}

int64_t skua_publication_offer_reserved(struct skua_publication *publication,
                                        const struct iovec *parts, size_t part_count,
                                        int64_t reserved_value)
{
    if (UNLIKELY(!handle_is_ready(&publication->handle)))
        return reserve_not_ready(publication);
    size_t length = 0;
    for (size_t i = 0; i < part_count; i++) {
        if (__builtin_add_overflow(length, parts[i].iov_len, &length))
            length = SIZE_MAX;
    }
    return offer_parts(publication, parts, length, reserved_value);
}

int64_t skua_publication_claim(struct skua_publication *publication, size_t length, void **data)
{
    if (UNLIKELY(!handle_is_ready(&publication->handle)))
        return reserve_not_ready(publication);
    if (UNLIKELY(length > publication->max_payload_length))
        return failure(SKUA_ERROR_USAGE,
                       "a claim of %zu bytes is longer than this publication's most, %zu\n"
                       "offer the message instead, or raise the channel's mtu",
                       length, publication->max_payload_length);

    int32_t frame_length = FRAME_HEADER_LENGTH + (int32_t)length;
    struct place place = {0};
    int64_t result = reserve(publication, frame_align(frame_length), &place);
    if (LIKELY(result >= 0))
        *data = begin_frame(&publication->log, &place, frame_length, FRAME_FLAGS_WHOLE) + 1;
    return result;
}

static struct frame *claimed_frame(void *data)
{
    return (struct frame *)data - 1;
}

void skua_publication_commit(struct skua_publication *publication, void *data)
{
    /* A claim that was held for so long that the driver padded it over stays padding. */
    struct frame *frame = claimed_frame(data);
    int32_t length = frame_length(frame);
    if (LIKELY(length < 0))
        commit(publication, frame, wrapping_sub(0, length));
}

void skua_publication_abort(struct skua_publication *publication, void *data)
{
    struct frame *frame = claimed_frame(data);
    if (frame_length(frame) < 0)
        frame->type = FRAME_TYPE_PADDING;
    skua_publication_commit(publication, data);
}

void skua_claim_set_reserved_value(void *data, int64_t value)
{
    claimed_frame(data)->reserved_value = value;
}
