#include "driver/conductor/sources/skips.h"

#include "base/text.h"
#include "driver/conductor/core/report.h"
#include "os/clock.h"

#include <inttypes.h>
#include <stdio.h>

/* An outage can hit thousands of streams at once. These lines have a quota of their own, so that
 * they neither fill the disk nor use up the quota of errors. */
#define LINES_PER_PERIOD 20
#define QUOTA_PERIOD_NS (60 * SECOND_NS)

struct history_entry source_entry(const struct source *source, enum history_kind kind)
{
    return (struct history_entry){.kind = (int32_t)kind,
                                  .stream_id = source->log.stream_id,
                                  .session_id = source->log.session_id,
                                  .subject_id = source->record->id};
}

struct skip_account skips_account(const struct conductor *c, const struct source *source,
                                  enum history_reason reason, const struct address *origin,
                                  const char *channel)
{
    struct skip_account account = {.endpoint_id =
                                       source->endpoint ? source->endpoint->record.id : 0,
                                   .stream_id = source->log.stream_id,
                                   .session_id = source->log.session_id,
                                   .reason = (int32_t)reason,
                                   .initial_term_id = source->record->geometry.initial_term_id};
    history_find_account(&c->params.context->history, &account);
    account.source = origin ? *origin : (struct address){0};
    text_copy(account.channel, sizeof account.channel, channel, strlen(channel));
    return account;
}

void skips_charge(const struct conductor *c, struct skip_account *account, int64_t length)
{
    history_charge(&c->params.context->history, account, length, os_epoch_ms());
}

void skips_report(struct conductor *c, struct history_entry entry, const char *channel)
{
    report_history(c, entry, channel);
    struct line_quota *quota = &c->skip_lines;
    if (quota->count == 0 || has_elapsed(c, quota->period_ns, QUOTA_PERIOD_NS))
        *quota = (struct line_quota){.period_ns = c->now_ns};
    if (quota->count > LINES_PER_PERIOD)
        return;
    if (++quota->count > LINES_PER_PERIOD) {
        c->params.on_warning(c->params.user, "further skipped bytes are left out of this log for "
                                             "up to a minute; see skua loss and skua events");
        return;
    }
    char text[ERROR_TEXT_CAPACITY];
    snprintf(text, sizeof text,
             "skipped %" PRId64 " bytes of stream %d, session %d%s%s, because %s; channel=%s",
             entry.length, entry.stream_id, entry.session_id, entry.address.family ? ", from " : "",
             address_text(&entry.address).text, history_reason_text(entry.reason), channel);
    text_sanitize(text, sizeof text, text, strlen(text));
    c->params.on_warning(c->params.user, text);
}
