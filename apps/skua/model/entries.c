/* Keeps a snapshot's streams and clients in order of their ids, and answers questions on them. */
#include "model/parts.h"

static int compare_ids(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int compare_streams(const void *a, const void *b)
{
    return compare_ids(((const struct stream_entry *)a)->registration_id,
                       ((const struct stream_entry *)b)->registration_id);
}

static int compare_clients(const void *a, const void *b)
{
    return compare_ids(((const struct client_entry *)a)->id, ((const struct client_entry *)b)->id);
}

struct stream_entry *snapshot_stream(const struct snapshot *snapshot, int64_t registration_id)
{
    struct stream_entry key = {.registration_id = registration_id};
    if (snapshot->streams.count == 0)
        return NULL;
    return bsearch(&key, snapshot->streams.items, snapshot->streams.count, sizeof key,
                   compare_streams);
}

const struct client_entry *snapshot_client(const struct snapshot *snapshot, int64_t id)
{
    struct client_entry key = {.id = id};
    if (snapshot->clients.count == 0)
        return NULL;
    return bsearch(&key, snapshot->clients.items, snapshot->clients.count, sizeof key,
                   compare_clients);
}

struct stream_entry stream_blank(enum stream_kind kind)
{
    return (struct stream_entry){
        .kind = kind,
        .publisher_id = ABSENT,
        .publisher_limit = ABSENT,
        .sender_position = ABSENT,
        .sender_limit = ABSENT,
        .highest_position = ABSENT,
        .back_pressure_events = ABSENT,
        .naks = ABSENT,
        .lost_length = kind == STREAM_RECEIVE ? 0 : ABSENT,
        .last_loss_ms = ABSENT,
        .skipped_length = ABSENT,
        .tracked_receivers = ABSENT,
        .in_bytes_per_second = ABSENT,
        .out_bytes_per_second = ABSENT,
        .new_naks = ABSENT,
    };
}

void snapshot_sort_streams(struct snapshot *snapshot)
{
    if (snapshot->streams.count > 0)
        qsort(snapshot->streams.items, snapshot->streams.count, sizeof(struct stream_entry),
              compare_streams);
}

void snapshot_sort_clients(struct snapshot *snapshot)
{
    if (snapshot->clients.count > 0)
        qsort(snapshot->clients.items, snapshot->clients.count, sizeof(struct client_entry),
              compare_clients);
}

int64_t reader_lag_length(const struct stream_entry *stream, const struct stream_reader *reader)
{
    return max_i64(stream->position - reader->position, 0);
}

int64_t peer_lag_length(const struct stream_entry *stream, const struct stream_peer *peer)
{
    return max_i64(stream->kind == STREAM_SEND ? stream->position - peer->position
                                               : peer->position - stream->consumed_position,
                   0);
}
