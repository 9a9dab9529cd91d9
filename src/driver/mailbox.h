/* mailbox.h: carries messages from one agent to another, loses none, and wakes the reader.
 *
 * Posting only stages a message. The writer flushes when its messages may be seen: the sender and
 * the receiver at the end of each cycle, the conductor once it has recorded what they rely on. What
 * the queue cannot take stays staged for the next flush, so no agent ever waits for another.
 *
 * Threads:   one writer and one reader.
 * Ownership: the host's. Embed it in memory from memory_new_aligned. */
#pragma once

#include "base/array.h"
#include "base/queue.h"

/* How others wake the thread that runs an agent. Agents that share a thread share one. */
struct wakeup {
    alignas(CACHE_LINE) _Atomic bool sleeping;
    int waker; /* From os_waker_open; negative if nobody ever sleeps on it. */
};

/* Call it after making work visible. It is a system call only if the thread sleeps. */
void wakeup_ring(struct wakeup *wakeup);

/* The sleeper calls this, then looks for work once more, sleeps on the waker if there is none, and
 * calls wakeup_disarm. */
void wakeup_arm(struct wakeup *wakeup);
void wakeup_disarm(struct wakeup *wakeup);

struct mailbox {
    struct queue queue;
    /* The writer's. */
    alignas(CACHE_LINE) struct bytes staged;
    size_t passed_length; /* Of its front, which is in the queue already. */
    struct wakeup *reader;
    _Atomic int64_t *full_count; /* A system counter: flushes that met a full queue. */
};

void mailbox_init(struct mailbox *mailbox, size_t message_size, struct wakeup *reader,
                  _Atomic int64_t *full_count);
void mailbox_free(struct mailbox *mailbox);

void mailbox_post(struct mailbox *mailbox, const void *message);

/* Returns how many messages it passed on. */
int mailbox_flush_staged(struct mailbox *mailbox);

/* While this holds, the writer must not sleep for long, and should post only what it must. */
static inline bool mailbox_has_backlog(const struct mailbox *mailbox)
{
    return mailbox->staged.count > 0;
}

static inline int mailbox_flush(struct mailbox *mailbox)
{
    return mailbox_has_backlog(mailbox) ? mailbox_flush_staged(mailbox) : 0;
}

static inline bool mailbox_take(struct mailbox *mailbox, void *message)
{
    return !queue_is_empty(&mailbox->queue) && queue_pop(&mailbox->queue, message);
}

/* Once both agents have stopped: takes queued and then staged messages, to free what they own. */
bool mailbox_take_leftover(struct mailbox *mailbox, void *message);
