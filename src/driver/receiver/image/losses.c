#include "driver/receiver/image/losses.h"

#include "base/random.h"
#include "shm/field.h"

static struct map_key key_of(int32_t stream_id, int32_t session_id, struct field channel,
                             struct field source)
{
    uint64_t channel_digest = (uint64_t)map_key_of_bytes(channel.data, (size_t)channel.length).a;
    uint64_t source_digest = (uint64_t)map_key_of_bytes(source.data, (size_t)source.length).a;
    return map_key(map_pair(stream_id, session_id),
                   (int64_t)(random_mix(channel_digest) ^ source_digest));
}

void losses_open(struct losses *losses, uint64_t seed, void *buffer, int32_t capacity)
{
    *losses = (struct losses){.entries.seed = seed};
    loss_report_open(&losses->report, buffer, capacity);
    struct loss_report_entry entry;
    for (int32_t at = 0, next = 0; loss_report_next(buffer, capacity, &next, &entry); at = next) {
        struct field channel = {entry.channel, entry.channel_length};
        struct field source = {entry.source, entry.source_length};
        map_put(&losses->entries, key_of(entry.stream_id, entry.session_id, channel, source),
                losses->report.buffer + at);
    }
}

void losses_close(struct losses *losses)
{
    map_free(&losses->entries);
}

void losses_record(struct losses *losses, struct loss_entry *entry, const struct image_link *link,
                   int64_t length, int64_t now_ms)
{
    struct loss_report *report = &losses->report;
    if (entry->is_known) {
        loss_report_update(report, entry->offset, length, now_ms);
        return;
    }
    entry->is_known = true;
    struct map_key key =
        key_of(link->stream_id, link->session_id, field_of(link->uri), field_of(link->source));
    const uint8_t *found = map_get(&losses->entries, key);
    if (found) {
        entry->offset = (int32_t)(found - report->buffer);
        loss_report_update(report, entry->offset, length, now_ms);
        return;
    }
    struct loss_report_stream stream = {.session_id = link->session_id,
                                        .stream_id = link->stream_id,
                                        .channel = link->uri,
                                        .source = link->source};
    entry->offset = loss_report_append(report, &stream, length, now_ms);
    if (entry->offset != LOSS_REPORT_NONE)
        map_put(&losses->entries, key, report->buffer + entry->offset);
}
