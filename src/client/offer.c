/* The publisher's data path: reserve room in the log, write the frames, commit them. */
#include "client/publication.h"

#define ALWAYS_INLINE __attribute__((always_inline)) static inline
#define OUT_OF_LINE __attribute__((noinline)) static

/* An offer may have to rotate the term, and may lose the race for that to another publisher. After
 * more attempts than that it reports back pressure, so that it never loops for long. */
enum { RESERVE_ATTEMPTS = 4 };

/* A result that never reaches the caller: the term is used up, and the next is ready. */
enum { ROTATED = INT32_MIN };

static struct place place_at(const struct log *log, int64_t position)
{
    return (struct place){.term = log_term(log, position),
                          .position = position,
                          .term_id = log_term_id(log, position),
                          .term_offset = log_term_offset(log, position)};
}

static void move_to(struct skua_publication *publication, int32_t term_count, int32_t term_offset)
{
    const struct log *log = &publication->log;
    publication->tail = &log->metadata->tails[log_partition(term_count)];
    publication->next = place_at(log, (int64_t)term_count * log->term_length);
    publication->next.position += term_offset;
    publication->next.term_offset = term_offset;
}

void publication_find_place(struct skua_publication *publication)
{
    const struct log *log = &publication->log;
    int32_t term_count = atomic_load(&log->metadata->active_term_count);
    int64_t tail = atomic_load(&log->metadata->tails[log_partition(term_count)]);
    move_to(publication, term_count, log_tail_offset(log, tail) & -FRAME_ALIGNMENT);
}

static int64_t stream_full(void)
{
    return failure(SKUA_ERROR_STREAM_FULL, "the publication has reached its highest position\n"
                                           "add a new one, and give it a longer term-length");
}

OUT_OF_LINE int64_t at_limit(const struct log *log, int64_t position, int32_t length)
{
    if (position + length >= log_max_position(log))
        return stream_full();
    return log_is_connected(log) ? SKUA_BACK_PRESSURED : SKUA_NOT_CONNECTED;
}

OUT_OF_LINE int64_t not_ready(const struct skua_publication *publication)
{
    int state = handle_status(&publication->handle);
    return state < 0 ? state : SKUA_NOT_CONNECTED;
}

/* Pads the rest of a term and rotates the log. It is called by the publisher whose claim, from
 * `term_offset` on, went past the end of the term. */
OUT_OF_LINE int64_t finish_term(struct skua_publication *publication, int32_t term_count,
                                uint32_t term_offset)
{
    const struct log *log = &publication->log;
    if (term_offset < (uint32_t)log->term_length) {
        log_write_padding(log, (int64_t)term_count * log->term_length + term_offset,
                          log->term_length - (int32_t)term_offset);
        /* Sleepers are woken for the padding too: with a small window, no message can follow until
         * the padding has been consumed. */
        bell_pull(&publication->cord);
    }
    if (term_count == INT32_MAX)
        return stream_full();
    log_rotate(log, term_count);
    return ROTATED;
}

OUT_OF_LINE int64_t finish_exclusive_term(struct skua_publication *publication)
{
    const struct log *log = &publication->log;
    struct place *next = &publication->next;
    int32_t term_count = wrapping_sub(next->term_id, log->initial_term_id);
    atomic_store_explicit(publication->tail, log_tail(next->term_id, log->term_length),
                          memory_order_release);
    int64_t result = finish_term(publication, term_count, (uint32_t)next->term_offset);
    if (result == ROTATED)
        move_to(publication, term_count + 1, 0);
    else
        move_to(publication, term_count, log->term_length);
    return result;
}

ALWAYS_INLINE int64_t reserve_exclusive(struct skua_publication *publication, int32_t length,
                                        struct place *place)
{
    *place = publication->next;
    if (UNLIKELY(place->position >= counter_get(publication->limit)))
        return at_limit(&publication->log, place->position, length);
    int32_t end_offset = place->term_offset + length;
    if (UNLIKELY(end_offset > publication->log.term_length))
        return finish_exclusive_term(publication);
    atomic_store_explicit(publication->tail, log_tail(place->term_id, end_offset),
                          memory_order_release);
    publication->next.term_offset = end_offset;
    publication->next.position = place->position + length;
    return place->position + length;
}

ALWAYS_INLINE int64_t reserve_shared(struct skua_publication *publication, int32_t length,
                                     struct place *place)
{
    const struct log *log = &publication->log;
    int32_t term_count =
        atomic_load_explicit(&log->metadata->active_term_count, memory_order_acquire);
    int32_t partition = log_partition(term_count);
    _Atomic int64_t *tail_word = &log->metadata->tails[partition];
    int64_t tail = atomic_load_explicit(tail_word, memory_order_acquire);
    if (UNLIKELY(wrapping_sub(log_tail_term_id(tail), log->initial_term_id) != term_count ||
                 term_count < 0))
        return ROTATED;
    int64_t position = (int64_t)term_count * log->term_length + log_tail_offset(log, tail);
    if (UNLIKELY(position >= counter_get(publication->limit)))
        return at_limit(log, position, length);
    /* The term is used up, so nothing more is added to its tail. Enough additions would overflow
     * the offset into the term id, which shares the word. */
    if (UNLIKELY((uint32_t)tail >= (uint32_t)log->term_length))
        return finish_term(publication, term_count, (uint32_t)tail);

    /* This thread may have been descheduled since it read the tail, so only the value that the
     * addition returns says where the claim lies. */
    tail = atomic_fetch_add(tail_word, length);
    place->term_id = log_tail_term_id(tail);
    term_count = wrapping_sub(place->term_id, log->initial_term_id);
    uint32_t term_offset = (uint32_t)tail & (uint32_t)-FRAME_ALIGNMENT;
    if (UNLIKELY(term_offset > (uint32_t)(log->term_length - length)))
        return finish_term(publication, term_count, term_offset);
    place->term = log->terms + ((int64_t)partition << log->term_shift);
    place->term_offset = (int32_t)term_offset;
    place->position = (int64_t)term_count * log->term_length + term_offset;
    return UNLIKELY(term_count < 0) ? ROTATED : place->position + length;
}

/* Claims `length` bytes of frames. Returns the position after them, or why it could not. */
ALWAYS_INLINE int64_t reserve(struct skua_publication *publication, int32_t length,
                              struct place *place)
{
    for (int attempt = 0; attempt < RESERVE_ATTEMPTS; attempt++) {
        int64_t result = publication->exclusive ? reserve_exclusive(publication, length, place)
                                                : reserve_shared(publication, length, place);
        if (LIKELY(result != ROTATED))
            return result;
    }
    return SKUA_BACK_PRESSURED;
}

/* Writes a header that marks the frame as being written. The reserved value is already zero. */
ALWAYS_INLINE struct frame *begin_frame(const struct log *log, const struct place *place,
                                        int32_t length, uint8_t flags)
{
    struct frame *frame = frame_at(place->term, place->term_offset);
    frame_publish(frame, -length);
    /* If the process dies or stalls here, the driver pads the frame over, and needs the negative
     * length for that. So the length must be visible before any other byte of the frame. A release
     * store alone does not hold back the stores after it, on processors that reorder them. */
    atomic_thread_fence(memory_order_release);
    frame->version = 0;
    frame->flags = flags;
    frame->type = FRAME_TYPE_DATA;
    frame->term_offset = place->term_offset;
    frame->session_id = log->session_id;
    frame->stream_id = log->stream_id;
    frame->term_id = place->term_id;
    return frame;
}

/* Every message and every aborted claim becomes visible through here. */
ALWAYS_INLINE void commit(struct skua_publication *publication, struct frame *frame, int32_t length)
{
    frame_publish(frame, length);
    bell_pull(&publication->cord);
}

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
OUT_OF_LINE int64_t offer_parts(struct skua_publication *publication, const struct iovec *parts,
                                size_t length)
{
    if (length > publication->max_message_length)
        return failure(SKUA_ERROR_USAGE,
                       "a message of %zu bytes is longer than this publication's most, %zu\n"
                       "that is an eighth of its term-length, up to 16 MiB",
                       length, publication->max_message_length);
    const struct log *log = &publication->log;
    int32_t remaining = (int32_t)length;
    int32_t max_payload = log->mtu_length - FRAME_HEADER_LENGTH;
    int32_t frame_count = remaining <= max_payload ? 1 : (remaining - 1) / max_payload + 1;
    struct place place = {0};
    int64_t result =
        reserve(publication, frame_align(remaining + frame_count * FRAME_HEADER_LENGTH), &place);
    if (result < 0)
        return result;

    struct gather gather = {parts, 0};
    for (int32_t i = 0; i < frame_count; i++) {
        int32_t payload = min_i32(remaining, max_payload);
        int flags = (i == 0 ? FRAME_FLAG_BEGIN : 0) | (i == frame_count - 1 ? FRAME_FLAG_END : 0);
        struct frame *frame =
            begin_frame(log, &place, FRAME_HEADER_LENGTH + payload, (uint8_t)flags);
        gather_into(&gather, (uint8_t *)(frame + 1), (size_t)payload);
        commit(publication, frame, FRAME_HEADER_LENGTH + payload);
        place.term_offset += log->mtu_length;
        remaining -= payload;
    }
    return result;
}

int64_t skua_publication_offer(struct skua_publication *publication, const void *data,
                               size_t length)
{
    if (UNLIKELY(!handle_is_ready(&publication->handle)))
        return not_ready(publication);
    if (UNLIKELY(length > publication->max_payload_length))
        return offer_parts(publication, &(struct iovec){(void *)data, length}, length);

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
    if (UNLIKELY(!handle_is_ready(&publication->handle)))
        return not_ready(publication);
    size_t length = 0;
    for (size_t i = 0; i < part_count; i++) {
        if (__builtin_add_overflow(length, parts[i].iov_len, &length))
            length = SIZE_MAX;
    }
    return offer_parts(publication, parts, length);
}

int64_t skua_publication_claim(struct skua_publication *publication, size_t length, void **data)
{
    if (UNLIKELY(!handle_is_ready(&publication->handle)))
        return not_ready(publication);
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
