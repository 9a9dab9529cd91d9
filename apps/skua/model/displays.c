/* Reads what a Skua shows of its peers and its history. */
#include "model/events.h"
#include "model/parts.h"

#include "base/text.h"
#include "os/clock.h"
#include "shm/peer_table.h"

static int64_t age_ns(int64_t now_ns, int64_t then_ns)
{
    return now_ns - clamp_i64(then_ns, 0, now_ns);
}

static void read_peers(struct snapshot *snapshot, const struct peer_table *table, bool are_sources)
{
    int64_t now_ns = os_monotonic_ns();
    for (size_t i = 0; i < table->count; i++) {
        struct peer_status status;
        struct stream_entry *stream = peer_table_read(table, i, now_ns, &status)
                                          ? snapshot_stream(snapshot, status.subject_id)
                                          : NULL;
        if (!stream || stream->kind != (are_sources ? STREAM_RECEIVE : STREAM_SEND))
            continue;
        struct stream_peer peer = {
            .id = status.peer_id,
            .address = status.address,
            .silence_ns = age_ns(now_ns, status.heard_ns),
            .setup_age_ns = status.setup_ns > 0 ? age_ns(now_ns, status.setup_ns) : ABSENT,
            .round_trip_ns = status.round_trip_ns > 0 ? status.round_trip_ns : ABSENT,
            .position = max_i64(status.position, 0),
            .window_length = max_i64(status.window_length, 0),
            .is_member = (status.flags & PEER_IS_MEMBER) != 0,
            .is_overrun = (status.flags & PEER_IS_OVERRUN) != 0};
        text_sanitize(peer.name, sizeof peer.name, status.name, strlen(status.name));
        ARRAY_PUSH(&stream->peers, peer);
    }
}

void snapshot_read_peers(struct snapshot *snapshot, const char *path)
{
    struct viewed_file file;
    struct peer_tables tables;
    struct error ignored;
    if (driver_files_view(path, PEERS_FILE_NAME, &file, &ignored) < 0)
        return;
    snapshot->has_peers = peer_tables_attach(&tables, file.mapping.bytes, file.mapping.length);
    read_peers(snapshot, &tables.receivers, false);
    read_peers(snapshot, &tables.sources, true);
    viewed_file_close(&file);
}

static int compare_accounts(const void *left, const void *right)
{
    const struct skip_account *a = left, *b = right;
    return (a->first_ms > b->first_ms) - (a->first_ms < b->first_ms);
}

static bool is_account_of(const struct skip_account *account, const struct stream_entry *stream)
{
    bool is_received = account->source.family != ADDRESS_NONE;
    return account->session_id == stream->session_id && account->stream_id == stream->stream_id &&
           (stream->endpoint ? stream->endpoint->id == account->endpoint_id
                             : is_received == (stream->kind == STREAM_RECEIVE));
}

static void read_accounts(struct snapshot *snapshot, const struct history *history)
{
    struct skip_account account;
    for (size_t i = 0; i < history->account_capacity; i++) {
        if (!history_read_account(history, i, &account))
            continue;
        text_sanitize(account.channel, sizeof account.channel, account.channel,
                      strlen(account.channel));
        ARRAY_PUSH(&snapshot->skips, account);
    }
    if (snapshot->skips.count > 0)
        qsort(snapshot->skips.items, snapshot->skips.count, sizeof account, compare_accounts);
    ARRAY_EACH (struct stream_entry, stream, &snapshot->streams) {
        if (stream->kind == STREAM_WAITING)
            continue;
        stream->skipped_length = 0;
        ARRAY_EACH (const struct skip_account, skip, &snapshot->skips)
            if (is_account_of(skip, stream))
                stream->skipped_length = saturating_add(stream->skipped_length, skip->length);
    }
}

/* Ids begin again with a cold start, so what came before it is about other streams and clients. */
static void drop_earlier_drivers(history_entries *entries)
{
    size_t first = 0;
    for (size_t i = 0; i < entries->count; i++)
        if (entries->items[i].kind == HISTORY_STARTED)
            first = i;
    entries->count -= first;
    if (first > 0)
        memmove(entries->items, entries->items + first, entries->count * sizeof *entries->items);
}

void snapshot_read_history(struct snapshot *snapshot, const char *path)
{
    struct viewed_history viewed;
    struct error ignored;
    snapshot->has_history = events_open(&viewed, path, &ignored) == 0;
    if (!snapshot->has_history)
        return;
    const struct history_header *header = viewed.history.header;
    for (size_t i = 0; i < HISTORY_KIND_CAPACITY; i++)
        snapshot->event_counts[i] = max_i64(atomic_load(&header->kind_counts[i]), 0);
    for (size_t i = 0; i < HISTORY_REASON_CAPACITY; i++)
        snapshot->skipped_lengths[i] = max_i64(atomic_load(&header->skipped_lengths[i]), 0);
    events_read(&viewed, 0, &snapshot->history);
    drop_earlier_drivers(&snapshot->history);
    read_accounts(snapshot, &viewed.history);
    events_close(&viewed);
}
