#include "shm/loss_report.h"

#include "shm/counters.h"
#include "shm/cursor.h"

enum { ALIGNMENT = 64 };

/* The channel and the source follow, as variable fields. */
struct stored_loss {
    _Atomic int64_t observations;
    _Atomic int64_t bytes_lost;
    int64_t first_ms;
    _Atomic int64_t last_ms;
    int32_t session_id, stream_id;
};
_Static_assert(offsetof(struct stored_loss, last_ms) == 24, "loss entry last time");
_Static_assert(sizeof(struct stored_loss) == 40, "loss entry header size");

enum { HEADER_LENGTH = sizeof(struct stored_loss) };

static void walk_texts(struct payload_cursor *cursor, struct field *channel, struct field *source)
{
    cursor_field(cursor, channel);
    cursor_align(cursor);
    cursor_field(cursor, source);
}

static int32_t next_offset(const struct payload_cursor *cursor)
{
    return (int32_t)min_i64(align_up(cursor->offset, ALIGNMENT), cursor->capacity);
}

bool loss_report_next(const void *buffer, int32_t capacity, int32_t *offset,
                      struct loss_report_entry *entry)
{
    if (*offset > capacity - HEADER_LENGTH)
        return false;
    const struct stored_loss *stored =
        (const struct stored_loss *)((const uint8_t *)buffer + *offset);
    int64_t observations = counter_get(&stored->observations);
    if (observations <= 0)
        return false;
    struct payload_cursor cursor = {
        .in = buffer, .capacity = capacity, .offset = *offset + HEADER_LENGTH};
    struct field channel = {0};
    struct field source = {0};
    walk_texts(&cursor, &channel, &source);
    if (!cursor_fits(&cursor))
        return false;
    *entry = (struct loss_report_entry){
        .observations = observations,
        .bytes_lost = counter_get(&stored->bytes_lost),
        .first_ms = stored->first_ms,
        .last_ms = counter_get(&stored->last_ms),
        .session_id = stored->session_id,
        .stream_id = stored->stream_id,
        .channel = channel.data,
        .channel_length = channel.length,
        .source = source.data,
        .source_length = source.length,
    };
    *offset = next_offset(&cursor);
    return true;
}

void loss_report_open(struct loss_report *report, void *buffer, int32_t capacity)
{
    *report = (struct loss_report){.buffer = buffer, .capacity = capacity};
    struct loss_report_entry entry;
    while (loss_report_next(buffer, capacity, &report->end, &entry))
        continue;
}

static struct stored_loss *entry_at(const struct loss_report *report, int32_t offset)
{
    return (struct stored_loss *)(report->buffer + offset);
}

int32_t loss_report_append(struct loss_report *report, const struct loss_report_stream *stream,
                           int64_t bytes_lost, int64_t now_ms)
{
    int32_t offset = report->end;
    struct field channel = field_of(stream->channel);
    struct field source = field_of(stream->source);
    struct payload_cursor cursor = {.out = report->buffer,
                                    .capacity = report->capacity,
                                    .offset = (int64_t)offset + HEADER_LENGTH};
    walk_texts(&cursor, &channel, &source);
    if (!cursor_fits(&cursor))
        return LOSS_REPORT_NONE;

    /* The bytes after this entry may be left from a longer one that a crash interrupted, or that
     * did not fit. They must not be taken for a further entry. */
    report->end = next_offset(&cursor);
    if (report->end <= report->capacity - HEADER_LENGTH)
        counter_set(&entry_at(report, report->end)->observations, 0);
    struct stored_loss *entry = entry_at(report, offset);
    entry->first_ms = now_ms;
    entry->session_id = stream->session_id;
    entry->stream_id = stream->stream_id;
    counter_set(&entry->last_ms, now_ms);
    counter_set(&entry->bytes_lost, bytes_lost);
    counter_set(&entry->observations, 1);
    return offset;
}

void loss_report_update(struct loss_report *report, int32_t offset, int64_t bytes_lost,
                        int64_t now_ms)
{
    if (offset == LOSS_REPORT_NONE)
        return;
    struct stored_loss *entry = entry_at(report, offset);
    counter_set(&entry->last_ms, now_ms);
    counter_add(&entry->bytes_lost, bytes_lost);
    counter_add(&entry->observations, 1);
}
