/* slot.h: a record in shared memory that one writer replaces while any process reads it.
 *
 * A slot is a sequence number, odd while it is being written, and then the record's words. A writer
 * that dies half-way leaves a slot that nobody reads until it is written again. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct slot {
    _Atomic uint64_t sequence;
    _Atomic uint64_t words[];
};

/* The slot at `index` in a table whose records are `length` bytes long, a multiple of 8. */
static inline struct slot *slot_at(void *table, size_t index, size_t length)
{
    return (struct slot *)((uint8_t *)table + index * (sizeof(struct slot) + length));
}

/* Copies the first `length` bytes unchecked, which is enough for the writer. Whoever sees a word of
 * a newer record then also sees the raised sequence number, since each load acquires. */
static inline void slot_peek(const struct slot *slot, void *record, size_t length)
{
    for (size_t i = 0; i < length / 8; i++) {
        uint64_t word = atomic_load_explicit(&slot->words[i], memory_order_acquire);
        memcpy((uint8_t *)record + i * 8, &word, 8);
    }
}

static inline void slot_write(struct slot *slot, const void *record, size_t length)
{
    uint64_t writing = atomic_load_explicit(&slot->sequence, memory_order_relaxed) | 1;
    atomic_store_explicit(&slot->sequence, writing, memory_order_relaxed);
    for (size_t i = 0; i < length / 8; i++) {
        uint64_t word;
        memcpy(&word, (const uint8_t *)record + i * 8, 8);
        atomic_store_explicit(&slot->words[i], word, memory_order_release);
    }
    atomic_store_explicit(&slot->sequence, writing + 1, memory_order_release);
}

/* False if the slot was being written at every try. */
static inline bool slot_read(const struct slot *slot, void *record, size_t length)
{
    for (int tries = 0; tries < 64; tries++) {
        uint64_t before = atomic_load_explicit(&slot->sequence, memory_order_acquire);
        slot_peek(slot, record, length);
        if (before % 2 == 0 &&
            atomic_load_explicit(&slot->sequence, memory_order_relaxed) == before)
            return true;
    }
    return false;
}
