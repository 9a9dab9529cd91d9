#include "driver/conductor/readers.h"

#include "driver/conductor/report.h"
#include "driver/conductor/subscriptions.h"
#include "driver/conductor/transaction.h"

#include <inttypes.h>
#include <stdio.h>

static struct reader *reader_attach(struct conductor *c, const struct reader_record *record)
{
    struct reader *reader = NEW(struct reader);
    reader->record = *record;
    reader->source = index_get(c, INDEX_SOURCE, record->source_id);
    reader->subscription = index_get(c, INDEX_SUBSCRIPTION, record->subscription_id);
    reader->position = counter_of(c, record->counter_id);
    reader->since_ns = c->now_ns;
    JOURNAL_ADD(&c->journal, reader, RECORD_READER, NULL);
    list_append(&reader->source->readers, &reader->source_node);
    list_append(&reader->subscription->readers, &reader->subscription_node);
    return reader;
}

void reader_restore(struct conductor *c, const struct reader_record *record)
{
    struct reader *reader = reader_attach(c, record);
    if (reader_counts(reader))
        reader->source->behaviour->admit(c, reader->source, reader, true);
}

static void enter(struct conductor *c, struct reader *reader, enum reader_state state)
{
    reader->record.state = (uint8_t)state;
    reader->since_ns = c->now_ns;
    journal_touch(&c->journal, &reader->durable);
}

/* The reader is still resting while its position is chosen, so that it has no say in that. */
static void activate(struct conductor *c, struct reader *reader)
{
    struct source *source = reader->source;
    source->behaviour->admit(c, source, reader, false);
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

/* Returns true if it made a reader. */
static bool join(struct conductor *c, struct source *source,
                 const struct subscription *subscription)
{
    if (!subscription_fits(subscription, source) || already_reads(subscription, source))
        return false;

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
        return false;
    }
    struct reader *reader = reader_attach(c, &record);
    activate(c, reader);

    char suffix[32];
    snprintf(suffix, sizeof suffix, " @%" PRId64, counter_get(reader->position));
    counters_append_label(&c->cnc->counters, record.counter_id, suffix);
    return true;
}

void readers_join_source(struct conductor *c, struct source *source)
{
    LIST_EACH (struct subscription, subscription, &source->topic->subscriptions, topic_node)
        join(c, source, subscription);
    source->behaviour->readers_changed(c, source);
}

void readers_join_subscription(struct conductor *c, struct subscription *subscription)
{
    LIST_EACH (struct source, source, &subscription->topic->sources, topic_node) {
        if (source->behaviour->accepts_readers(c, source) && join(c, source, subscription))
            source->behaviour->readers_changed(c, source);
    }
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

static void dismiss(struct conductor *c, struct reader *reader)
{
    if (reader_counts(reader) && reader->source->behaviour->dismiss)
        reader->source->behaviour->dismiss(c, reader->source, reader);
}

void reader_drop(struct conductor *c, struct reader *reader)
{
    dismiss(c, reader);
    counter_retire(c, reader->record.counter_id);
    journal_forget(&c->journal, &reader->durable);
    list_remove(&reader->source->readers, &reader->source_node);
    list_remove(&reader->subscription->readers, &reader->subscription_node);
    free(reader);
}

void reader_remove(struct conductor *c, struct reader *reader)
{
    struct source *source = reader->source;
    reader_drop(c, reader);
    source->behaviour->readers_changed(c, source);
}

static void trace_change(const struct conductor *c, const struct reader *reader, const char *change)
{
    TRACE(c->trace, TRACE_UNTETHERED_SUBSCRIPTION_STATE_CHANGE,
          "subscriptionId=%" PRId64 " streamId=%d sessionId=%d %s",
          reader->subscription->record.registration_id, reader->source->log.stream_id,
          reader->source->log.session_id, change);
}

static void check_untethered(struct conductor *c, struct reader *reader, int64_t lag_position)
{
    const struct untether_timeouts *timeouts = &reader->source->record->untether;
    if (reader->record.state == READER_ACTIVE) {
        if (counter_get(reader->position) > lag_position) {
            reader->since_ns = c->now_ns;
        } else if (has_elapsed(c, reader->since_ns, timeouts->window_limit_ns)) {
            trace_change(c, reader, "ACTIVE -> LINGER");
            reader_announce_loss(c, reader);
            enter(c, reader, READER_LINGERING);
        }
    } else if (reader->record.state == READER_RESTING) {
        if (reader->source->record->state == SOURCE_ACTIVE &&
            has_elapsed(c, reader->since_ns, timeouts->resting_ns)) {
            trace_change(c, reader, "RESTING -> ACTIVE");
            activate(c, reader);
        }
    } else if (has_elapsed(c, reader->since_ns, timeouts->linger_ns)) {
        bool rejoin = reader->subscription->record.rejoin;
        trace_change(c, reader, rejoin ? "LINGER -> RESTING" : "LINGER -> CLOSED");
        if (rejoin) {
            dismiss(c, reader);
            enter(c, reader, READER_RESTING);
        } else {
            reader_drop(c, reader);
        }
    }
}

void readers_check_untethered(struct conductor *c, struct source *source, int64_t lag_position)
{
    LIST_EACH (struct reader, reader, &source->readers, source_node) {
        if (!reader->subscription->record.tether)
            check_untethered(c, reader, lag_position);
    }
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
