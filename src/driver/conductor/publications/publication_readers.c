#include "driver/conductor/publications/publication_readers.h"

#include "driver/conductor/core/report.h"
#include "driver/conductor/core/staging.h"
#include "driver/conductor/publications/limits.h"
#include "driver/conductor/publications/positions.h"
#include "driver/conductor/sources/matching.h"
#include "driver/conductor/sources/readers.h"
#include "driver/conductor/sources/sources.h"

static bool accepts_readers(const struct publication *publication)
{
    const struct source *source = &publication->source;
    if (publication->record.rejected || source->record->revoked ||
        source->record->state == SOURCE_LINGERING)
        return false;
    if (source->record->state == SOURCE_ACTIVE)
        return true;
    if (publication_is_ipc(publication))
        return readers_spread(source).slowest < publication->position;
    return source->readers.count > 0 &&
           publication_front_position(publication) < publication->position;
}

static void admit(struct conductor *c, struct publication *publication, struct reader *reader)
{
    reader_activate(c, reader, publication_join_position(publication));
}

/* What an IPC subscriber has read stays consumed after it has gone. A spy consumes nothing. */
static void dismiss(struct publication *publication, const struct reader *reader)
{
    if (publication_is_ipc(publication))
        publication_note_consumed(publication, counter_get(reader->position));
}

/* Returns true if it made a reader. */
static bool join(struct conductor *c, struct publication *publication,
                 const struct subscription *subscription)
{
    struct reader *reader = reader_create(c, &publication->source, subscription);
    if (reader)
        admit(c, publication, reader);
    return reader != NULL;
}

void publication_join(struct conductor *c, struct publication *publication,
                      const struct subscription *subscription)
{
    if (accepts_readers(publication) && join(c, publication, subscription))
        limits_refresh(c, publication);
}

void publication_join_all(struct conductor *c, struct publication *publication)
{
    LIST_EACH (struct subscription, subscription, &publication->source.topic->subscriptions,
               topic_node)
        join(c, publication, subscription);
    limits_refresh(c, publication);
}

void publication_drop_reader(struct conductor *c, struct publication *publication,
                             struct reader *reader)
{
    if (reader_counts(reader))
        dismiss(publication, reader);
    reader_drop(c, reader);
}

void publication_check_untethered(struct conductor *c, struct publication *publication)
{
    int64_t lag_position = readers_lag_position(publication_front_position(publication),
                                                publication->record.source.window);
    LIST_EACH (struct reader, reader, &publication->source.readers, source_node) {
        switch (reader_check_untethered(c, reader, lag_position)) {
        case READER_STAYS:
            break;
        case READER_HAS_BEGUN_TO_REST:
            dismiss(publication, reader);
            break;
        case READER_MUST_RETURN:
            admit(c, publication, reader);
            break;
        case READER_MUST_GO:
            publication_drop_reader(c, publication, reader);
            break;
        }
    }
}

void publication_on_rejected(struct conductor *c, struct publication *publication,
                             struct field reason)
{
    const struct source *source = &publication->source;
    stage_event(c, &(struct event){.type = EVENT_PUBLICATION_ERROR,
                                   .id = source->record->id,
                                   .session_id = source->log.session_id,
                                   .stream_id = source->log.stream_id,
                                   .error_code = ERROR_IMAGE_REJECTED,
                                   .text = reason,
                                   .origin = {.destination_id = -1,
                                              .receiver_id = -1,
                                              .group_tag = -1,
                                              .address = {127, 0, 0, 1}}});
    report_failure(c, ERROR_IMAGE_REJECTED, "a subscriber rejected stream %d: %.*s\nchannel=%s",
                   source->log.stream_id, reason.length, reason.data, publication->uri);
    readers_announce_loss(c, source);
    LIST_EACH (struct reader, reader, &source->readers, source_node)
        publication_drop_reader(c, publication, reader);
    publication->record.rejected = true;
    publication->rejected_ns = c->now_ns;
    journal_touch(&c->journal, &publication->durable);
    limits_refresh(c, publication);
}
