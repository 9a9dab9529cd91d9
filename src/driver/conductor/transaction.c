#include "driver/conductor/transaction.h"

#include "driver/conductor/log_file.h"
#include "driver/conductor/report.h"
#include "os/clock.h"

static void stage(struct conductor *c, const struct event *event, const uint8_t *payload,
                  int32_t length)
{
    struct staged_event header = {.type = (int32_t)event->type, .length = length};
    bytes_append(&c->transaction.events, &header, sizeof header);
    bytes_append(&c->transaction.events, payload, (size_t)length);
}

void stage_event(struct conductor *c, const struct event *event)
{
    uint8_t payload[EVENT_MAX_LENGTH];
    stage(c, event, payload, event_encode(event, payload));
}

void stage_long_event(struct conductor *c, const struct event *event)
{
    uint8_t payload[EVENT_LONG_LENGTH];
    stage(c, event, payload, event_encode_long(event, payload));
}

void stage_success(struct conductor *c, int64_t correlation_id)
{
    stage_event(c, &(struct event){.type = EVENT_SUCCESS, .id = correlation_id});
}

void tell_sender(struct conductor *c, struct sender_message message)
{
    mailbox_post(c->host.context->to_sender, &message);
}

void tell_receiver(struct conductor *c, struct receiver_message message)
{
    mailbox_post(c->host.context->to_receiver, &message);
}

int32_t counter_create(struct conductor *c, const struct counter_params *params, struct error *err)
{
    int32_t id = counter_pool_allocate(c->host.counters, params, os_epoch_ms(), err);
    return id < 0 ? COUNTER_NONE : id;
}

void counter_retire(struct conductor *c, int32_t counter_id)
{
    if (counter_id != COUNTER_NONE)
        ARRAY_PUSH(&c->transaction.freed_counters, counter_id);
}

void counters_retire(struct conductor *c, const int32_t *counter_ids, size_t count)
{
    for (size_t i = 0; i < count; i++)
        counter_retire(c, counter_ids[i]);
}

void release_await(struct conductor *c, const void *link, struct release *release)
{
    index_put(c, INDEX_RELEASE, (int64_t)(intptr_t)link, release);
}

void release_finish(struct conductor *c, const void *link)
{
    struct release *release =
        map_remove(&c->by_id, map_key(INDEX_RELEASE, (int64_t)(intptr_t)link));
    if (release)
        release->finish(c, release);
}

void release_finish_all(struct conductor *c)
{
    ARRAY(struct map_key) keys = {0};
    for (size_t i = 0; i < c->by_id.capacity; i++) {
        if (c->by_id.slots[i].value && c->by_id.slots[i].key.a == INDEX_RELEASE)
            ARRAY_PUSH(&keys, c->by_id.slots[i].key);
    }
    ARRAY_EACH (struct map_key, key, &keys) {
        struct release *release = map_remove(&c->by_id, *key);
        release->finish(c, release);
    }
    ARRAY_FREE(&keys);
}

struct journal_effects transaction_effects(const struct conductor *c)
{
    return (struct journal_effects){
        .record = {.ring_head = max_i64(c->transaction.ring_head, ring_head(&c->cnc->ring)),
                   .broadcast_tail = broadcast_tail(&c->cnc->broadcast),
                   .next_session_id = c->next_session_id},
        .events = c->transaction.events.items,
        .events_length = c->transaction.events.count};
}

/* Writes the events that the broadcast buffer's tail has not passed yet. */
static void broadcast_events(struct conductor *c, const struct journal_effects *effects)
{
    const struct broadcast *broadcast = &c->cnc->broadcast;
    const uint8_t *events = effects->events;
    int64_t tail = effects->record.broadcast_tail, written = broadcast_tail(broadcast);
    for (size_t at = 0; at < effects->events_length;) {
        struct staged_event header;
        memcpy(&header, events + at, sizeof header);
        at += sizeof header;
        if (tail < written) {
            tail = broadcast_tail_after(broadcast, tail, header.length);
        } else {
            trace_message(c->trace, header.type, events + at, (size_t)header.length);
            broadcast_write(broadcast, header.type, events + at, header.length);
        }
        at += (size_t)header.length;
    }
}

void transaction_redo(struct conductor *c, const struct journal_effects *effects)
{
    broadcast_events(c, effects);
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
}

static void free_counters(struct conductor *c)
{
    struct transaction *transaction = &c->transaction;
    if (transaction->freed_counters.count == 0)
        return;
    int64_t now_ms = os_epoch_ms();
    ARRAY_EACH (int32_t, id, &transaction->freed_counters)
        counter_pool_free(c->host.counters, *id, now_ms);
    transaction->freed_counters.count = 0;
}

void transaction_commit(struct conductor *c)
{
    struct transaction *transaction = &c->transaction;
    struct journal_effects effects = transaction_effects(c);
    struct error err;
    bool has_effects = effects.events_length > 0 || transaction->ring_head != 0;
    if ((has_effects || journal_has_changes(&c->journal)) &&
        journal_commit(&c->journal, &effects, &err) < 0)
        warn_of_lost_journal(c, &err);

    /* The agents first, so that whatever a client does on seeing its reply comes after. */
    mailbox_flush(c->host.context->to_sender);
    mailbox_flush(c->host.context->to_receiver);
    free_counters(c);
    transaction_redo(c, &effects);
    transaction->events.count = 0;
    transaction->ring_head = 0;

    ARRAY_EACH (struct log_file *, file, &transaction->doomed_files)
        log_file_delete(c, *file);
    transaction->doomed_files.count = 0;
}

void transaction_free(struct conductor *c)
{
    ARRAY_FREE(&c->transaction.events);
    ARRAY_FREE(&c->transaction.freed_counters);
    ARRAY_FREE(&c->transaction.doomed_files);
}
