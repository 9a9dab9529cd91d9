#include "base/queue.h"

#include "base/memory.h"

#include <string.h>

void queue_init(struct queue *queue, size_t capacity, size_t item_size)
{
    *queue = (struct queue){
        .slots = memory_new(capacity * item_size), .capacity = capacity, .item_size = item_size};
}

void queue_free(struct queue *queue)
{
    free(queue->slots);
    queue->slots = NULL;
}

static void *slot_at(const struct queue *queue, size_t index)
{
    return queue->slots + (index & (queue->capacity - 1)) * queue->item_size;
}

bool queue_push(struct queue *queue, const void *item)
{
    size_t tail = atomic_load_explicit(&queue->tail, memory_order_relaxed);
    if (tail - queue->head_seen == queue->capacity) {
        /* Acquire: the consumer has finished reading the slot that is about to be reused. */
        queue->head_seen = atomic_load_explicit(&queue->head, memory_order_acquire);
        if (tail - queue->head_seen == queue->capacity)
            return false;
    }
    memcpy(slot_at(queue, tail), item, queue->item_size);
    atomic_store_explicit(&queue->tail, tail + 1, memory_order_release);
    return true;
}

bool queue_pop(struct queue *queue, void *item)
{
    size_t head = atomic_load_explicit(&queue->head, memory_order_relaxed);
    if (head == queue->tail_seen) {
        /* Acquire: the item, and whatever it points to, is complete. */
        queue->tail_seen = atomic_load_explicit(&queue->tail, memory_order_acquire);
        if (head == queue->tail_seen)
            return false;
    }
    memcpy(item, slot_at(queue, head), queue->item_size);
    atomic_store_explicit(&queue->head, head + 1, memory_order_release);
    return true;
}
