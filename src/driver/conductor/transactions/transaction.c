#include "driver/conductor/transactions/transaction.h"

#include "driver/conductor/core/event_queue.h"
#include "driver/conductor/core/report.h"
#include "driver/conductor/storage/log_file.h"
#include "driver/log_link.h"
#include "os/clock.h"

struct journal_effects transaction_effects(const struct conductor *c)
{
    struct journal_effects effects = {
        .record = {.ring_head = max_i64(c->transaction.ring_head, ring_head(&c->cnc->ring)),
                   .next_session_id = c->next_session_id}};
    event_queue_describe(&c->transaction.events, &c->cnc->broadcast, c->now_ns, &effects);
    return effects;
}

void transaction_redo(struct conductor *c, const struct journal_effects *effects)
{
    event_queue_restore(&c->transaction.events, &c->cnc->broadcast, c->now_ns, effects);
    ring_consume(&c->cnc->ring, effects->record.ring_head);
}

static void warn_of_lost_journal(struct conductor *c, const struct error *err)
{
    report_warning(
        c, "until its state can be saved again, this driver cannot be recovered after a crash: %s",
        err->text);
}

void transaction_checkpoint(struct conductor *c)
{
    struct error err;
    struct journal_effects effects = transaction_effects(c);
    if (journal_rewrite(&c->journal, &effects, &err) < 0)
        warn_of_lost_journal(c, &err);
    event_queue_mark_saved(&c->transaction.events);
}

static struct retired_count count_retired(const struct transaction *transaction)
{
    return (struct retired_count){.counters = transaction->freed_counters.count,
                                  .files = transaction->doomed_files.count,
                                  .stray_logs = transaction->stray_logs.count};
}

/* How many of the retired counters and files may go now. An event that was held back may name any
 * of them, so they then wait, a batch at a time, until the events staged before them are read. */
static struct retired_count take_releasable(struct conductor *c)
{
    struct transaction *transaction = &c->transaction;
    struct retired_count batch = transaction->waiting, none = {0};
    if (!event_queue_is_behind(&transaction->events, c->now_ns)) {
        transaction->waiting = none;
        return count_retired(transaction);
    }
    if (batch.counters + batch.files + batch.stray_logs == 0) {
        batch = transaction->waiting = count_retired(transaction);
        if (batch.counters + batch.files + batch.stray_logs > 0)
            transaction->awaited_position =
                event_queue_end_position(&transaction->events, &c->cnc->broadcast);
        return none;
    }
    if (!event_queue_is_read(&transaction->events, &c->cnc->broadcast,
                             transaction->awaited_position, c->now_ns))
        return none;
    transaction->waiting = none;
    return batch;
}

static void free_counters(struct conductor *c, size_t count)
{
    int64_t now_ms = count > 0 ? os_epoch_ms() : 0;
    for (size_t i = 0; i < count; i++)
        counter_pool_free(c->params.counters, c->transaction.freed_counters.items[i], now_ms);
    ARRAY_DROP_FRONT(&c->transaction.freed_counters, count);
}

static void delete_files(struct conductor *c, size_t count)
{
    for (size_t i = 0; i < count; i++)
        log_file_delete(c, c->transaction.doomed_files.items[i]);
    ARRAY_DROP_FRONT(&c->transaction.doomed_files, count);
}

static void delete_stray(const struct conductor *c, struct stray_log *log)
{
    struct error ignored;
    if (!log->is_deleted)
        log_link_remove(log_path(c->params.directory, log->is_image, log->id).path, &ignored);
    log->is_deleted = true;
}

void transaction_delete_stray_logs(struct conductor *c, size_t count)
{
    for (size_t i = 0; i < count; i++)
        delete_stray(c, &c->transaction.stray_logs.items[i]);
    ARRAY_DROP_FRONT(&c->transaction.stray_logs, count);
}

void transaction_make_way_for_log(struct conductor *c, int64_t id)
{
    ARRAY_EACH (struct stray_log, log, &c->transaction.stray_logs) {
        if (log->id == id)
            delete_stray(c, log);
    }
}

static void save(struct conductor *c)
{
    struct journal_effects effects = transaction_effects(c);
    struct error err;
    bool has_effects = effects.events_length > effects.record.carried_length ||
                       c->transaction.ring_head != 0 ||
                       (effects.record.is_behind && !c->transaction.was_saved_behind);
    if (!has_effects && !journal_has_changes(&c->journal))
        return;
    if (journal_commit(&c->journal, &effects, &err) < 0)
        warn_of_lost_journal(c, &err);
    c->transaction.was_saved_behind = effects.record.is_behind;
    event_queue_mark_saved(&c->transaction.events);
}

void transaction_commit(struct conductor *c)
{
    struct transaction *transaction = &c->transaction;
    save(c);
    event_queue_admit(&transaction->events, &c->cnc->broadcast, c->now_ns);
    struct retired_count releasable = take_releasable(c);

    /* The agents get their mail first, so that it is there before whatever a client does on seeing
     * its reply. */
    mailbox_flush(c->params.context->to_sender);
    mailbox_flush(c->params.context->to_receiver);
    free_counters(c, releasable.counters);
    event_queue_send(&transaction->events, &c->cnc->broadcast, c->trace);
    ring_consume(&c->cnc->ring, transaction->ring_head);
    transaction->ring_head = 0;
    delete_files(c, releasable.files);
    transaction_delete_stray_logs(c, releasable.stray_logs);
}

void transaction_free(struct conductor *c)
{
    event_queue_free(&c->transaction.events);
    ARRAY_FREE(&c->transaction.freed_counters);
    ARRAY_FREE(&c->transaction.doomed_files);
    ARRAY_FREE(&c->transaction.stray_logs);
}
