#include "driver/conductor/sources/readers.h"

#include "driver/conductor/clients/clients.h"
#include "driver/conductor/core/report.h"
#include "driver/conductor/core/staging.h"
#include "driver/conductor/sources/skips.h"
#include "driver/conductor/sources/sources.h"

#include <inttypes.h>
#include <stdio.h>

struct reader *reader_attach(struct conductor *c, struct source *source,
                             const struct reader_record *record)
{
    struct reader *reader = NEW(struct reader);
    reader->record = *record;
    reader->source = source;
    reader->subscription = subscriptions_find_by_record_id(c, record->subscription_id);
    reader->position = counter_of(c, record->counter_id);
    reader->since_ns = c->now_ns;
    JOURNAL_ADD(&c->journal, reader, RECORD_READER, NULL);
    list_append(&reader->source->readers, &reader->source_node);
    list_append(&reader->subscription->readers, &reader->subscription_node);
    return reader;
}

static void enter(struct conductor *c, struct reader *reader, enum reader_state state)
{
    reader->record.state = (uint8_t)state;
    reader->since_ns = c->now_ns;
    journal_touch(&c->journal, &reader->durable);
}

/* A stock driver shows in the counter's label where the reader first joined. */
static void label_join_position(const struct conductor *c, const struct reader *reader,
                                int64_t position)
{
    char suffix[32];
    snprintf(suffix, sizeof suffix, " @%" PRId64, position);
    counters_append_label(&c->cnc->counters, reader->record.counter_id, suffix);
}

/* The entry's length is how far the reader is behind `position`. */
static struct history_entry entry_of(const struct conductor *c, const struct reader *reader,
                                     enum history_kind kind, int64_t position)
{
    const struct subscription_record *subscription = &reader->subscription->record;
    const struct client *client = clients_find(c, subscription->client_id);
    struct history_entry entry = source_entry(reader->source, kind);
    entry.client_id = subscription->client_id;
    entry.subscription_id = subscription->registration_id;
    position = max_i64(position, 0);
    entry.length = position - clamp_i64(counter_get(reader->position), 0, position);
    if (client)
        report_name_client(c, &entry, client->record.counter_id);
    return entry;
}

/* The counter of a reader that has rested still shows where it was cut off. */
static void charge_rest(struct conductor *c, const struct reader *reader, int64_t position)
{
    const char *uri = reader->subscription->uri;
    struct history_entry entry = entry_of(c, reader, HISTORY_SKIPPED, position);
    if (entry.length == 0)
        return;
    struct skip_account account = skips_account(c, reader->source, REASON_UNTETHERED, NULL, uri);
    skips_charge(c, &account, entry.length);
    entry.reason = REASON_UNTETHERED;
    skips_report(c, entry, uri);
}

void reader_activate(struct conductor *c, struct reader *reader, int64_t position)
{
    const struct source *source = reader->source;
    if (!reader->is_new)
        charge_rest(c, reader, position);
    counter_set(reader->position, position);
    if (reader->is_new)
        label_join_position(c, reader, position);
    reader->is_new = false;
    enter(c, reader, READER_ACTIVE);
    stage_event(c, &(struct event){.type = EVENT_IMAGE_AVAILABLE,
                                   .id = source->record->id,
                                   .registration_id = reader->subscription->record.registration_id,
                                   .session_id = source->log.session_id,
                                   .stream_id = source->log.stream_id,
                                   .counter_id = reader->record.counter_id,
                                   .log_path = field_of(source->file->path),
                                   .source = field_of(source->identity)});
}

static bool already_reads(const struct subscription *subscription, const struct source *source)
{
    if (source->readers.count < subscription->readers.count) {
        LIST_EACH (struct reader, reader, &source->readers, source_node) {
            if (reader->subscription == subscription)
                return true;
        }
        return false;
    }
    LIST_EACH (struct reader, reader, &subscription->readers, subscription_node) {
        if (reader->source == source)
            return true;
    }
    return false;
}

struct reader *reader_create(struct conductor *c, struct source *source,
                             const struct subscription *subscription)
{
    if (!subscription_fits(subscription, source) || already_reads(subscription, source))
        return NULL;

    struct error err;
    struct counter_params params = {.type_id = COUNTER_TYPE_SUBSCRIBER_POSITION,
                                    .registration_id = subscription->record.registration_id,
                                    .owner_id = subscription->record.client_id,
                                    .reference_id = source->record->id};
    counter_params_stream(&params, "sub-pos", source->log.session_id, source->log.stream_id,
                          subscription->uri);
    struct reader_record record = {.source_id = source->record->id,
                                   .subscription_id = subscription->record.id,
                                   .counter_id = counter_create(c, &params, &err),
                                   .state = READER_RESTING};
    if (record.counter_id < 0) {
        report_failure(c, err.code, "a subscription to stream %d gets no image: %s",
                       source->log.stream_id, err.text);
        return NULL;
    }
    struct reader *reader = reader_attach(c, source, &record);
    reader->is_new = true;
    return reader;
}

void reader_announce_loss(struct conductor *c, const struct reader *reader)
{
    if (reader->record.state != READER_ACTIVE || reader->source->record->state == SOURCE_LINGERING)
        return;
    stage_event(c, &(struct event){.type = EVENT_IMAGE_UNAVAILABLE,
                                   .id = reader->record.source_id,
                                   .registration_id = reader->subscription->record.registration_id,
                                   .stream_id = reader->source->log.stream_id,
                                   .channel = field_of(reader->subscription->uri)});
}

void readers_announce_loss(struct conductor *c, const struct source *source)
{
    LIST_EACH (struct reader, reader, &source->readers, source_node)
        reader_announce_loss(c, reader);
}

void reader_drop(struct conductor *c, struct reader *reader)
{
    counter_retire(c, reader->record.counter_id);
    journal_forget(&c->journal, &reader->durable);
    list_remove(&reader->source->readers, &reader->source_node);
    list_remove(&reader->subscription->readers, &reader->subscription_node);
    free(reader);
}

static void trace_change(const struct conductor *c, const struct reader *reader, const char *change)
{
    TRACE_STREAM(c->trace, TRACE_UNTETHERED_SUBSCRIPTION_STATE_CHANGE,
                 reader->source->log.stream_id,
                 "subscriptionId=%" PRId64 " streamId=%d sessionId=%d %s",
                 reader->subscription->record.registration_id, reader->source->log.stream_id,
                 reader->source->log.session_id, change);
}

static void cut_off(struct conductor *c, struct reader *reader)
{
    trace_change(c, reader, "ACTIVE -> LINGER");
    reader_announce_loss(c, reader);
    enter(c, reader, READER_LINGERING);
}

void reader_evict(struct conductor *c, struct reader *reader, int64_t front)
{
    if (reader->record.is_evicted)
        return;
    report_history(c, entry_of(c, reader, HISTORY_EVICTED, front), reader->subscription->uri);
    reader->record.is_evicted = true;
    journal_touch(&c->journal, &reader->durable);
    if (reader->record.state == READER_ACTIVE)
        cut_off(c, reader);
}

static void check_lag(struct conductor *c, struct reader *reader, int64_t lag_position)
{
    if (counter_get(reader->position) > lag_position) {
        reader->since_ns = c->now_ns;
    } else if (has_elapsed(c, reader->since_ns, reader->source->record->untether.window_limit_ns)) {
        int64_t window = reader->source->record->window;
        int64_t front = saturating_add(lag_position, window - window / 4);
        report_history(c, entry_of(c, reader, HISTORY_CUT_OFF, front), reader->subscription->uri);
        cut_off(c, reader);
    }
}

enum reader_verdict reader_check_untethered(struct conductor *c, struct reader *reader,
                                            int64_t lag_position)
{
    const struct source_record *source = reader->source->record;
    bool is_evicted = reader->record.is_evicted;
    if (reader->subscription->record.tether && !is_evicted)
        return READER_STAYS;
    if (reader->record.state == READER_ACTIVE) {
        check_lag(c, reader, lag_position);
        return READER_STAYS;
    }
    if (reader->record.state == READER_RESTING) {
        if (is_evicted || source->state != SOURCE_ACTIVE ||
            !has_elapsed(c, reader->since_ns, source->untether.resting_ns))
            return READER_STAYS;
        trace_change(c, reader, "RESTING -> ACTIVE");
        return READER_MUST_RETURN;
    }
    if (!has_elapsed(c, reader->since_ns, source->untether.linger_ns))
        return READER_STAYS;
    if (!reader->subscription->record.rejoin && !is_evicted) {
        trace_change(c, reader, "LINGER -> CLOSED");
        return READER_MUST_GO;
    }
    trace_change(c, reader, "LINGER -> RESTING");
    enter(c, reader, READER_RESTING);
    return READER_HAS_BEGUN_TO_REST;
}

void readers_note_findings(struct conductor *c, struct source *source, int64_t available_position)
{
    struct finding finding = {.kind = FINDING_NO_STORAGE,
                              .subject_id = source->record->id,
                              .stream_id = source->log.stream_id,
                              .session_id = source->log.session_id};
    if (source->file->starving)
        report_finding(c, finding, source->file->path, FINDING_REFRESH_NS / 4);

    finding.kind = FINDING_STALLED_READER;
    LIST_EACH (struct reader, reader, &source->readers, source_node) {
        int64_t position = counter_get(reader->position);
        finding.other_id = reader->record.counter_id;
        if (reader_counts(reader) && position == reader->tick_position &&
            position < available_position)
            report_finding(c, finding, NULL, FINDING_REFRESH_NS / 4);
        reader->tick_position = position;
    }
}
