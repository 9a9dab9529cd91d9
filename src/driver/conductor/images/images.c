#include "driver/conductor/images/images.h"

#include "driver/conductor/core/release.h"
#include "driver/conductor/core/report.h"
#include "driver/conductor/core/staging.h"
#include "driver/conductor/endpoints/paths.h"
#include "driver/conductor/endpoints/receive_endpoints.h"
#include "driver/conductor/images/image_history.h"
#include "driver/conductor/images/image_readers.h"
#include "driver/conductor/images/image_storage.h"
#include "driver/conductor/images/no_rejoin.h"
#include "driver/conductor/sources/readers.h"
#include "driver/conductor/sources/sources.h"
#include "driver/conductor/storage/log_file.h"
#include "protocol/congestion_strategy.h"

#include <inttypes.h>

/* An image that has ended stays for long enough to tell its sender so in this many status messages,
 * in case some are lost. */
#define FAREWELL_STATUS_MESSAGES 5

static void tell_session(struct conductor *c, const struct image *image,
                         enum receiver_mail_kind kind)
{
    tell_receiver(c, (struct receiver_mail){.kind = kind,
                                            .endpoint = image->link.endpoint,
                                            .stream_id = image->link.stream_id,
                                            .session_id = image->link.session_id});
}

void image_free(struct image *image)
{
    free(image->text);
    free(image->uri);
    free(image);
}

static void destroy_if_done(struct conductor *c, struct image *image)
{
    if (image->lent || !image->gone)
        return;
    c->image_count--;
    c->image_bytes -= image->source.file->length;
    counters_retire(c, image->record.counter_ids, IMAGE_COUNTERS);
    log_file_retire(c, image->source.file);
    image_free(image);
}

static void finish_release(struct conductor *c, struct release *release)
{
    struct image *image = CONTAINER_OF(release, struct image, release);
    image->lent = false;
    destroy_if_done(c, image);
}

static void stop_receiving(struct conductor *c, struct image *image)
{
    LIST_EACH (struct image_path, path, &image->paths, image_node)
        path_remove(c, path);
    source_enter(c, &image->source, SOURCE_LINGERING);
    image_tell(c, image, RECEIVER_REMOVE_IMAGE);
    image->release.finish = finish_release;
    release_await(c, &image->link, &image->release);
}

static void image_remove(struct conductor *c, struct image *image)
{
    TRACE_STREAM(c->trace, TRACE_REMOVE_IMAGE_CLEANUP, image->link.stream_id,
                 "sessionId=%d streamId=%d id=%" PRId64 " channel=%s", image->link.session_id,
                 image->link.stream_id, image->link.id, image->uri);
    image_history_collect_padding(c, image, true);
    if (image->record.source.state == SOURCE_ACTIVE)
        image_history_on_close(c, image, REASON_UNSUBSCRIBED);
    if (image_is_receiving(image)) {
        image_tell(c, image, RECEIVER_END_IMAGE);
        stop_receiving(c, image);
        /* The receiver may just have timed the session out and begun to ignore it, with its mail
         * about that still on the way. Without this item it would ignore the session for good. */
        tell_session(c, image, RECEIVER_FORGET_SESSION);
    }
    LIST_EACH (struct reader, reader, &image->source.readers, source_node)
        image_drop_reader(c, image, reader);
    source_detach(c, &image->source);
    index_remove(&c->index.images, image->record.source.id, image);
    list_remove(&c->images, &image->node);
    image->gone = true;
    destroy_if_done(c, image);
}

void image_remove_if_unread(struct conductor *c, struct image *image)
{
    if (image->source.readers.count == 0)
        image_remove(c, image);
}

static void start_lingering(struct conductor *c, struct image *image)
{
    const struct image_record *record = &image->record;
    readers_announce_loss(c, &image->source);
    stop_receiving(c, image);
    if (record->cooling && record->rejoin)
        tell_session(c, image, RECEIVER_FORGET_SESSION);
    else if (record->cooling)
        no_rejoin_add(c, &(struct no_rejoin_record){.endpoint_id = record->source.endpoint_id,
                                                    .stream_id = image->link.stream_id,
                                                    .session_id = image->link.session_id});
}

static void record_end(struct conductor *c, struct image *image, enum image_end end)
{
    static const enum history_reason reasons[] = {[IMAGE_END_OF_STREAM] = REASON_END_OF_STREAM,
                                                  [IMAGE_END_REVOKED] = REASON_REVOKED,
                                                  [IMAGE_END_SILENCE] = REASON_SILENCE,
                                                  [IMAGE_END_OVERRUN] = REASON_OVERRUN};
    image_history_collect_padding(c, image, true);
    if (image->record.cooling)
        image_history_on_break(c, image, image->record.rejected ? REASON_REJECTED : reasons[end],
                               counter_get(image->link.position));
    else
        image_history_on_close(c, image, reasons[end]);
}

void image_on_ended(struct conductor *c, struct image *image, enum image_end end)
{
    if (image->record.source.state != SOURCE_ACTIVE)
        return;
    image->record.cooling = end == IMAGE_END_SILENCE || end == IMAGE_END_OVERRUN;
    record_end(c, image, end);
    image->record.source.revoked = end == IMAGE_END_REVOKED;
    source_enter(c, &image->source, SOURCE_DRAINING);
    if (image->record.source.revoked)
        start_lingering(c, image);
}

/* Whether the image has ended, its readers have all of it, and its sender has had time to hear of
 * the end. */
static bool is_finished(const struct conductor *c, const struct image *image)
{
    const struct source *source = &image->source;
    return source->record->state == SOURCE_DRAINING && image_is_drained(image) &&
           (c->now_ns - source->state_ns) / FAREWELL_STATUS_MESSAGES >
               c->config->status_message_timeout_ns;
}

static void image_tick(struct conductor *c, struct image *image)
{
    struct source *source = &image->source;
    image_history_collect_padding(c, image, false);
    if (image_is_receiving(image))
        readers_note_findings(c, source, counter_get(image->link.position));
    if (!image_is_receiving(image)) {
        if (has_elapsed(c, source->state_ns, c->config->image_liveness_timeout_ns))
            image_remove(c, image);
    } else if (log_file_is_truncated(source->file)) {
        report_failure(
            c, ERROR_GENERIC,
            "%s has been truncated or has lost its storage, so the image of stream %d is closed",
            source->file->path, source->log.stream_id);
        image_history_on_break(c, image, REASON_BAD_LOG, image_slowest_position(image));
        image->record.cooling = true;
        image_tell(c, image, RECEIVER_END_IMAGE);
        start_lingering(c, image);
    } else if (is_finished(c, image)) {
        start_lingering(c, image);
    } else {
        image_check_untethered(c, image);
        image_remove_if_unread(c, image);
    }
}

void images_tick(struct conductor *c)
{
    LIST_EACH (struct image, image, &c->images, node)
        image_tick(c, image);
}

static void set_text(struct image *image, struct field text)
{
    free(image->text);
    image->text = memory_text(text.data, (size_t)text.length);
    image->durable.text = image->text;
    image->durable.text_length = (size_t)text.length;
}

/* An adaptive window that nobody has bounded may grow as far as the term allows. The record's
 * window is then only what the socket can buffer. */
static int32_t greatest_window(const struct image_record *record,
                               const struct endpoint_record *endpoint)
{
    const struct receive_params *params = &record->params;
    if (!endpoint->window_is_automatic || params->congestion != ADAPTIVE_CONGESTION_NUMBER)
        return params->window;
    int32_t most = image_longest_window(record->source.geometry.term_length, params->wire_version);
    return max_i32(params->window, most);
}

struct image *image_attach(struct conductor *c, const struct image_record *record,
                           struct field text, struct log_file *file)
{
    struct image *image = NEW(struct image);
    image->record = *record;
    JOURNAL_ADD(&c->journal, image, RECORD_IMAGE, NULL);
    set_text(image, text);
    image->uri = memory_text(image->text, strlen(image->text));
    image->identity = address_text(&record->origin);
    image->response_id = -1;
    image->source = (struct source){.is_image = true,
                                    .record = &image->record.source,
                                    .durable = &image->durable,
                                    .identity = image->identity.text,
                                    .file = file};
    source_attach(c, &image->source, record->source.endpoint_id, record->counter_ids[IMAGE_HWM]);
    index_put(&c->index.images, record->source.id, image);
    list_append(&c->images, &image->node);
    c->image_count++;
    c->image_bytes += file->length;

    const struct log *log = &image->source.log;
    const int32_t *ids = record->counter_ids;
    image->link = (struct image_link){
        .id = record->source.id,
        .endpoint = &image->source.endpoint->receive,
        .uri = image->uri,
        .source = image->identity.text,
        .origin = record->origin,
        .peer_tag = record->peer_tag,
        .session_id = log->session_id,
        .stream_id = log->stream_id,
        .mtu = log->mtu_length,
        .log = *log,
        .params = record->params,
        .greatest_window = greatest_window(record, &image->source.endpoint->record),
        .position = counter_of(c, ids[IMAGE_POSITION]),
        .high_water_mark = counter_of(c, ids[IMAGE_HWM]),
        .nak_count = counter_of(c, ids[IMAGE_NAKS]),
        .congestion_rtt = counter_of(c, ids[IMAGE_CONGESTION_RTT]),
        .congestion_window = counter_of(c, ids[IMAGE_CONGESTION_WINDOW]),
        .clean_position = &image->source.positions->clean_position,
        .storage_floor = &file->floor};
    image_attach_storage(image);
    image->lent = image_is_receiving(image);
    if (image->lent)
        image_tell(c, image, RECEIVER_ADD_IMAGE);
    return image;
}

static void tell_rejection(struct conductor *c, struct image *image)
{
    size_t skipped = min_size(strlen(image->text) + 1, image->durable.text_length);
    tell_receiver(
        c, (struct receiver_mail){
               .kind = RECEIVER_REJECT_IMAGE,
               .image = &image->link,
               .text = memory_text(image->text + skipped, image->durable.text_length - skipped)});
}

void image_resume(struct conductor *c, struct image *image)
{
    const struct image_record *record = &image->record;
    if (record->source.state == SOURCE_ACTIVE && record->rejected)
        tell_rejection(c, image);
    if (record->source.state == SOURCE_DRAINING) {
        image_tell(c, image, RECEIVER_END_IMAGE);
        if (record->cooling)
            tell_session(c, image, RECEIVER_BLOCK_SESSION);
    }
    /* If the image was waiting for storage, no more data will arrive to make the receiver ask for
     * it. */
    image_provide_storage(c, image);
    /* This comes last, since it may free the image. */
    image_remove_if_unread(c, image);
}

void image_on_rejected(struct conductor *c, struct image *image, struct field reason)
{
    if (!image_is_receiving(image))
        return;
    struct bytes text = {0};
    bytes_append(&text, image->uri, strlen(image->uri) + 1);
    bytes_append(&text, reason.data, (size_t)reason.length);
    set_text(image, (struct field){(const char *)text.items, (int32_t)text.count});
    ARRAY_FREE(&text);

    image->record.rejected = true;
    journal_touch(&c->journal, &image->durable);
    tell_rejection(c, image);
}

void image_set_path(struct conductor *c, const struct path_record *record, bool receiver_knows)
{
    struct image *image = images_find(c, record->image_id);
    struct transport *transport = transports_find(c, record->transport_id);
    if (!image || !transport || !image_is_receiving(image))
        return;
    path_set(c, record, &image->paths, &transport->paths);
    if (!receiver_knows)
        tell_receiver(c, (struct receiver_mail){.kind = RECEIVER_ADD_PATH,
                                                .image = &image->link,
                                                .transport = &transport->link,
                                                .address = record->address});
}

static void tell_of_response(struct conductor *c, struct image *image, int32_t session_id)
{
    if (image_is_receiving(image))
        tell_receiver(c, (struct receiver_mail){.kind = RECEIVER_ANNOUNCE_RESPONSE,
                                                .image = &image->link,
                                                .has_session = image->response_id >= 0,
                                                .session_id = session_id});
}

void image_start_announcing(struct conductor *c, struct image *image,
                            const struct source_record *response)
{
    image->response_id = response->id;
    tell_of_response(c, image, response->geometry.session_id);
}

void image_stop_announcing(struct conductor *c, const struct publication_record *response)
{
    struct image *image = images_find(c, response->response_id);
    if (!image || image->response_id != response->source.id)
        return;
    image->response_id = -1;
    tell_of_response(c, image, 0);
}
