#include "driver/conductor/images.h"

#include "driver/conductor/blocks.h"
#include "driver/conductor/endpoints.h"
#include "driver/conductor/paths.h"
#include "driver/conductor/report.h"
#include "driver/conductor/storage.h"

#include <inttypes.h>

/* A draining image repeats its farewell this many times, in case some are lost. */
#define FAREWELL_STATUS_MESSAGES 5

static const struct source_behaviour image_behaviour;

static struct image *image_of(const struct source *source)
{
    return CONTAINER_OF(source->record, struct image, record.source);
}

struct image *images_find(const struct conductor *c, int64_t id)
{
    const struct source *source = index_get(c, INDEX_SOURCE, id);
    return source && source->behaviour == &image_behaviour ? image_of(source) : NULL;
}

static void tell(struct conductor *c, struct image *image, enum receiver_message_kind kind)
{
    tell_receiver(c, (struct receiver_message){.kind = kind, .image = &image->link});
}

static void tell_session(struct conductor *c, const struct image *image,
                         enum receiver_message_kind kind)
{
    tell_receiver(c, (struct receiver_message){.kind = kind,
                                               .endpoint = image->link.endpoint,
                                               .stream_id = image->link.stream_id,
                                               .session_id = image->link.session_id});
}

/* The slowest reader's position, or rcv-pos with none; within what the log still holds. */
static int64_t slowest_position(const struct image *image)
{
    int64_t complete = counter_get(image->link.position);
    int64_t oldest = max_i64(complete - image->source.log.term_length, 0);
    return clamp_i64(readers_spread(&image->source).slowest, oldest, complete);
}

/* ---- Storage. ---- */

static int64_t storage_limit_of(const struct log_file *file)
{
    int64_t usable = storage_usable_position(file);
    return usable == WHOLE_LOG ? INT64_MAX : usable - FRAME_ALIGNMENT;
}

/* The high-water mark at which the log's storage should be looked at again. */
static int64_t storage_trip_of(const struct log_file *file, int64_t hwm)
{
    if (file->backed.to == WHOLE_LOG)
        return INT64_MAX;
    int64_t lead = file->is_on_credit ? (file->backed.to - hwm) / 2 : file->window + file->reach;
    return max_i64(hwm, file->backed.to - max_i64(lead, 0));
}

void image_provide_storage(struct conductor *c, struct image *image)
{
    if (!image_is_receiving(image))
        return;
    struct log_file *file = image->source.file;
    int64_t window = file->window, complete = counter_get(image->link.position);
    int64_t base = slowest_position(image), hwm = counter_get(image->link.high_water_mark);

    /* Readers that have read everything may be waiting for the far end of a long padding frame. */
    int64_t awaited = base == complete && !file->is_on_credit
                          ? min_i64(hwm, base + image->source.log.term_length)
                          : base;
    struct storage_demand demand = {
        .spent = base,
        .front = complete,
        .need =
            max_i64(base + storage_least_window(window) + file->reach, awaited + FRAME_ALIGNMENT)};
    demand.want = max_i64(demand.need, min_i64(hwm, base + window) + window + file->reach);
    storage_provide(c, file, &demand);

    /* While space is short, the limit can move only as readers do, which has to be polled for. */
    if (storage_usable_position(file) < demand.want && base < hwm && !file->busy)
        storage_defer(c, file);

    int64_t limit = storage_limit_of(file), trip = storage_trip_of(file, hwm);
    /* The receiver asks once for each trip, so it needs a new one even if nothing was due yet. */
    if (limit == counter_get(&image->link.storage_limit) &&
        (file->busy || trip == counter_get(&image->link.storage_trip)))
        return;
    counter_set(&image->link.storage_trip, trip);
    counter_set(&image->link.storage_limit, limit);
    tell(c, image, RECEIVER_STORAGE_GROWN);
}

static void on_storage(struct conductor *c, void *owner, const struct error *err)
{
    struct image *image = owner;
    if (err)
        storage_starve(c, image->source.file, err);
    else
        image_provide_storage(c, image);
}

/* ---- Life cycle. ---- */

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
    LIST_EACH (struct path, path, &image->paths, image_node)
        path_remove(c, path);
    source_enter(c, &image->source, SOURCE_LINGERING);
    tell(c, image, RECEIVER_REMOVE_IMAGE);
    image->release.finish = finish_release;
    release_await(c, &image->link, &image->release);
}

static void image_remove(struct conductor *c, struct image *image)
{
    TRACE(c->trace, TRACE_REMOVE_IMAGE_CLEANUP,
          "sessionId=%d streamId=%d id=%" PRId64 " channel=%s", image->link.session_id,
          image->link.stream_id, image->link.id, image->uri);
    if (image_is_receiving(image)) {
        tell(c, image, RECEIVER_END_IMAGE);
        stop_receiving(c, image);
        /* It may have started to cool down, with the news still on its way here. */
        tell_session(c, image, RECEIVER_FORGET_SESSION);
    }
    source_detach(c, &image->source);
    list_remove(&c->images, &image->node);
    image->gone = true;
    destroy_if_done(c, image);
}

static void start_lingering(struct conductor *c, struct image *image)
{
    const struct image_record *record = &image->record;
    readers_announce_loss(c, &image->source);
    stop_receiving(c, image);
    if (record->cooling && record->rejoin)
        tell_session(c, image, RECEIVER_FORGET_SESSION);
    else if (record->cooling)
        block_attach(c, &(struct block_record){.endpoint_id = record->source.endpoint_id,
                                               .stream_id = image->link.stream_id,
                                               .session_id = image->link.session_id});
}

void image_on_ended(struct conductor *c, struct image *image, enum image_end end)
{
    if (image->record.source.state != SOURCE_ACTIVE)
        return;
    image->record.cooling = end == IMAGE_END_SILENCE;
    image->record.source.revoked = end == IMAGE_END_REVOKED;
    source_enter(c, &image->source, SOURCE_DRAINING);
    if (image->record.source.revoked)
        start_lingering(c, image);
}

static bool is_drained(const struct image *image)
{
    return readers_spread(&image->source).slowest >= counter_get(image->link.position);
}

/* It has ended, its readers have all of it, and the sender has been told. */
static bool is_finished(const struct conductor *c, const struct image *image)
{
    const struct source *source = &image->source;
    return source->record->state == SOURCE_DRAINING && is_drained(image) &&
           (c->now_ns - source->state_ns) / FAREWELL_STATUS_MESSAGES >
               c->config->status_message_timeout_ns;
}

static void image_tick(struct conductor *c, struct image *image)
{
    struct source *source = &image->source;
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
        image->record.cooling = true;
        tell(c, image, RECEIVER_END_IMAGE);
        start_lingering(c, image);
    } else if (is_finished(c, image)) {
        start_lingering(c, image);
    } else {
        readers_check_untethered(
            c, source,
            readers_lag_position(readers_spread(source).fastest, image->record.source.window));
        source->behaviour->readers_changed(c, source);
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
    image->source = (struct source){.behaviour = &image_behaviour,
                                    .record = &image->record.source,
                                    .durable = &image->durable,
                                    .identity = image->identity.text,
                                    .file = file};
    source_attach(c, &image->source, record->source.endpoint_id, record->counter_ids[IMAGE_HWM]);
    file->callback = on_storage;
    file->owner = image;
    list_append(&c->images, &image->node);
    c->image_count++;
    c->image_bytes += file->length;

    const struct log *log = &image->source.log;
    const int32_t *ids = record->counter_ids;
    image->link =
        (struct image_link){.id = record->source.id,
                            .endpoint = &image->source.endpoint->receive,
                            .uri = image->uri,
                            .source = image->identity.text,
                            .session_id = log->session_id,
                            .stream_id = log->stream_id,
                            .mtu = log->mtu_length,
                            .log = *log,
                            .params = record->params,
                            .position = counter_of(c, ids[IMAGE_POSITION]),
                            .high_water_mark = counter_of(c, ids[IMAGE_HWM]),
                            .nak_count = counter_of(c, ids[IMAGE_NAKS]),
                            .congestion_rtt = counter_of(c, ids[IMAGE_CONGESTION_RTT]),
                            .congestion_window = counter_of(c, ids[IMAGE_CONGESTION_WINDOW]),
                            .clean_position = &image->source.notes->clean_position,
                            .storage_floor = &file->floor};
    atomic_init(&image->link.storage_limit, storage_limit_of(file));
    atomic_init(&image->link.storage_trip,
                storage_trip_of(file, counter_get(image->link.position)));
    image->lent = image_is_receiving(image);
    if (image->lent)
        tell(c, image, RECEIVER_ADD_IMAGE);
    return image;
}

static void tell_rejection(struct conductor *c, struct image *image)
{
    size_t skipped = min_size(strlen(image->text) + 1, image->durable.text_length);
    tell_receiver(
        c, (struct receiver_message){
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
        tell(c, image, RECEIVER_END_IMAGE);
        if (record->cooling)
            tell_session(c, image, RECEIVER_BLOCK_SESSION);
    }
    /* If it was waiting for storage, no more data will come to make the receiver ask. */
    image_provide_storage(c, image);
    /* Last, since it removes an image that has no readers. */
    image->source.behaviour->readers_changed(c, &image->source);
}

/* ---- As a source. ---- */

static bool accepts_readers(const struct conductor *c, const struct source *source)
{
    (void)c;
    return source->record->state == SOURCE_ACTIVE ||
           (source->record->state == SOURCE_DRAINING && !is_drained(image_of(source)));
}

static void admit(struct conductor *c, struct source *source, struct reader *reader, bool restored)
{
    struct image *image = image_of(source);
    if (!image_is_receiving(image))
        return;
    /* Holds the receiver's window until it has this reader; see links.h. */
    atomic_fetch_add(&image->link.joins_begun, 1);
    atomic_thread_fence(memory_order_seq_cst);
    if (!restored)
        counter_set(reader->position, slowest_position(image));
    tell_receiver(c, (struct receiver_message){.kind = RECEIVER_ADD_READER,
                                               .image = &image->link,
                                               .position = reader->position});
}

static void dismiss(struct conductor *c, struct source *source, struct reader *reader)
{
    struct image *image = image_of(source);
    if (image_is_receiving(image))
        tell_receiver(c, (struct receiver_message){.kind = RECEIVER_REMOVE_READER,
                                                   .image = &image->link,
                                                   .position = reader->position});
}

static void readers_changed(struct conductor *c, struct source *source)
{
    if (source->readers.count == 0)
        image_remove(c, image_of(source));
}

static void reject(struct conductor *c, struct source *source, struct field reason)
{
    struct image *image = image_of(source);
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

static const struct source_behaviour image_behaviour = {.accepts_readers = accepts_readers,
                                                        .admit = admit,
                                                        .dismiss = dismiss,
                                                        .readers_changed = readers_changed,
                                                        .reject = reject};
