#include "driver/conductor/publications/publications.h"

#include "driver/conductor/core/release.h"
#include "driver/conductor/core/report.h"
#include "driver/conductor/core/staging.h"
#include "driver/conductor/endpoints/endpoints.h"
#include "driver/conductor/endpoints/send_endpoints.h"
#include "driver/conductor/images/images.h"
#include "driver/conductor/publications/endings.h"
#include "driver/conductor/publications/limits.h"
#include "driver/conductor/publications/peers.h"
#include "driver/conductor/publications/positions.h"
#include "driver/conductor/publications/publication_readers.h"
#include "driver/conductor/publications/sessions.h"
#include "driver/conductor/publications/sharing.h"
#include "driver/conductor/sources/readers.h"
#include "driver/conductor/sources/sources.h"
#include "driver/conductor/storage/log_file.h"

#include <inttypes.h>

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
        .response_peer_tag = record->response_peer_tag,
        .position = counter_of(c, ids[PUBLICATION_SENDER_POSITION]),
        .limit = counter_of(c, ids[PUBLICATION_SENDER_LIMIT]),
        .back_pressure_count = counter_of(c, ids[PUBLICATION_BACK_PRESSURE]),
        .nak_count = counter_of(c, ids[PUBLICATION_NAKS]),
        .tracked_count = counter_of(c, ids[PUBLICATION_TRACKED]),
        .spy_position = NO_SPY};
    publication_tell(c, publication, SENDER_ADD_PUBLICATION);

    /* A new publication has no history, so the rest applies only to a restored one. */
    if (record->was_connected || record->response_address.family != ADDRESS_NONE)
        tell_sender(c, (struct sender_mail){.kind = SENDER_RESUME_PUBLICATION,
                                            .publication = &publication->link,
                                            .address = record->response_address});
    if (record->source.revoked && record->source.state == SOURCE_LINGERING)
        publication_tell(c, publication, SENDER_REVOKE_PUBLICATION);
    else if (record->ended)
        publication_tell(c, publication, SENDER_END_PUBLICATION);
}

struct publication *publication_attach(struct conductor *c, const struct publication_record *record,
                                       const char *uri, struct log_file *file)
{
    bool is_ipc = record->source.endpoint_id == NO_ENDPOINT;
    struct publication *publication = NEW(struct publication);
    publication->record = *record;
    publication->uri = memory_text(uri, strlen(uri));
    publication->blocked_ns = publication->rejected_ns = c->now_ns;
    publication->source = (struct source){.record = &publication->record.source,
                                          .durable = &publication->durable,
                                          .identity = "aeron:ipc",
                                          .file = file};
    JOURNAL_ADD(&c->journal, publication, RECORD_PUBLICATION, publication->uri);
    source_attach(c, &publication->source, is_ipc ? SCOPE_IPC : SCOPE_SPY,
                  record->counter_ids[PUBLICATION_POSITION]);
    index_put(&c->index.publications, record->source.id, publication);
    list_append(&c->publications, &publication->node);

    sharing_start(c, publication);
    if (!is_ipc || record->source.state != SOURCE_LINGERING)
        sessions_hold(c, publication);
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
    TRACE_STREAM(c->trace, TRACE_REMOVE_PUBLICATION_CLEANUP, publication->source.log.stream_id,
                 "sessionId=%d streamId=%d channel=%s", publication->source.log.session_id,
                 publication->source.log.stream_id, publication->uri);
    limits_detach(c, publication);
    sessions_drop(c, publication);
    sharing_drop_tag(c, publication);
    index_remove(&c->index.publications, publication->record.source.id, publication);
    list_remove(&c->publications, &publication->node);
    LIST_EACH (struct reader, reader, &publication->source.readers, source_node)
        publication_drop_reader(c, publication, reader);
    source_detach(c, &publication->source);
    if (!endpoint) {
        destroy(c, &publication->release);
        return;
    }
    image_stop_announcing(c, &publication->record);
    peers_remove_all(c, publication);
    publication_tell(c, publication, SENDER_REMOVE_PUBLICATION);
    publication->release.finish = destroy;
    release_await(c, &publication->link, &publication->release);
    endpoint->user_count--;
    send_endpoint_remove_if_unused(c, endpoint);
}

void publication_close(struct conductor *c, struct publication *publication)
{
    if (publication->record.source.state != SOURCE_ACTIVE)
        return;
    publication_end_log(publication);
    sharing_stop(c, publication);
    source_enter(c, &publication->source, SOURCE_DRAINING);
    limits_refresh(c, publication);
}

void publication_abandon(struct conductor *c, struct publication *publication, const char *damage)
{
    publication_cut_off_damaged(c, publication, damage);
    limits_refresh(c, publication);
}

static void revoke(struct conductor *c, struct publication *publication)
{
    TRACE_STREAM(c->trace, TRACE_PUBLICATION_REVOKE, publication->source.log.stream_id,
                 "revokedPos=%" PRId64 " sessionId=%d streamId=%d channel=%s",
                 publication->position, publication->source.log.session_id,
                 publication->source.log.stream_id, publication->uri);
    publication_cut_off(c, publication);
    limits_refresh(c, publication);
    count_event(c, SYSTEM_PUBLICATIONS_REVOKED);
}

static bool unblock(struct conductor *c, const struct publication *publication, int64_t position)
{
    const struct log *log = &publication->source.log;
    bool repaired = log_unblock(log, position);
    /* log_unblock leaves alone a claim at the very tail that has no header yet, since it may be a
     * live publisher's. Once the publication is closed, all its publishers have gone, so that claim
     * can be padded over. */
    if (!repaired && publication->record.source.state != SOURCE_ACTIVE &&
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
    int64_t position = publication_front_position(publication);
    if (position != publication->blocked_position ||
        !log_may_be_blocked(&publication->source.log, position)) {
        publication->blocked_position = position;
        publication->blocked_ns = c->now_ns;
    } else if (has_elapsed(c, publication->blocked_ns, c->config->publication_unblock_timeout_ns)) {
        unblock(c, publication, position);
    }
}

static void tick_active(struct conductor *c, struct publication *publication)
{
    struct publication_record *record = &publication->record;
    publication_check_untethered(c, publication);
    if (!record->exclusive)
        check_blocked(c, publication);
    if (record->rejected &&
        has_elapsed(c, publication->rejected_ns, c->config->image_liveness_timeout_ns)) {
        record->rejected = false;
        journal_touch(&c->journal, &publication->durable);
        publication_join_all(c, publication);
    }
    limits_refresh(c, publication);
}

static void tick_draining(struct conductor *c, struct publication *publication)
{
    publication_check_untethered(c, publication);
    limits_refresh(c, publication);
    if (publication->record.source.state != SOURCE_DRAINING)
        return;
    int64_t front = publication_front_position(publication);
    int64_t slowest = readers_spread(&publication->source).slowest;
    bool unread = slowest < publication->position;
    /* The sender may have caught up only since limits_refresh ran above. The end of the stream is
     * then still to be signalled, and counts as unsent. */
    bool unsent = !publication_is_ipc(publication) &&
                  (front < publication->position || !publication->record.ended);
    /* A sender with no receiver does not advance, so spies may be the first to meet the claim of a
     * dead publisher. */
    int64_t next = unread ? max_i64(front, align_down(slowest, FRAME_ALIGNMENT)) : front;
    if ((unread || unsent) && next < publication->position && unblock(c, publication, next))
        return;
    if (!unread && !(unsent && publication->peers.count > 0)) {
        publication_start_lingering(c, publication);
        limits_refresh(c, publication);
    }
}

/* A publication stops draining when it has no receiver, but one may still come while it lingers.
 * That receiver is owed the rest of the stream and its end, so lingering starts again for as long
 * as the sender advances. */
static void drain_to_late_receiver(struct conductor *c, struct publication *publication)
{
    const struct publication_record *record = &publication->record;
    if (publication->peers.count == 0 || record->ended || record->source.revoked ||
        log_file_is_truncated(publication->source.file))
        return;
    int64_t front = publication_front_position(publication);
    if (front != publication->blocked_position)
        publication->source.state_ns = c->now_ns;
    publication->blocked_position = front;
    if (front < publication->position)
        unblock(c, publication, front);
    publication_signal_end_if_sent(c, publication);
}

static bool has_lingered(const struct conductor *c, const struct publication *publication)
{
    /* However short the linger time is, the sender must have time to delay the end of the stream
     * and then signal it. */
    int64_t linger_ns = max_i64(publication->record.linger_ns, SEND_END_HOLD_NS);
    if (publication_is_ipc(publication) || has_elapsed(c, publication->source.state_ns, linger_ns))
        return true;
    /* Lingering serves only to retransmit, so it ends early if the only receiver has left. */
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
    publication->awaits_reader = false;
    if (record->state != SOURCE_LINGERING)
        note_findings(c, publication);
    if (record->state == SOURCE_LINGERING) {
        drain_to_late_receiver(c, publication);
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
