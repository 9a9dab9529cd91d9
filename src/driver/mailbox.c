#include "driver/mailbox.h"

/* The items of one flush. Batches form a list that the producer extends and the consumer frees. The
 * consumer keeps the last one until another follows it, because the producer links the next to it.
 */
struct mailbox_batch {
    struct mailbox_batch *next;
    size_t length;
    unsigned char items[];
};

void mailbox_init(struct mailbox *mailbox, size_t mail_size, size_t capacity,
                  struct wakeup *consumer, _Atomic int64_t *full_count)
{
    *mailbox = (struct mailbox){.mail_size = mail_size,
                                .capacity = capacity,
                                .consumer = consumer,
                                .full_count = full_count};
    mailbox->oldest = mailbox->newest = NEW(struct mailbox_batch);
}

static void free_oldest(struct mailbox *mailbox)
{
    struct mailbox_batch *next = mailbox->oldest->next;
    free(mailbox->oldest);
    mailbox->oldest = next;
    mailbox->taken_length = 0;
}

void mailbox_free(struct mailbox *mailbox)
{
    while (mailbox->oldest)
        free_oldest(mailbox);
    ARRAY_FREE(&mailbox->staged);
}

void mailbox_post(struct mailbox *mailbox, const void *mail)
{
    bytes_append(&mailbox->staged, mail, mailbox->mail_size);
}

static int pass_on(struct mailbox *mailbox)
{
    struct bytes *staged = &mailbox->staged;
    size_t count = staged->count / mailbox->mail_size;
    struct mailbox_batch *batch = memory_new(sizeof *batch + staged->count);
    batch->length = staged->count;
    memcpy(batch->items, staged->items, staged->count);
    staged->count = 0;
    mailbox->newest->next = batch;
    mailbox->newest = batch;
    /* Release: a consumer that sees the count sees the whole batch, and the link to it. */
    atomic_fetch_add_explicit(&mailbox->flushed_count, count, memory_order_release);
    return (int)count;
}

void mailbox_count_full(const struct mailbox *mailbox)
{
    if (mailbox->full_count)
        atomic_fetch_add_explicit(mailbox->full_count, 1, memory_order_relaxed);
}

int mailbox_flush_staged(struct mailbox *mailbox)
{
    if (mailbox_is_full(mailbox))
        mailbox_count_full(mailbox);
    int count = pass_on(mailbox);
    wakeup_ring(mailbox->consumer);
    return count;
}

bool mailbox_take(struct mailbox *mailbox, void *mail)
{
    if (mailbox_unread(mailbox) == 0)
        return false;
    if (mailbox->taken_length == mailbox->oldest->length)
        free_oldest(mailbox);
    memcpy(mail, mailbox->oldest->items + mailbox->taken_length, mailbox->mail_size);
    mailbox->taken_length += mailbox->mail_size;
    atomic_fetch_add_explicit(&mailbox->taken_count, 1, memory_order_relaxed);
    return true;
}

bool mailbox_take_leftover(struct mailbox *mailbox, void *mail)
{
    if (mailbox_has_staged(mailbox))
        pass_on(mailbox);
    return mailbox_take(mailbox, mail);
}
