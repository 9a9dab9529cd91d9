/* queue.h: a bounded queue of fixed-size values between two threads, without locks.
 *
 * Threads:   one pushes, one pops. Each side caches the other's index, so that it reads the other's
 *            cache line only when the queue looks full or empty.
 * Ownership: owns its slots. Embed it in memory from memory_new_aligned. */
#pragma once

#include "base/bits.h"

#include <stdalign.h>
#include <stdatomic.h>

struct queue {
    unsigned char *slots;
    size_t capacity, item_size;

    alignas(CACHE_LINE) _Atomic size_t tail;
    size_t head_seen;

    alignas(CACHE_LINE) _Atomic size_t head;
    size_t tail_seen;
};
_Static_assert(offsetof(struct queue, head) - offsetof(struct queue, tail) >= CACHE_LINE,
               "producer and consumer share no cache line");

/* `capacity` is a power of two. */
void queue_init(struct queue *queue, size_t capacity, size_t item_size);
void queue_free(struct queue *queue);

/* False if the queue is full. */
bool queue_push(struct queue *queue, const void *item);

/* False if the queue is empty. */
bool queue_pop(struct queue *queue, void *item);

/* For the consumer. */
static inline bool queue_is_empty(const struct queue *queue)
{
    return atomic_load_explicit(&queue->tail, memory_order_acquire) ==
           atomic_load_explicit(&queue->head, memory_order_relaxed);
}
