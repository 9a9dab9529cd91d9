/* conductor_mail.h: how the sender and the receiver keep their mail to the conductor bounded.
 *
 * Remote peers can cause some mail at any rate, and the conductor may be stalled. While its mailbox
 * is full, items of mail that will come again or that only inform are left out. The other items are
 * bounded by the number of resources, because each says that a resource has changed state. That
 * number is bounded too: while the mailbox is full the sender admits no new receiver, and the
 * receiver asks for only a limited number of images.
 *
 * Threads:   the mailbox's producer.
 * Ownership: takes the mail's text. */
#pragma once

#include "driver/mail.h"
#include "driver/mailbox.h"

static inline bool conductor_mail_is_dispensable(enum conductor_mail_kind kind)
{
    return kind == CONDUCTOR_ERROR || kind == CONDUCTOR_END_CONFIRMED ||
           kind == CONDUCTOR_RESPONSE_SESSION || kind == CONDUCTOR_DESTINATION_SILENT ||
           kind == CONDUCTOR_CONTROL_SILENT;
}

static inline void conductor_mail_post(struct mailbox *mailbox, const struct conductor_mail *mail)
{
    if (conductor_mail_is_dispensable(mail->kind) && mailbox_is_full(mailbox)) {
        mailbox_count_full(mailbox);
        free(mail->text);
    } else {
        mailbox_post(mailbox, mail);
    }
}
