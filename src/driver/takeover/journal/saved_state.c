#include "driver/takeover/journal/saved_state.h"

#include "os/file.h"

#include <stdio.h>

#define RECORD_CAPACITY \
    (offsetof(struct saved_record, text_length) - offsetof(struct saved_record, id))

static bool has_own_id(enum record_kind kind)
{
    return kind != RECORD_PATH && kind != RECORD_NO_REJOIN && kind != RECORD_PEER &&
           kind != RECORD_READER && kind != RECORD_REQUEST;
}

static struct saved_record *copy_entry(const struct journal_entry_header *header,
                                       const unsigned char *body)
{
    struct saved_record *record = memory_new(sizeof *record + header->text_length + 1);
    record->kind = header->kind;
    record->serial = header->serial;
    record->text_length = header->text_length;
    memcpy((char *)record + offsetof(struct saved_record, id), body,
           min_size(header->record_length, RECORD_CAPACITY));
    memcpy(record->text, body + header->record_length, header->text_length);
    return record;
}

/* What the transactions so far add up to. */
struct replay {
    struct map by_serial;
    struct effects_record effects;
    /* The events of those transactions. The last `unsent_length` bytes may not have been
     * broadcast. */
    struct bytes events;
    size_t unsent_length;
    bool has_transaction;
};

static int apply_effects(struct replay *replay, const struct journal_entry_header *header,
                         const unsigned char *body, struct error *err)
{
    replay->effects = (struct effects_record){0};
    memcpy(&replay->effects, body, min_size(header->record_length, sizeof replay->effects));
    if (replay->effects.carried_length > replay->unsent_length)
        return error_set(err, 0, "a transaction carries on events that no earlier one has");
    if (replay->effects.carried_length == 0)
        replay->events.count = 0;
    bytes_append(&replay->events, body + header->record_length, header->text_length);
    replay->unsent_length = replay->effects.carried_length + header->text_length;
    replay->has_transaction = true;
    return 0;
}

static struct saved_record *last_effects(const struct replay *replay)
{
    size_t length = replay->unsent_length;
    struct saved_record *record = memory_new(sizeof *record + length + 1);
    record->kind = RECORD_EFFECTS;
    record->effects = replay->effects;
    record->effects.carried_length = 0;
    record->text_length = length;
    if (length > 0)
        memcpy(record->text, replay->events.items + replay->events.count - length, length);
    return record;
}

static int apply_entry(struct replay *replay, const struct journal_entry_header *header,
                       const unsigned char *body, struct error *err)
{
    if (header->kind == RECORD_EFFECTS)
        return apply_effects(replay, header, body, err);
    free(map_remove(&replay->by_serial, map_key(header->serial, 0)));
    if (header->kind != RECORD_FORGET)
        map_put(&replay->by_serial, map_key(header->serial, 0), copy_entry(header, body));
    return 0;
}

static int apply_transaction(struct replay *replay, const unsigned char *bytes, size_t length,
                             struct error *err)
{
    struct journal_entry_header header = {0};
    for (size_t at = 0; at < length;) {
        if (length - at < sizeof header)
            return error_set(err, 0, "an entry is cut short");
        memcpy(&header, bytes + at, sizeof header);
        at += sizeof header;
        size_t body_length =
            (size_t)align_up((int64_t)header.record_length + header.text_length, 8);
        if (body_length > length - at)
            return error_set(err, 0, "an entry is longer than its transaction");
        if (header.kind < RECORD_EFFECTS || header.kind >= RECORD_KIND_LIMIT)
            return error_set(err, 0, "an entry is of unknown kind %d", header.kind);
        if (apply_entry(replay, &header, bytes + at, err) < 0)
            return -1;
        at += body_length;
    }
    return header.kind == RECORD_EFFECTS ? 0 : error_set(err, 0, "a transaction lacks its end");
}

static int apply_transactions(struct replay *replay, const unsigned char *bytes, size_t length,
                              struct error *err)
{
    struct journal_frame frame;
    for (size_t at = 0; length - at >= sizeof frame; at += frame.length) {
        memcpy(&frame, bytes + at, sizeof frame);
        at += sizeof frame;
        if (frame.length > length - at)
            break;
        if (frame.length % 8 != 0 || journal_checksum(bytes + at, frame.length) != frame.checksum)
            return error_set(err, 0, "a transaction fails its checksum");
        if (apply_transaction(replay, bytes + at, frame.length, err) < 0)
            return -1;
    }
    return replay->has_transaction ? 0 : error_set(err, 0, "it holds no complete transaction");
}

static int compare_records(const void *left, const void *right)
{
    const struct saved_record *a = *(struct saved_record *const *)left,
                              *b = *(struct saved_record *const *)right;
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    return (a->serial > b->serial) - (a->serial < b->serial);
}

static void arrange(struct saved_state *state, const struct map *by_serial)
{
    size_t cursor = 0;
    for (struct saved_record *record; (record = map_next(by_serial, &cursor));)
        ARRAY_PUSH(&state->records, record);
    if (state->records.count > 0)
        qsort(state->records.items, state->records.count, sizeof *state->records.items,
              compare_records);
    ARRAY_EACH (struct saved_record *, record, &state->records) {
        if (has_own_id((*record)->kind))
            map_put(&state->by_id, map_key((*record)->kind, (*record)->id), *record);
    }
}

int saved_state_parse(struct saved_state *state, const void *bytes, size_t length,
                      struct error *err)
{
    struct journal_header header;
    if (length < sizeof header || memcmp(bytes, JOURNAL_MAGIC, sizeof header.magic) != 0)
        return error_set(err, 0, "it does not start as a state file does");
    memcpy(&header, bytes, sizeof header);
    uint32_t unknown_features = header.required_features & ~JOURNAL_KNOWN_FEATURES;
    if (header.version > JOURNAL_VERSION || unknown_features) {
        error_record(err, ERROR_NOT_SUPPORTED, 0,
                     "its state is of version %u and needs the features %#x, and this release "
                     "reads up to version %d with the features %#x; use a "
                     "newer skuad, or stop that driver and start without --take-over",
                     header.version, header.required_features, JOURNAL_VERSION,
                     JOURNAL_KNOWN_FEATURES);
        return SAVED_STATE_NEWER;
    }
    state->required_features = header.required_features;
    state->cnc_start_time_ms = header.cnc_start_time_ms;

    struct replay replay = {0};
    int rc = apply_transactions(&replay, (const unsigned char *)bytes + sizeof header,
                                length - sizeof header, err);
    state->effects = last_effects(&replay);
    arrange(state, &replay.by_serial);
    map_free(&replay.by_serial);
    ARRAY_FREE(&replay.events);
    if (rc < 0)
        saved_state_free(state);
    return rc;
}

int saved_state_read(struct saved_state *state, const char *directory, struct error *err)
{
    char path[OS_PATH_CAPACITY + sizeof JOURNAL_FILE_NAME];
    snprintf(path, sizeof path, "%s/" JOURNAL_FILE_NAME, directory);
    /* Reading a pipe would wait for ever. */
    struct os_file_info file;
    if (os_file_describe(path, true, &file, err) == 0 && file.kind == OS_FILE_OTHER)
        return error_set(err, 0, "%s is not a regular file", path);

    char *bytes;
    size_t length;
    if (os_file_read(path, SAVED_STATE_MAX_LENGTH, &bytes, &length, err) < 0)
        return -1;
    int rc = saved_state_parse(state, bytes, length, err);
    free(bytes);
    return rc;
}

void saved_state_free(struct saved_state *state)
{
    ARRAY_EACH (struct saved_record *, record, &state->records)
        free(*record);
    ARRAY_FREE(&state->records);
    free(state->effects);
    map_free(&state->by_id);
    *state = (struct saved_state){0};
}

const struct saved_record *saved_state_find(const struct saved_state *state, enum record_kind kind,
                                            int64_t id)
{
    return map_get(&state->by_id, map_key(kind, id));
}

const struct saved_record *saved_state_find_source(const struct saved_state *state, int64_t id)
{
    const struct saved_record *image = saved_state_find(state, RECORD_IMAGE, id);
    return image ? image : saved_state_find(state, RECORD_PUBLICATION, id);
}

struct saved_counters saved_record_counters(const struct saved_record *record)
{
    switch (record->kind) {
    case RECORD_CLIENT:
        return (struct saved_counters){&record->client.counter_id, 1};
    case RECORD_COUNTER:
        return (struct saved_counters){&record->counter.counter_id, 1};
    case RECORD_ENDPOINT:
        return (struct saved_counters){record->endpoint.counter_ids, ENDPOINT_COUNTERS};
    case RECORD_TRANSPORT:
        return (struct saved_counters){&record->transport.counter_id, 1};
    case RECORD_IMAGE:
        return (struct saved_counters){record->image.counter_ids, IMAGE_COUNTERS};
    case RECORD_PUBLICATION:
        return (struct saved_counters){record->publication.counter_ids, PUBLICATION_COUNTERS};
    case RECORD_READER:
        return (struct saved_counters){&record->reader.counter_id, 1};
    default:
        return (struct saved_counters){0};
    }
}
