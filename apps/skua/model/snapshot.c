#include "model/snapshot.h"

#include "base/text.h"
#include "common/timing.h"
#include "model/parts.h"
#include "model/trouble.h"
#include "os/clock.h"
#include "shm/client_label.h"
#include "shm/log.h"
#include "shm/loss_report.h"

#include <stdio.h>

/* Clients write some of these numbers. With none below 0, no difference of two can overflow. */
static int64_t non_negative(int64_t value)
{
    return max_i64(value, 0);
}

bool stream_is_published_by(const struct stream_entry *stream, int64_t client_id)
{
    ARRAY_EACH (const int64_t, holder, &stream->holders)
        if (*holder == client_id)
            return true;
    return stream->holders.count == 0 && stream->state != STREAM_CLOSING &&
           stream->publisher_id == client_id;
}

static void add_client(struct snapshot *snapshot, const struct counter_info *info)
{
    struct client_label label = client_label_parse(info->label);
    struct client_entry client = {
        .id = info->key.client_id,
        .pid = label.pid,
        .heartbeat_age_ms =
            info->value > 0 ? non_negative(snapshot->taken_ms - info->value) : ABSENT};
    memcpy(client.name, label.name, sizeof client.name);
    memcpy(client.version, label.version, sizeof client.version);
    ARRAY_PUSH(&snapshot->clients, client);
}

/* The label has more of the channel than the key: "<name>: <id> <session> <stream> <channel>". */
static void add_stream(struct snapshot *snapshot, const struct counter_info *info)
{
    bool received = info->type_id == COUNTER_TYPE_RECEIVER_HWM;
    const char *channel = strstr(info->label, "aeron");
    channel = channel ? channel : "";
    size_t length = strlen(channel);
    while (length > 0 && channel[length - 1] == ' ')
        length--;
    struct stream_entry stream =
        stream_blank(received                                 ? STREAM_RECEIVE
                     : text_starts_with(channel, "aeron:ipc") ? STREAM_IPC
                                                              : STREAM_SEND);
    text_sanitize(stream.channel, sizeof stream.channel, channel, length);
    stream.registration_id = info->key.stream.registration_id;
    stream.session_id = info->key.stream.session_id;
    stream.stream_id = info->key.stream.stream_id;
    *(received ? &stream.highest_position : &stream.publisher_limit) = non_negative(info->value);
    if (!received)
        stream.publisher_id = info->owner_id;
    ARRAY_PUSH(&snapshot->streams, stream);
}

static void add_reader(struct snapshot *snapshot, const struct counter_info *info)
{
    struct stream_entry *stream = snapshot_stream(snapshot, info->reference_id);
    if (stream)
        ARRAY_PUSH(&stream->readers,
                   (struct stream_reader){.subscription_id = info->registration_id,
                                          .client_id = info->owner_id,
                                          .position = non_negative(info->value),
                                          .counter_id = info->id,
                                          .is_spy = stream->kind == STREAM_SEND});
}

static int64_t *field_for(struct stream_entry *stream, int32_t counter_type)
{
    switch (counter_type) {
    case COUNTER_TYPE_PUBLISHER_POSITION:
    case COUNTER_TYPE_RECEIVER_POSITION:
        return &stream->position;
    case COUNTER_TYPE_SENDER_POSITION:
        return &stream->sender_position;
    case COUNTER_TYPE_SENDER_LIMIT:
        return &stream->sender_limit;
    case COUNTER_TYPE_SENDER_BACK_PRESSURE:
        return &stream->back_pressure_events;
    case COUNTER_TYPE_NAKS_RECEIVED:
    case COUNTER_TYPE_NAKS_SENT:
        return &stream->naks;
    case COUNTER_TYPE_FLOW_CONTROL_RECEIVERS:
        return &stream->tracked_receivers;
    default:
        return NULL;
    }
}

static void read_counters(struct snapshot *snapshot, const struct counters *counters)
{
    struct counter_info info;
    for (int32_t id = 0; counters_next(counters, id, &info); id = info.id + 1) {
        snapshot->counters_used++;
        snapshot->seals |= info.type_id == COUNTER_TYPE_SEALING;
        if (info.type_id == COUNTER_TYPE_DROPPED_LINES)
            snapshot->dropped_lines = non_negative(info.value);
        if (info.type_id == COUNTER_TYPE_CLIENT_HEARTBEAT)
            add_client(snapshot, &info);
        if (info.type_id == COUNTER_TYPE_PUBLISHER_LIMIT ||
            info.type_id == COUNTER_TYPE_RECEIVER_HWM)
            add_stream(snapshot, &info);
    }
    snapshot_sort_clients(snapshot);
    snapshot_sort_streams(snapshot);

    /* A second pass is needed because counter ids are reused: a stream's other counters may have
     * lower ids than the one from which the first pass made its entry. */
    for (int32_t id = 0; counters_next(counters, id, &info); id = info.id + 1) {
        struct stream_entry *stream = snapshot_stream(snapshot, info.key.stream.registration_id);
        int64_t *field = stream ? field_for(stream, info.type_id) : NULL;
        if (field)
            *field = non_negative(info.value);
        if (info.type_id == COUNTER_TYPE_SUBSCRIBER_POSITION)
            add_reader(snapshot, &info);
    }
}

static void read_losses(struct snapshot *snapshot, const char *path, struct error *err)
{
    struct viewed_file file;
    if (driver_files_view(path, LOSS_REPORT_FILE_NAME, &file, err) < 0)
        return;
    int32_t capacity = (int32_t)min_size(file.mapping.length, INT32_MAX);
    struct loss_report_entry entry;
    for (int32_t offset = 0; loss_report_next(file.mapping.bytes, capacity, &offset, &entry);) {
        ARRAY_EACH (struct stream_entry, stream, &snapshot->streams) {
            if (stream->kind != STREAM_RECEIVE || stream->session_id != entry.session_id ||
                stream->stream_id != entry.stream_id)
                continue;
            stream->lost_length = non_negative(entry.bytes_lost);
            stream->last_loss_ms = non_negative(entry.last_ms);
        }
    }
    viewed_file_close(&file);
}

static void find_backlog(struct stream_entry *stream)
{
    int64_t consumed = stream->position;
    if (stream->sender_position != ABSENT)
        consumed = min_i64(consumed, stream->sender_position);
    ARRAY_EACH (const struct stream_reader, reader, &stream->readers)
        if (!reader->is_resting)
            consumed = min_i64(consumed, reader->position);
    stream->consumed_position = consumed;
    stream->backlog_length = max_i64(stream->position, stream->highest_position) - consumed;
}

/* The position is taken from the log's tail, because drivers copy it to the counter only now and
 * then. */
static void read_publication_log(struct stream_entry *stream, const struct log *log)
{
    stream->position = max_i64(stream->position, log_publisher_position(log));
    find_backlog(stream);
    const struct frame *next =
        log_frame(log, align_down(stream->consumed_position, FRAME_ALIGNMENT));
    stream->awaits_commit = stream->backlog_length > 0 && next->length <= 0;
}

static void read_image_log(struct stream_entry *stream, const struct log_metadata *metadata)
{
    int64_t asked = stream->endpoint ? stream->endpoint->buffer_length : 0;
    if (asked == 0)
        asked = metadata->socket_rcvbuf_length > 0 ? metadata->socket_rcvbuf_length
                                                   : metadata->os_default_rcvbuf_length;
    stream->buffer_limit = non_negative(metadata->os_max_rcvbuf_length);
    stream->buffer_length =
        non_negative(stream->buffer_limit > 0 ? min_i64(asked, stream->buffer_limit) : asked);
    stream->window_length = non_negative(metadata->receiver_window_length);
}

/* Only the log says whether a stream is connected or has ended. One that cannot be read leaves what
 * the counters imply. */
static void read_state(struct stream_entry *stream, const char *path, struct error *err)
{
    bool received = stream->kind == STREAM_RECEIVE;
    /* Without receivers, the publisher's limit is brought down to the sender's position. */
    bool connected =
        stream->readers.count > 0 || stream->sender_limit > stream->sender_position ||
        (stream->sender_position != ABSENT && stream->publisher_limit > stream->sender_position);
    bool ended = stream->state == STREAM_CLOSING || (received && stream->readers.count == 0);
    find_backlog(stream);

    char name[64];
    snprintf(name, sizeof name, "%s/%jd.logbuffer", received ? "images" : "publications",
             (intmax_t)stream->registration_id);
    struct viewed_file file;
    struct log log;
    if (driver_files_view(path, name, &file, err) == 0 &&
        log_attach(&log, file.mapping.bytes, (int64_t)file.mapping.length, err) == 0) {
        ended |= log_end_of_stream(&log) != INT64_MAX;
        stream->mtu_length = log.mtu_length;
        connected = received || log_is_connected(&log);
        if (received)
            read_image_log(stream, log.metadata);
        else
            read_publication_log(stream, &log);
    }
    viewed_file_close(&file);

    if (ended)
        stream->state = STREAM_CLOSING;
    else if (!connected)
        stream->state = STREAM_UNCONNECTED;
    else if (!received && stream->position >= stream->publisher_limit)
        stream->state = STREAM_BACK_PRESSURED;
}

int64_t snapshot_rate(int64_t growth, int64_t elapsed_ns)
{
    double rate = (double)non_negative(growth) * 1e9 / (double)max_i64(elapsed_ns, 1);
    return rate < 1e18 ? (int64_t)(rate + 0.999) : INT64_C(1000000000000000000);
}

static void find_rates(struct stream_entry *stream, const struct stream_entry *before,
                       int64_t elapsed_ns)
{
    stream->in_bytes_per_second = snapshot_rate(stream->position - before->position, elapsed_ns);
    stream->out_bytes_per_second =
        snapshot_rate(stream->consumed_position - before->consumed_position, elapsed_ns);
    stream->new_lost_length = non_negative(stream->lost_length - before->lost_length);
    if (stream->naks != ABSENT && before->naks != ABSENT)
        stream->new_naks = non_negative(stream->naks - before->naks);
}

int snapshot_take(struct snapshot *snapshot, const char *path, const struct snapshot *previous,
                  struct error *err)
{
    *snapshot = (struct snapshot){0};
    struct driver_files files;
    if (driver_files_open(&files, path, err) < 0)
        return -1;
    snapshot->taken_ns = os_monotonic_ns();
    snapshot->taken_ms = os_epoch_ms();
    snapshot->driver = driver_files_status(&files, DEFAULT_DRIVER_TIMEOUT_MS);
    snapshot->counter_capacity = files.cnc.counters.capacity;
    for (enum system_counter id = 0; id < SYSTEM_COUNTER_COUNT; id++)
        if (!driver_files_system_counter(&files, id, &snapshot->system[id]))
            snapshot->system[id] = ABSENT;
    read_counters(snapshot, &files.cnc.counters);
    snapshot_read_endpoints(snapshot, &files.cnc.counters);
    driver_files_close(&files);
    if (snapshot->driver.is_skua)
        snapshot_read_journal(snapshot, path);
    else
        snapshot_guess_endpoints(snapshot);
    read_losses(snapshot, path, err);
    if (snapshot->driver.is_skua) {
        snapshot_read_peers(snapshot, path);
        snapshot_read_history(snapshot, path);
    }

    /* A driver that has started cold hands out the same ids again, so the previous snapshot counts
     * only if it is of the same start. */
    bool continues = previous && previous->driver.start_time_ms == snapshot->driver.start_time_ms;
    snapshot_read_drops(snapshot, path, continues ? previous : NULL);
    snapshot->interval_ns = continues ? snapshot->taken_ns - previous->taken_ns : 0;
    ARRAY_EACH (struct stream_entry, stream, &snapshot->streams) {
        const struct stream_entry *before =
            continues ? snapshot_stream(previous, stream->registration_id) : NULL;
        if (stream->kind != STREAM_WAITING)
            read_state(stream, path, err);
        if (before && stream->kind != STREAM_WAITING)
            find_rates(stream, before, snapshot->interval_ns);
        if (before)
            compare_peers(stream, before, snapshot->interval_ns);
        stream->is_held_back = trouble_of_backlog(stream, before) != TROUBLE_NONE;
        stream->trouble = trouble_of(stream, before, snapshot->taken_ms);
    }
    return 0;
}

static bool is_undecided(const struct snapshot *snapshot)
{
    ARRAY_EACH (const struct stream_entry, stream, &snapshot->streams)
        if (stream->is_undecided)
            return true;
    return false;
}

int snapshot_take_twice_with(struct snapshot *snapshot, const char *path, int64_t interval_ns,
                             void (*wait)(int64_t duration_ns), struct error *err)
{
    /* By the end of these, a receiver that has not spoken counts as silent. */
    const int64_t step_ns = 150 * MILLISECOND_NS, most_steps = 10;
    if (snapshot_take(snapshot, path, NULL, err) < 0)
        return -1;
    if (interval_ns == 0 || snapshot->streams.count == 0)
        return 0;
    struct snapshot first = *snapshot;
    wait(interval_ns);
    int rc = snapshot_take(snapshot, path, &first, err);
    for (int64_t step = 0; rc == 0 && step < most_steps && is_undecided(snapshot); step++) {
        snapshot_free(snapshot);
        wait(step_ns);
        rc = snapshot_take(snapshot, path, &first, err);
    }
    snapshot_free(&first);
    return rc;
}

int snapshot_take_twice(struct snapshot *snapshot, const char *path, int64_t interval_ns,
                        struct error *err)
{
    return snapshot_take_twice_with(snapshot, path, interval_ns, timing_sleep, err);
}

void snapshot_free(struct snapshot *snapshot)
{
    ARRAY_EACH (struct stream_entry, stream, &snapshot->streams) {
        ARRAY_FREE(&stream->readers);
        ARRAY_FREE(&stream->peers);
        ARRAY_FREE(&stream->holders);
    }
    ARRAY_EACH (struct client_entry, client, &snapshot->clients)
        ARRAY_FREE(&client->candidates);
    free(snapshot->history.items);
    free(snapshot->skips.items);
    ARRAY_EACH (struct endpoint_entry, endpoint, &snapshot->endpoints)
        ARRAY_FREE(&endpoint->ports);
    free(snapshot->endpoints.items);
    free(snapshot->diagnoses.items);
    free(snapshot->waits.items);
    free(snapshot->streams.items);
    free(snapshot->clients.items);
    *snapshot = (struct snapshot){0};
}
