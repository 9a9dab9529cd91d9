#include "driver/mailbox.h"

#include "os/poller.h"

#define MAILBOX_CAPACITY 256

/* Both sides use a read-modify-write on the flag, and those are totally ordered: either the ringer
 * sees the flag raised, or the sleeper, synchronising with it, sees the work. */
void wakeup_ring(struct wakeup *wakeup)
{
    if (atomic_exchange(&wakeup->sleeping, false) && wakeup->waker >= 0)
        os_waker_ring(wakeup->waker);
}

void wakeup_arm(struct wakeup *wakeup)
{
    atomic_exchange(&wakeup->sleeping, true);
}

void wakeup_disarm(struct wakeup *wakeup)
{
    atomic_store_explicit(&wakeup->sleeping, false, memory_order_relaxed);
}

void mailbox_init(struct mailbox *mailbox, size_t message_size, struct wakeup *reader,
                  _Atomic int64_t *full_count)
{
    *mailbox = (struct mailbox){.reader = reader, .full_count = full_count};
    queue_init(&mailbox->queue, MAILBOX_CAPACITY, message_size);
}

void mailbox_free(struct mailbox *mailbox)
{
    queue_free(&mailbox->queue);
    ARRAY_FREE(&mailbox->staged);
}

void mailbox_post(struct mailbox *mailbox, const void *message)
{
    bytes_append(&mailbox->staged, message, mailbox->queue.item_size);
}

static int pass_on(struct mailbox *mailbox)
{
    struct bytes *staged = &mailbox->staged;
    size_t at = mailbox->passed_length;
    int passed = 0;
    for (; at < staged->count && queue_push(&mailbox->queue, staged->items + at); passed++)
        at += mailbox->queue.item_size;
    /* Only once half is gone, so that a long backlog is not moved for every few messages. */
    if (at > 0 && 2 * at >= staged->count) {
        staged->count -= at;
        memmove(staged->items, staged->items + at, staged->count);
        at = 0;
    }
    mailbox->passed_length = at;
    return passed;
}

int mailbox_flush_staged(struct mailbox *mailbox)
{
    int passed = pass_on(mailbox);
    if (mailbox_has_backlog(mailbox) && mailbox->full_count)
        atomic_fetch_add_explicit(mailbox->full_count, 1, memory_order_relaxed);
    if (passed > 0)
        wakeup_ring(mailbox->reader);
    return passed;
}

bool mailbox_take_leftover(struct mailbox *mailbox, void *message)
{
    return mailbox_take(mailbox, message) ||
           (pass_on(mailbox) > 0 && mailbox_take(mailbox, message));
}
