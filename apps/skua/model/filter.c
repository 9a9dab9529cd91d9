#include "model/filter.h"

bool filter_matches_client(const struct filter *filter, const struct snapshot *snapshot,
                           int64_t client_id)
{
    if (!filter->client)
        return true;
    const struct client_entry *client = snapshot_client(snapshot, client_id);
    char *end;
    int64_t id = strtoll(filter->client, &end, 10);
    if (end != filter->client && *end == '\0')
        return id == client_id && client_id != ABSENT;
    return client && strstr(client->name, filter->client);
}

bool filter_matches(const struct filter *filter, const struct snapshot *snapshot,
                    const struct stream_entry *stream)
{
    if ((filter->stream_id != FILTER_ANY_STREAM && filter->stream_id != stream->stream_id) ||
        (filter->channel && !strstr(stream->channel, filter->channel)))
        return false;
    ARRAY_EACH (const struct stream_reader, reader, &stream->readers)
        if (filter_matches_client(filter, snapshot, reader->client_id))
            return true;
    ARRAY_EACH (const int64_t, holder, &stream->holders)
        if (filter_matches_client(filter, snapshot, *holder))
            return true;
    return filter_matches_client(filter, snapshot, stream->publisher_id);
}
