#include "shm/broadcast.h"

#include "base/bits.h"

#include <assert.h>
#include <string.h>

/* The driver may overwrite a record while a client copies it, so both move whole atomic words.
 * Before it writes, the driver raises `tail_intent` to the end of the new record, and its release
 * stores keep that ahead of the data. After it has copied, a client checks `tail_intent` again, and
 * its acquire loads keep that check behind the copy. */
enum { WORD = 8, TYPE_PADDING = -1 };

static _Atomic uint64_t *word_at(const struct broadcast *broadcast, int32_t index)
{
    return (_Atomic uint64_t *)(broadcast->buffer + index);
}

static int32_t index_of(const struct broadcast *broadcast, int64_t position)
{
    return (int32_t)(position & (broadcast->capacity - WORD));
}

static int64_t advance(int64_t position, int64_t length)
{
    return (int64_t)((uint64_t)position + (uint64_t)length);
}

static void write_header(const struct broadcast *broadcast, int32_t index, int32_t length,
                         int32_t type)
{
    uint64_t header = (uint64_t)(uint32_t)type << 32 | (uint32_t)length;
    atomic_store_explicit(word_at(broadcast, index), header, memory_order_release);
}

static int32_t padding_before(const struct broadcast *broadcast, int64_t tail, int32_t length)
{
    int32_t room = broadcast->capacity - index_of(broadcast, tail);
    return WORD + length > room ? room : 0;
}

void broadcast_view(struct broadcast *broadcast, void *section, int32_t section_length)
{
    broadcast->buffer = section;
    broadcast->capacity = section_length - BROADCAST_TRAILER_LENGTH;
    broadcast->trailer = (struct broadcast_trailer *)(broadcast->buffer + broadcast->capacity);
}

int64_t broadcast_tail_after(const struct broadcast *broadcast, int64_t tail, int32_t length)
{
    return advance(tail, padding_before(broadcast, tail, length) + align_up(WORD + length, WORD));
}

void broadcast_write(const struct broadcast *broadcast, int32_t type, const void *payload,
                     int32_t length)
{
    assert(length >= 0 && length <= broadcast->capacity / 8);
    struct broadcast_trailer *trailer = broadcast->trailer;
    int64_t tail = broadcast_tail(broadcast);
    int64_t end = broadcast_tail_after(broadcast, tail, length);

    /* A driver that crashed in mid-write may have spoilt older records up to the intent that it
     * announced, so the intent is never lowered. */
    if (atomic_load_explicit(&trailer->tail_intent, memory_order_relaxed) < end)
        atomic_store_explicit(&trailer->tail_intent, end, memory_order_release);

    int32_t padding = padding_before(broadcast, tail, length);
    if (padding > 0)
        write_header(broadcast, index_of(broadcast, tail), padding, TYPE_PADDING);
    int64_t start = advance(tail, padding);
    int32_t index = index_of(broadcast, start);
    write_header(broadcast, index, WORD + length, type);
    for (int32_t done = 0; done < length; done += WORD) {
        uint64_t word = 0;
        memcpy(&word, (const uint8_t *)payload + done, (size_t)min_i32(WORD, length - done));
        atomic_store_explicit(word_at(broadcast, index + WORD + done), word, memory_order_release);
    }
    atomic_store_explicit(&trailer->latest, start, memory_order_release);
    atomic_store_explicit(&trailer->tail, end, memory_order_release);
}

void broadcast_listener_init(struct broadcast_listener *listener, const struct broadcast *broadcast)
{
    *listener = (struct broadcast_listener){*broadcast, broadcast_tail(broadcast)};
}

static bool is_lapped(const struct broadcast_listener *listener)
{
    const struct broadcast *broadcast = &listener->broadcast;
    return atomic_load_explicit(&broadcast->trailer->tail_intent, memory_order_acquire) >=
           advance(listener->position, broadcast->capacity);
}

/* Copies the record at `position`, and returns the bytes that it occupies, or 0 if its length is
 * impossible. */
static int32_t copy_record(const struct broadcast *broadcast, int64_t position,
                           struct broadcast_record *record)
{
    int32_t index = index_of(broadcast, position);
    uint64_t header = atomic_load_explicit(word_at(broadcast, index), memory_order_acquire);
    int32_t length = (int32_t)header;
    if (length < WORD || length > broadcast->capacity - index)
        return 0;
    record->type = (int32_t)(header >> 32);
    record->length = record->type == TYPE_PADDING ? 0 : min_i32(length - WORD, record->capacity);
    for (int32_t done = 0; done < record->length; done += WORD) {
        uint64_t word =
            atomic_load_explicit(word_at(broadcast, index + WORD + done), memory_order_acquire);
        memcpy(record->payload + done, &word, (size_t)min_i32(WORD, record->length - done));
    }
    return align_up_i32(length, WORD);
}

enum broadcast_read broadcast_read(struct broadcast_listener *listener,
                                   struct broadcast_record *record)
{
    const struct broadcast *broadcast = &listener->broadcast;
    while (listener->position < broadcast_tail(broadcast)) {
        int32_t occupied = copy_record(broadcast, listener->position, record);
        if (occupied == 0 || is_lapped(listener)) {
            listener->position = broadcast_tail(broadcast);
            return BROADCAST_LAPPED;
        }
        listener->position = advance(listener->position, occupied);
        if (record->type != TYPE_PADDING)
            return BROADCAST_RECORD;
    }
    return BROADCAST_EMPTY;
}
