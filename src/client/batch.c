/* Offers many messages under one reservation. They are ordinary frames, but the first one's length
 * is stored last, so a reader finds them all at once. It then does not follow the writer from frame
 * to frame, taking away each cache line as it is being written. */
#include "client/framing.h"

/* How far ahead of its writing the publisher asks for cache lines, which were last in the hands of
 * the driver that cleaned them. */
enum { PREFETCH_DISTANCE = 2048, PREFETCH_STEP = 64 };

struct batch {
    int count;
    int32_t length; /* Of all its frames. */
};

/* Takes the first message, and as many more as single offers would place before the limit and the
 * end of the term. A batch is no longer than the longest message, since that is how far the driver
 * allows for a publisher to pass its limit. */
static struct batch plan(const struct skua_publication *publication, const struct iovec *messages,
                         size_t count)
{
    const struct log *log = &publication->log;
    int64_t position =
        publication->exclusive ? publication->next.position : log_publisher_position(log);
    /* Both values come from shared memory, so the subtraction must not overflow for any of them. */
    int64_t window = (int64_t)((uint64_t)counter_get(publication->limit) - (uint64_t)position);
    int32_t room = min_i32(log->term_length - log_term_offset(log, position),
                           (int32_t)publication->max_message_length);
    struct batch batch = {1, framed_length(log, (int32_t)messages[0].iov_len)};
    for (; (size_t)batch.count < count && batch.length < window; batch.count++) {
        size_t length = messages[batch.count].iov_len;
        if (length > (size_t)room)
            break;
        int32_t total = batch.length + framed_length(log, (int32_t)length);
        if (total > room)
            break;
        batch.length = total;
    }
    return batch;
}

ALWAYS_INLINE void prefetch_for_writing(const void *address)
{
#ifdef __x86_64__
    /* The compiler's built-in asks only to read, unless the whole build is for newer processors.
     * Older ones take this instruction as a no-op. */
    __asm__("prefetchw (%0)" : : "r"(address));
#else
    __builtin_prefetch(address, 1);
#endif
}

/* Writes one message's frames and moves `place` on. The length of `first` is left as it is. */
ALWAYS_INLINE void write_message(const struct log *log, struct place *place,
                                 const struct iovec *message, const struct frame *first)
{
    const uint8_t *data = message->iov_base;
    int32_t remaining = (int32_t)message->iov_len;
    uint8_t flags = FRAME_FLAG_BEGIN;
    do {
        int32_t payload = min_i32(remaining, log->mtu_length - FRAME_HEADER_LENGTH);
        int32_t occupied = frame_align(FRAME_HEADER_LENGTH + payload);
        remaining -= payload;
        if (LIKELY(remaining == 0))
            flags |= FRAME_FLAG_END;
        struct frame *frame = frame_at(place->term, place->term_offset);
        for (int32_t offset = 0; offset < occupied; offset += PREFETCH_STEP)
            prefetch_for_writing((const uint8_t *)frame + PREFETCH_DISTANCE + offset);
        if (frame != first)
            frame->length = FRAME_HEADER_LENGTH + payload;
        write_header(frame, log, place, flags);
        if (LIKELY(payload > 0)) {
            memcpy(frame + 1, data, (size_t)payload);
            data += payload;
        }
        place->term_offset += occupied;
        flags = 0;
    } while (UNLIKELY(remaining > 0));
}

int skua_publication_offer_batch(struct skua_publication *publication, const struct iovec *messages,
                                 size_t count, int64_t *position)
{
    if (UNLIKELY(!handle_is_ready(&publication->handle)))
        return (int)reserve_not_ready(publication);
    if (UNLIKELY(count == 0))
        return 0;
    if (UNLIKELY(messages[0].iov_len > publication->max_message_length))
        return refuse_message(publication, messages[0].iov_len);

    struct batch batch = plan(publication, messages, count);
    struct place place = {0};
    int64_t end = reserve(publication, batch.length, &place);
    if (UNLIKELY(end < 0))
        return (int)end;

    /* The first frame claims the whole reservation until the last is written. If this process dies,
     * any driver pads all of it over in one step, and no part of the batch is delivered. */
    struct frame *first = mark_claim(&place, batch.length);
    const struct log log = publication->log;
    for (int i = 0; i < batch.count; i++)
        write_message(&log, &place, &messages[i], first);
    /* A thread that stalled past the unblock time-out has been padded over too, and has sent
     * nothing. It may have written the first header over the padding's since. */
    if (UNLIKELY(frame_length(first) >= 0)) {
        first->type = FRAME_TYPE_PADDING;
        return SKUA_BACK_PRESSURED;
    }
    commit(publication, first,
           min_i32(FRAME_HEADER_LENGTH + (int32_t)messages[0].iov_len, log.mtu_length));
    if (position)
        *position = end;
    return batch.count;
}
