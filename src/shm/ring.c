#include "shm/ring.h"

#include "base/bits.h"

#include <string.h>

enum { HEADER_LENGTH = 8, ALIGNMENT = 8, TYPE_PADDING = -1 };

struct record_header {
    _Atomic int32_t length;
    int32_t type;
};

/* Positions lie in shared memory, so arithmetic on them must survive any value. */
static int64_t distance(int64_t from, int64_t to)
{
    return (int64_t)((uint64_t)to - (uint64_t)from);
}

static int64_t advance(int64_t position, int64_t length)
{
    return (int64_t)((uint64_t)position + (uint64_t)length);
}

static int32_t index_of(const struct ring *ring, int64_t position)
{
    return (int32_t)(position & (ring->capacity - ALIGNMENT));
}

static struct record_header *header_at(const struct ring *ring, int32_t index)
{
    return (struct record_header *)(ring->buffer + index);
}

static int32_t length_at(const struct ring *ring, int32_t index)
{
    return atomic_load_explicit(&header_at(ring, index)->length, memory_order_acquire);
}

static void write_padding(const struct ring *ring, int32_t index, int32_t length)
{
    struct record_header *header = header_at(ring, index);
    header->type = TYPE_PADDING;
    atomic_store_explicit(&header->length, length, memory_order_release);
}

void ring_view(struct ring *ring, void *section, int32_t section_length)
{
    ring->buffer = section;
    ring->capacity = section_length - RING_TRAILER_LENGTH;
    ring->trailer = (struct ring_trailer *)(ring->buffer + ring->capacity);
}

/* Returns the index of `length` bytes that now belong to the caller, or -1. */
static int32_t claim(const struct ring *ring, int32_t length)
{
    for (;;) {
        /* Acquiring the head makes the reader's zeroing visible before this thread writes. */
        int64_t head = ring_head(ring);
        int64_t tail = ring_tail(ring);
        int32_t index = index_of(ring, tail);
        int32_t padding = length > ring->capacity - index ? ring->capacity - index : 0;
        int64_t end = advance(tail, padding + length);
        if (distance(head, end) > ring->capacity) {
            if (ring_head(ring) == head)
                return -1;
        } else if (atomic_compare_exchange_weak(&ring->trailer->tail, &tail, end)) {
            if (padding == 0)
                return index;
            write_padding(ring, index, padding);
            return 0;
        }
    }
}

bool ring_write(const struct ring *ring, int32_t type, const void *payload, int32_t length)
{
    if (length < 0 || length > ring_max_payload_length(ring))
        return false;
    int32_t record_length = HEADER_LENGTH + length;
    int32_t index = claim(ring, align_up_i32(record_length, ALIGNMENT));
    if (index < 0)
        return false;

    /* The negative length, which marks how far the claim extends, is stored by an exchange. No byte
     * of the record can then be written before it, so a dead writer's claim can always be padded
     * over. */
    struct record_header *header = header_at(ring, index);
    atomic_exchange(&header->length, -record_length);
    header->type = type;
    if (length > 0)
        memcpy(header + 1, payload, (size_t)length);
    atomic_store_explicit(&header->length, record_length, memory_order_release);
    return true;
}

enum ring_peek ring_peek(const struct ring *ring, struct ring_record *record)
{
    int64_t head = ring_head(ring);
    int64_t position = head;
    while (distance(head, position) < ring->capacity) {
        int32_t index = index_of(ring, position);
        int32_t length = length_at(ring, index);
        if (length <= 0)
            break;
        int64_t claimed = distance(position, ring_tail(ring));
        if (claimed <= 0)
            break;
        if (length < HEADER_LENGTH || length > ring->capacity - index || length > claimed) {
            *record = (struct ring_record){.next_head = advance(position, claimed)};
            return RING_CORRUPT;
        }
        position = advance(position, align_up(length, ALIGNMENT));
        const struct record_header *header = header_at(ring, index);
        int32_t type = header->type;
        if (type != TYPE_PADDING) {
            *record = (struct ring_record){.type = type,
                                           .length = length - HEADER_LENGTH,
                                           .payload = (const uint8_t *)(header + 1),
                                           .next_head = position};
            return RING_RECORD;
        }
    }
    *record = (struct ring_record){.next_head = position};
    return position == head ? RING_EMPTY : RING_PADDING;
}

void ring_consume(const struct ring *ring, int64_t head)
{
    int64_t old_head = ring_head(ring);
    int64_t length = min_i64(distance(old_head, head), ring->capacity);
    if (length <= 0)
        return;
    int32_t index = index_of(ring, old_head);
    int64_t before_wrap = min_i64(length, ring->capacity - index);
    memset(ring->buffer + index, 0, (size_t)before_wrap);
    memset(ring->buffer, 0, (size_t)(length - before_wrap));
    atomic_store_explicit(&ring->trailer->head, head, memory_order_release);
}

static int32_t next_written(const struct ring *ring, int32_t index, int32_t limit)
{
    while (index < limit && length_at(ring, index) == 0)
        index += ALIGNMENT;
    return index;
}

bool ring_unblock(const struct ring *ring)
{
    int64_t head = ring_head(ring);
    int64_t claimed = distance(head, ring_tail(ring));
    if (claimed <= 0)
        return false;
    int32_t index = index_of(ring, head);
    int32_t length = length_at(ring, index);
    if (length > 0)
        return false;
    if (length < 0) {
        /* The length may be nonsense. It is not checked here, because ring_peek will do that. */
        write_padding(ring, index, length == INT32_MIN ? INT32_MAX : -length);
        return true;
    }

    /* The claim has no length, so its end is wherever the next record begins. If there are only
     * zeroes up to the tail, the last of them may be the newest claim of a live writer, and nothing
     * is done. If they run to the end of the buffer and the tail has wrapped, they are padded,
     * since no later record could ever appear in them. */
    bool wrapped = claimed > ring->capacity - index;
    int32_t limit = wrapped ? ring->capacity : index + (int32_t)claimed;
    int32_t end = next_written(ring, index, limit);
    if (end == index || (end >= limit && !wrapped) || next_written(ring, index, end) != end)
        return false;
    write_padding(ring, index, end - index);
    return true;
}
