#include "driver/conductor/images/image_history.h"

#include "driver/conductor/core/report.h"
#include "driver/conductor/sources/skips.h"

#define PADDING_REPORT_INTERVAL_NS (10 * SECOND_NS)

static struct history_entry entry_of(const struct image *image, enum history_kind kind,
                                     enum history_reason reason)
{
    struct history_entry entry = source_entry(&image->source, kind);
    entry.reason = (int32_t)reason;
    entry.address = image->record.origin;
    return entry;
}

static struct skip_account account_of(const struct conductor *c, const struct image *image,
                                      enum history_reason reason)
{
    return skips_account(c, &image->source, reason, &image->record.origin, image->uri);
}

static void report(struct conductor *c, const struct image *image, enum history_reason reason,
                   int64_t length)
{
    struct history_entry entry = entry_of(image, HISTORY_SKIPPED, reason);
    entry.length = length;
    if (length > 0)
        skips_report(c, entry, image->uri);
}

/* Clients can write both positions. */
static int64_t distance(int64_t from, int64_t to)
{
    return from >= 0 && to > from ? to - from : 0;
}

void image_history_on_open(struct conductor *c, const struct image *image,
                           const struct subscription *taker)
{
    report_history(c, entry_of(image, HISTORY_IMAGE_OPENED, REASON_NONE), image->uri);
    for (enum history_reason reason = REASON_SILENCE; reason <= REASON_BAD_LOG; reason++) {
        struct skip_account account = account_of(c, image, reason);
        if (account.subscription_id == 0)
            continue;
        /* A subscription that came after the break has missed nothing that was meant for it. */
        int64_t length = taker->record.id <= account.subscription_id
                             ? distance(account.position, counter_get(image->link.position))
                             : 0;
        account.subscription_id = 0;
        skips_charge(c, &account, length);
        report(c, image, reason, length);
    }
}

void image_history_on_close(struct conductor *c, const struct image *image,
                            enum history_reason reason)
{
    report_history(c, entry_of(image, HISTORY_IMAGE_CLOSED, reason), image->uri);
}

void image_history_on_break(struct conductor *c, const struct image *image,
                            enum history_reason reason, int64_t position)
{
    bool has_timed_out = reason == REASON_SILENCE || reason == REASON_OVERRUN;
    struct history_entry entry =
        entry_of(image, has_timed_out ? HISTORY_IMAGE_TIMED_OUT : HISTORY_IMAGE_CLOSED, reason);
    entry.duration_ns = has_timed_out ? c->config->image_liveness_timeout_ns : 0;
    report_history(c, entry, image->uri);

    /* What is known to be missing is charged now, since the sender may never come back. After a
     * recovery an image can break a second time, and is not charged again. */
    struct skip_account account = account_of(c, image, reason);
    if (account.subscription_id != 0)
        position = max_i64(position, account.position);
    account.position = max_i64(position, counter_get(image->link.high_water_mark));
    LIST_EACH (struct reader, reader, &image->source.readers, source_node)
        account.subscription_id = max_i64(account.subscription_id, reader->subscription->record.id);
    int64_t length = distance(position, account.position);
    skips_charge(c, &account, length);
    report(c, image, reason, length);
}

void image_history_collect_padding(struct conductor *c, struct image *image, bool is_last)
{
    int64_t length = atomic_exchange(&image->link.padded_length, 0);
    if (length > 0) {
        struct skip_account account = account_of(c, image, REASON_UNRELIABLE);
        skips_charge(c, &account, length);
        image->unreported_length += length;
    }
    if (image->unreported_length == 0 || (!is_last && c->now_ns < image->report_due_ns))
        return;
    report(c, image, REASON_UNRELIABLE, image->unreported_length);
    image->unreported_length = 0;
    image->report_due_ns = c->now_ns + PADDING_REPORT_INTERVAL_NS;
}
