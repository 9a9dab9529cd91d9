#include "driver/takeover/journal/inherited_state.h"

#include "driver/takeover/journal/layout.h"
#include "os/guard.h"
#include "os/socket.h"
#include "shm/system_counters.h"

#include <errno.h>
#include <inttypes.h>

void hand_over_payload_free(struct hand_over_payload *payload)
{
    ARRAY_FREE(&payload->journal);
    ARRAY_FREE(&payload->sockets);
    bytes_wipe(&payload->session_keys);
}

static bool is_source(const struct saved_record *record)
{
    return record->kind == RECORD_IMAGE || record->kind == RECORD_PUBLICATION;
}

static int claim_counters(struct inherited_state *inherited, const struct saved_record *record,
                          const struct counters *counters, struct error *err)
{
    struct saved_counters held = saved_record_counters(record);
    for (size_t i = 0; i < held.count; i++) {
        int32_t id = held.ids[i];
        if (id == COUNTER_NONE)
            continue;
        if (id < SYSTEM_COUNTER_COUNT || counters_state(counters, id) != COUNTER_ALLOCATED ||
            inherited->counter_is_held[id])
            return error_set(err, 0,
                             "record %" PRId64
                             " names counter %d, which is not its own in " CNC_FILE_NAME,
                             record->serial, id);
        inherited->counter_is_held[id] = true;
    }
    return 0;
}

static bool is_position(int64_t value)
{
    return value >= 0 && value < INT64_MAX / 2 && value % FRAME_ALIGNMENT == 0;
}

/* Checks a source's positions, because the agents start from them and use them as indexes into the
 * log. */
static bool has_sound_positions(const struct saved_record *record, const struct counters *counters)
{
    struct saved_counters held = saved_record_counters(record);
    const struct durable_positions *positions = durable_positions_in(counters, held.ids[0]);
    int64_t from = counter_get(&positions->backed_from), to = counter_get(&positions->backed_to);
    if (!is_position(from) || (to != INT64_MAX && (!is_position(to) || to < from)))
        return false;
    if (record->kind == RECORD_IMAGE)
        return is_position(counter_get(counters_value(counters, held.ids[IMAGE_POSITION])));
    int32_t sender_position_id = held.ids[PUBLICATION_SENDER_POSITION];
    return is_position(counter_get(counters_value(counters, held.ids[PUBLICATION_POSITION])) &
                       -FRAME_ALIGNMENT) &&
           is_position(counter_get(&positions->clean_position)) &&
           is_position(counter_get(&positions->consumed_position)) &&
           (sender_position_id == COUNTER_NONE ||
            is_position(counter_get(counters_value(counters, sender_position_id))));
}

/* Where the broadcast buffer's tail stands once the last transaction's events are written. */
static int64_t last_broadcast_tail(const struct saved_record *last, const struct cnc *cnc)
{
    int64_t tail = last->effects.broadcast_tail;
    struct staged_event header;
    for (size_t at = 0; at < last->text_length; at += sizeof header + (size_t)header.length) {
        memcpy(&header, last->text + at, sizeof header);
        tail = broadcast_tail_after(&cnc->broadcast, tail, header.length);
    }
    return tail;
}

int inherited_check(struct inherited_state *inherited, const struct cnc *cnc, struct error *err)
{
    const struct saved_state *state = &inherited->state;
    const struct effects_record *effects = &state->effects->effects;
    if (saved_state_check(state, err) < 0)
        return -1;
    if (state->cnc_start_time_ms != cnc->header->start_time_ms)
        return error_set(err, 0, "it belongs to another " CNC_FILE_NAME);
    if (effects->ring_head > ring_tail(&cnc->ring) || effects->ring_head % 8 != 0 ||
        effects->broadcast_tail < 0 || effects->broadcast_tail > broadcast_tail(&cnc->broadcast))
        return error_set(err, 0, "it is ahead of " CNC_FILE_NAME);
    if (last_broadcast_tail(state->effects, cnc) < broadcast_tail(&cnc->broadcast))
        return error_set(err, 0, "it lacks changes that clients have been told of");

    for (int32_t id = 0; id < SYSTEM_COUNTER_COUNT; id++) {
        if (!counters_is(&cnc->counters, id, COUNTER_TYPE_SYSTEM, id))
            return error_set(err, 0, "system counter %d is missing from " CNC_FILE_NAME, id);
    }

    free(inherited->counter_is_held);
    inherited->counter_is_held = memory_new((size_t)cnc->counters.capacity * sizeof(bool));
    ARRAY_EACH (struct saved_record *const, record, &state->records) {
        if (claim_counters(inherited, *record, &cnc->counters, err) < 0)
            return -1;
        if (is_source(*record) && !has_sound_positions(*record, &cnc->counters))
            return error_set(err, 0, "the positions of stream %d are impossible",
                             (*record)->source.geometry.stream_id);
    }
    return 0;
}

/* Whether the log's file is gone or unusable, as opposed to one that this process lacks the rights
 * or the memory to map. */
static bool is_lost(const struct error *err)
{
    return err->os_errno == ENOENT || err->os_errno == ENODATA || err->os_errno == EINVAL ||
           err->os_errno == EISDIR;
}

/* Any client can truncate or delete a log. The driver then meets that log as it would have if it
 * had been running at the time: the mapping's guard (os/guard.h) reports the truncation, and that
 * stream alone is closed. */
static int map_log(struct inherited_state *inherited, const struct saved_record *record,
                   const char *directory, struct error *err)
{
    if (map_get(&inherited->logs, map_key(record->id, 0)))
        return 0;
    const struct log_geometry *geometry = &record->source.geometry;
    size_t length = (size_t)log_file_length(geometry->term_length, geometry->page_size);
    struct log_path file = log_path(directory, record->kind == RECORD_IMAGE, record->id);
    struct os_mapping mapping;
    if (os_file_map(file.path, OS_READ_WRITE, &mapping, err) < 0 && !is_lost(err))
        return -1;
    if (mapping.length < length) {
        os_file_unmap(&mapping);
        if (os_guard_map_void(length, &mapping, err) < 0)
            return -1;
    }
    map_put(&inherited->logs, map_key(record->id, 0), memory_copy(&mapping, sizeof mapping));
    return 0;
}

int inherited_map_logs(struct inherited_state *inherited, const char *directory, struct error *err)
{
    ARRAY_EACH (struct saved_record *const, record, &inherited->state.records) {
        if (is_source(*record) && map_log(inherited, *record, directory, err) < 0)
            return -1;
    }
    return 0;
}

struct os_mapping inherited_take_log(struct inherited_state *inherited, int64_t id)
{
    struct os_mapping *held = map_remove(&inherited->logs, map_key(id, 0));
    struct os_mapping mapping = *held;
    free(held);
    return mapping;
}

void inherited_add_socket(struct inherited_state *inherited, struct passed_socket socket)
{
    int replaced = inherited_take_socket(inherited, (enum socket_role)socket.role, socket.id);
    if (replaced >= 0)
        os_socket_close(replaced);
    map_put(&inherited->sockets, map_key(socket.role, socket.id),
            memory_copy(&socket, sizeof socket));
}

bool inherited_has_socket(const struct inherited_state *inherited, enum socket_role role,
                          int64_t id)
{
    return map_get(&inherited->sockets, map_key(role, id)) != NULL;
}

int inherited_take_socket(struct inherited_state *inherited, enum socket_role role, int64_t id)
{
    struct passed_socket *socket = map_remove(&inherited->sockets, map_key(role, id));
    int handle = socket ? socket->handle : -1;
    free(socket);
    return handle;
}

void inherited_free(struct inherited_state *inherited)
{
    size_t cursor = 0;
    for (struct os_mapping *mapping; (mapping = map_next(&inherited->logs, &cursor)); free(mapping))
        os_file_unmap(mapping);
    cursor = 0;
    for (struct passed_socket *socket; (socket = map_next(&inherited->sockets, &cursor));
         free(socket))
        os_socket_close(socket->handle);
    map_free(&inherited->logs);
    map_free(&inherited->sockets);
    bytes_wipe(&inherited->session_keys);
    saved_state_free(&inherited->state);
    free(inherited->counter_is_held);
    inherited->counter_is_held = NULL;
}
