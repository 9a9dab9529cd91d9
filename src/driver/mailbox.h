/* mailbox.h: carries mail from one agent to another, loses none of it, and wakes the consumer.
 *
 * Posting only stages an item of mail. The producer flushes when its mail may be seen: the sender
 * and the receiver at the end of each cycle, the conductor once it has recorded what they rely on.
 *
 * A flush passes all the staged mail at once, however much, and a consumer takes all that
 * mailbox_unread counts before it does anything else. So no agent acts on a part of a transaction,
 * or on a part of the state that a take-over restores, and no agent ever waits for another.
 *
 * Threads:   one producer and one consumer.
 * Ownership: the runtime's. Embed it in memory from memory_new_aligned. */
#pragma once

#include "base/array.h"
#include "base/bits.h"
#include "bell/wakeup.h"

#include <stdalign.h>
#include <stdatomic.h>

struct mailbox_batch;

struct mailbox {
    size_t mail_size;
    size_t capacity; /* See mailbox_is_full. */
    struct wakeup *consumer;
    _Atomic int64_t *full_count; /* A system counter: times that it was found full. May be NULL. */
    _Atomic size_t flushed_count;

    /* Only the producer uses these. */
    alignas(CACHE_LINE) struct bytes staged;
    struct mailbox_batch *newest;

    /* Only the consumer writes these. */
    alignas(CACHE_LINE) _Atomic size_t taken_count;
    struct mailbox_batch *oldest;
    size_t taken_length; /* Of the oldest batch. */
};

void mailbox_init(struct mailbox *mailbox, size_t mail_size, size_t capacity,
                  struct wakeup *consumer, _Atomic int64_t *full_count);
void mailbox_free(struct mailbox *mailbox);

void mailbox_post(struct mailbox *mailbox, const void *mail);

static inline bool mailbox_has_staged(const struct mailbox *mailbox)
{
    return mailbox->staged.count > 0;
}

/* Returns how many items it passed on. */
int mailbox_flush_staged(struct mailbox *mailbox);

static inline int mailbox_flush(struct mailbox *mailbox)
{
    return mailbox_has_staged(mailbox) ? mailbox_flush_staged(mailbox) : 0;
}

/* How many items have been flushed and not taken. It never counts a part of a flush. */
static inline size_t mailbox_unread(const struct mailbox *mailbox)
{
    /* Acquire: the counted items, and whatever they point to, are complete. */
    return atomic_load_explicit(&mailbox->flushed_count, memory_order_acquire) -
           atomic_load_explicit(&mailbox->taken_count, memory_order_relaxed);
}

/* Whether the consumer is far behind. A full mailbox still takes every item, so it is the producer
 * that keeps it bounded: while this holds, it posts only what it must. */
static inline bool mailbox_is_full(const struct mailbox *mailbox)
{
    return mailbox_unread(mailbox) >= mailbox->capacity;
}

/* Adds 1 to `full_count`. A producer calls it when it leaves an item out. */
void mailbox_count_full(const struct mailbox *mailbox);

/* False if nothing is unread. */
bool mailbox_take(struct mailbox *mailbox, void *mail);

/* Once both agents have stopped: takes unread and then staged items, to free what they own. */
bool mailbox_take_leftover(struct mailbox *mailbox, void *mail);
