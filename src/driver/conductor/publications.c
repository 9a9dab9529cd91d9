#include "driver/conductor/publications.h"

#include "driver/conductor/limits.h"
#include "driver/conductor/peers.h"
#include "driver/conductor/report.h"
#include "driver/conductor/responses.h"
#include "driver/conductor/send_endpoints.h"
#include "driver/conductor/sessions.h"

#include <inttypes.h>

static const struct source_behaviour ipc_behaviour, network_behaviour;

static struct publication *publication_of(const struct source *source)
{
    return CONTAINER_OF(source->record, struct publication, record.source);
}

struct publication *publications_find(const struct conductor *c, int64_t id)
{
    const struct source *source = index_get(c, INDEX_SOURCE, id);
    bool is_publication =
        source && (source->behaviour == &ipc_behaviour || source->behaviour == &network_behaviour);
    return is_publication ? publication_of(source) : NULL;
}

struct publication *publications_find_tagged(const struct conductor *c, int64_t tag)
{
    struct publication *latest = index_get(c, INDEX_ENTITY_TAG, tag);
    if (latest)
        return latest;
    /* Tags need not be unique, and the index holds only the last to take each. */
    LIST_EACH (struct publication, publication, &c->publications, node) {
        if (publication->record.has_entity_tag && publication->record.entity_tag == tag)
            return publication;
    }
    return NULL;
}

static struct map_key sharing_key(const struct publication_record *record)
{
    const int64_t parts[] = {record->source.endpoint_id, record->source.geometry.stream_id,
                             record->response_id};
    return map_key_of_bytes(parts, sizeof parts);
}

struct publication *publications_find_shared(const struct conductor *c,
                                             const struct publication_record *wanted)
{
    return map_get(&c->shared, sharing_key(wanted));
}

static void stop_sharing(struct conductor *c, const struct publication *publication)
{
    if (publications_find_shared(c, &publication->record) == publication)
        map_remove(&c->shared, sharing_key(&publication->record));
}

static void tell(struct conductor *c, struct publication *publication,
                 enum sender_message_kind kind)
{
    if (!publication_is_ipc(publication))
        tell_sender(c, (struct sender_message){.kind = kind, .publication = &publication->link});
}

static void lend_to_sender(struct conductor *c, struct publication *publication)
{
    const struct publication_record *record = &publication->record;
    const struct log *log = &publication->source.log;
    const int32_t *ids = record->counter_ids;
    publication->source.endpoint->user_count++;
    publication->link = (struct publication_link){
        .id = record->source.id,
        .endpoint = &publication->source.endpoint->send,
        .uri = publication->uri,
        .session_id = log->session_id,
        .stream_id = log->stream_id,
        .mtu = log->mtu_length,
        .log = *log,
        .params = record->send,
        .position = counter_of(c, ids[PUBLICATION_SENDER_POSITION]),
        .limit = counter_of(c, ids[PUBLICATION_SENDER_LIMIT]),
        .back_pressure_count = counter_of(c, ids[PUBLICATION_BACK_PRESSURE]),
        .nak_count = counter_of(c, ids[PUBLICATION_NAKS]),
        .tracked_count = counter_of(c, ids[PUBLICATION_TRACKED]),
        .spy_position = NO_SPY};
    tell(c, publication, SENDER_ADD_PUBLICATION);

    /* Only a restored publication has any of this behind it. */
    if (record->was_connected || record->response_address.family != ADDRESS_NONE)
        tell_sender(c, (struct sender_message){.kind = SENDER_RESUME_PUBLICATION,
                                               .publication = &publication->link,
                                               .address = record->response_address});
    if (record->source.revoked && record->source.state == SOURCE_LINGERING)
        tell(c, publication, SENDER_REVOKE_PUBLICATION);
    else if (record->ended)
        tell(c, publication, SENDER_END_PUBLICATION);
}

/* A driver can die between ending a log and recording that. Its successor repeats the close, and
 * must give the log to no new publisher meanwhile. */
static bool is_open(const struct publication *publication)
{
    const struct source *source = &publication->source;
    return source->record->state == SOURCE_ACTIVE && !source->record->revoked &&
           log_end_of_stream(&source->log) == INT64_MAX && !log_is_revoked(&source->log);
}

struct publication *publication_attach(struct conductor *c, const struct publication_record *record,
                                       const char *uri, struct log_file *file)
{
    bool is_ipc = record->source.endpoint_id == NO_ENDPOINT;
    struct publication *publication = NEW(struct publication);
    publication->record = *record;
    publication->uri = memory_text(uri, strlen(uri));
    publication->blocked_ns = publication->rejected_ns = c->now_ns;
    publication->source = (struct source){.behaviour = is_ipc ? &ipc_behaviour : &network_behaviour,
                                          .record = &publication->record.source,
                                          .durable = &publication->durable,
                                          .identity = "aeron:ipc",
                                          .file = file};
    JOURNAL_ADD(&c->journal, publication, RECORD_PUBLICATION, publication->uri);
    source_attach(c, &publication->source, is_ipc ? SCOPE_IPC : SCOPE_SPY,
                  record->counter_ids[PUBLICATION_POSITION]);
    list_append(&c->publications, &publication->node);

    if (!record->exclusive && is_open(publication))
        map_put(&c->shared, sharing_key(record), publication);
    if (!is_ipc || record->source.state != SOURCE_LINGERING)
        sessions_hold(c, publication);
    if (record->has_entity_tag && record->source.state == SOURCE_ACTIVE)
        index_put(c, INDEX_ENTITY_TAG, record->entity_tag, publication);
    if (!is_ipc)
        lend_to_sender(c, publication);
    limits_attach(c, publication);
    return publication;
}

void publication_free(struct publication *publication)
{
    free(publication->uri);
    free(publication);
}

static void destroy(struct conductor *c, struct release *release)
{
    struct publication *publication = CONTAINER_OF(release, struct publication, release);
    counters_retire(c, publication->record.counter_ids, PUBLICATION_COUNTERS);
    log_file_retire(c, publication->source.file);
    publication_free(publication);
}

static void publication_remove(struct conductor *c, struct publication *publication)
{
    struct endpoint *endpoint = publication->source.endpoint;
    TRACE(c->trace, TRACE_REMOVE_PUBLICATION_CLEANUP, "sessionId=%d streamId=%d channel=%s",
          publication->source.log.session_id, publication->source.log.stream_id, publication->uri);
    limits_detach(c, publication);
    sessions_drop(c, publication);
    index_remove(c, INDEX_ENTITY_TAG, publication->record.entity_tag, publication);
    list_remove(&c->publications, &publication->node);
    source_detach(c, &publication->source);
    if (!endpoint) {
        destroy(c, &publication->release);
        return;
    }
    responses_stop_announcing(c, publication);
    peers_remove_all(c, publication);
    tell(c, publication, SENDER_REMOVE_PUBLICATION);
    publication->release.finish = destroy;
    release_await(c, &publication->link, &publication->release);
    endpoint->user_count--;
    send_endpoint_remove_if_unused(c, endpoint);
}

/* ---- Life cycle. ---- */

static void start_lingering(struct conductor *c, struct publication *publication)
{
    readers_announce_loss(c, &publication->source);
    source_enter(c, &publication->source, SOURCE_LINGERING);
    stop_sharing(c, publication);
    if (publication_is_ipc(publication))
        sessions_drop(c, publication);
    limits_refresh(c, publication);
}

void publication_close(struct conductor *c, struct publication *publication)
{
    if (publication->record.source.state != SOURCE_ACTIVE)
        return;
    limits_close(publication);
    stop_sharing(c, publication);
    source_enter(c, &publication->source, SOURCE_DRAINING);
    limits_refresh(c, publication);
}

void publication_mark_revoked(struct conductor *c, struct publication *publication)
{
    publication->record.source.revoked = true;
    journal_touch(&c->journal, &publication->durable);
    log_set_revoked(&publication->source.log);
    stop_sharing(c, publication);
}

/* Unread data is abandoned. Subscribers look at the log once more when they are told. */
static void cut_off(struct conductor *c, struct publication *publication)
{
    publication_mark_revoked(c, publication);
    limits_close(publication);
    tell(c, publication, SENDER_REVOKE_PUBLICATION);
    start_lingering(c, publication);
}

void publication_abandon(struct conductor *c, struct publication *publication, const char *damage)
{
    if (publication->record.source.state == SOURCE_LINGERING)
        return;
    report_failure(
        c, ERROR_GENERIC,
        "the publication of stream %d is closed, because its log %s is damaged: %s\nchannel=%s",
        publication->source.log.stream_id, publication->source.file->path, damage,
        publication->uri);
    cut_off(c, publication);
}

static void revoke(struct conductor *c, struct publication *publication)
{
    TRACE(c->trace, TRACE_PUBLICATION_REVOKE,
          "revokedPos=%" PRId64 " sessionId=%d streamId=%d channel=%s", publication->position,
          publication->source.log.session_id, publication->source.log.stream_id, publication->uri);
    cut_off(c, publication);
    count_event(c, SYSTEM_PUBLICATIONS_REVOKED);
}

static bool unblock(struct conductor *c, const struct publication *publication, int64_t position)
{
    const struct log *log = &publication->source.log;
    bool repaired = log_unblock(log, position);
    /* A blank claim at the very tail may be a live publisher's, but not once they have all gone. */
    if (!repaired && publication->record.source.state == SOURCE_DRAINING &&
        frame_length(log_frame(log, position)) == 0 &&
        log_term_count(log, position) == log_term_count(log, publication->position)) {
        log_write_padding(log, position, (int32_t)(publication->position - position));
        repaired = true;
    }
    if (repaired)
        count_event(c, SYSTEM_UNBLOCKED_PUBLICATIONS);
    return repaired;
}

static void check_blocked(struct conductor *c, struct publication *publication)
{
    int64_t position = limits_front_position(publication);
    if (position != publication->blocked_position ||
        !log_may_be_blocked(&publication->source.log, position)) {
        publication->blocked_position = position;
        publication->blocked_ns = c->now_ns;
    } else if (has_elapsed(c, publication->blocked_ns, c->config->publication_unblock_timeout_ns)) {
        unblock(c, publication, position);
    }
}

static void check_untethered(struct conductor *c, struct publication *publication)
{
    int64_t front = limits_front_position(publication);
    readers_check_untethered(c, &publication->source,
                             readers_lag_position(front, publication->record.source.window));
}

static void tick_active(struct conductor *c, struct publication *publication)
{
    struct publication_record *record = &publication->record;
    check_untethered(c, publication);
    if (!record->exclusive)
        check_blocked(c, publication);
    if (record->rejected &&
        has_elapsed(c, publication->rejected_ns, c->config->image_liveness_timeout_ns)) {
        record->rejected = false;
        journal_touch(&c->journal, &publication->durable);
        readers_join_source(c, &publication->source);
    }
    limits_refresh(c, publication);
}

static void tick_draining(struct conductor *c, struct publication *publication)
{
    check_untethered(c, publication);
    limits_refresh(c, publication);
    if (publication->record.source.state != SOURCE_DRAINING)
        return;
    int64_t front = limits_front_position(publication);
    int64_t slowest = readers_spread(&publication->source).slowest;
    bool unread = slowest < publication->position;
    /* The sender may have caught up since the refresh, which then has yet to signal the end. */
    bool unsent = !publication_is_ipc(publication) &&
                  (front < publication->position || !publication->record.ended);
    /* A sender with no receiver stands still, so spies may be the first to meet a dead claim. */
    int64_t next = unread ? max_i64(front, align_down(slowest, FRAME_ALIGNMENT)) : front;
    if ((unread || unsent) && next < publication->position && unblock(c, publication, next))
        return;
    if (!unread && !(unsent && publication->peers.count > 0))
        start_lingering(c, publication);
}

static bool has_lingered(const struct conductor *c, const struct publication *publication)
{
    /* However short the linger, the sender gets the time to hold the end back and then say it. */
    int64_t linger_ns = max_i64(publication->record.linger_ns, SEND_END_HOLD_NS);
    if (publication_is_ipc(publication) || has_elapsed(c, publication->source.state_ns, linger_ns))
        return true;
    /* Lingering is for the sake of a receiver, and the only one has left. */
    bool receiver_left = publication->end_confirmed ||
                         (publication->record.was_connected && publication->peers.count == 0);
    return receiver_left && !send_endpoint_is_group(&publication->source.endpoint->record);
}

static void note_findings(struct conductor *c, struct publication *publication)
{
    int32_t needed = publication->record.send.flow.group_min_size;
    readers_note_findings(c, &publication->source, publication->position);
    if (publication->link.tracked_count && counter_get(publication->link.tracked_count) < needed)
        report_finding(c,
                       (struct finding){.kind = FINDING_GROUP_TOO_SMALL,
                                        .subject_id = publication->record.source.id,
                                        .other_id = needed},
                       NULL, FINDING_REFRESH_NS / 4);
}

static void publication_tick(struct conductor *c, struct publication *publication)
{
    const struct source_record *record = &publication->record.source;
    if (record->state != SOURCE_LINGERING)
        note_findings(c, publication);
    if (record->state == SOURCE_LINGERING) {
        if (publication->handle_count == 0 && has_lingered(c, publication))
            publication_remove(c, publication);
    } else if (log_file_is_truncated(publication->source.file)) {
        publication_abandon(c, publication, "it has been truncated, or has lost its storage");
    } else if (record->revoked) {
        revoke(c, publication);
    } else if (record->state == SOURCE_ACTIVE) {
        tick_active(c, publication);
    } else {
        tick_draining(c, publication);
    }
}

void publications_tick(struct conductor *c)
{
    LIST_EACH (struct publication, publication, &c->publications, node)
        publication_tick(c, publication);
}

/* ---- As a source. ---- */

static bool accepts_readers(const struct conductor *c, const struct source *source)
{
    (void)c;
    const struct publication *publication = publication_of(source);
    if (publication->record.rejected || source->record->revoked ||
        source->record->state == SOURCE_LINGERING)
        return false;
    if (source->record->state == SOURCE_ACTIVE)
        return true;
    if (publication_is_ipc(publication))
        return readers_spread(source).slowest < publication->position;
    return source->readers.count > 0 && limits_front_position(publication) < publication->position;
}

static void admit(struct conductor *c, struct source *source, struct reader *reader, bool restored)
{
    (void)c;
    if (!restored)
        counter_set(reader->position, limits_join_position(publication_of(source)));
}

/* What a subscriber has read stays consumed after it has gone. */
static void dismiss_subscriber(struct conductor *c, struct source *source, struct reader *reader)
{
    (void)c;
    limits_note_consumed(publication_of(source), counter_get(reader->position));
}

static void readers_changed(struct conductor *c, struct source *source)
{
    limits_refresh(c, publication_of(source));
}

static void reject(struct conductor *c, struct source *source, struct field reason)
{
    struct publication *publication = publication_of(source);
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
        reader_drop(c, reader);
    publication->record.rejected = true;
    publication->rejected_ns = c->now_ns;
    journal_touch(&c->journal, &publication->durable);
    limits_refresh(c, publication);
}

static const struct source_behaviour ipc_behaviour = {.accepts_readers = accepts_readers,
                                                      .admit = admit,
                                                      .dismiss = dismiss_subscriber,
                                                      .readers_changed = readers_changed,
                                                      .reject = reject};
static const struct source_behaviour network_behaviour = {
    .accepts_readers = accepts_readers, .admit = admit, .readers_changed = readers_changed};
