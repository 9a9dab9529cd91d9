#include "model/parts.h"

#include "base/text.h"
#include "driver/takeover/journal/saved_state.h"

static bool is_group(const struct route *route)
{
    return address_is_multicast(&route->endpoint) || route->control.family != ADDRESS_NONE;
}

static void read_endpoint(struct snapshot *snapshot, const struct endpoint_record *record)
{
    struct endpoint_entry *endpoint =
        snapshot_endpoint(snapshot, record->id, record->side == SIDE_RECEIVE);
    if (!endpoint)
        return;
    endpoint->is_group |= is_group(&record->route);
    endpoint->is_dynamic = record->mode == MODE_DYNAMIC;
    endpoint->address = record->route.endpoint;
    endpoint->interface = record->route.interface;
    endpoint->buffer_length = record->asked.receive;
}

static void read_transport(struct snapshot *snapshot, const struct transport_record *record)
{
    struct endpoint_entry *endpoint = snapshot_endpoint(snapshot, record->endpoint_id, true);
    if (endpoint)
        endpoint->is_group |= is_group(&record->route);
}

static void read_source(struct snapshot *snapshot, const struct saved_record *record)
{
    struct stream_entry *stream = snapshot_stream(snapshot, record->source.id);
    if (!stream)
        return;
    bool received = record->kind == RECORD_IMAGE;
    stream->endpoint = snapshot_endpoint(snapshot, record->source.endpoint_id, received);
    if (received && record->source.state == SOURCE_LINGERING)
        stream->state = STREAM_CLOSING;
    if (received)
        stream->remote = record->image.origin;
    else if (stream->endpoint)
        stream->remote = stream->endpoint->address;
}

static void read_reader(struct snapshot *snapshot, const struct saved_state *state,
                        const struct reader_record *record)
{
    struct stream_entry *stream = snapshot_stream(snapshot, record->source_id);
    if (!stream)
        return;
    const struct saved_record *subscription =
        saved_state_find(state, RECORD_SUBSCRIPTION, record->subscription_id);
    ARRAY_EACH (struct stream_reader, reader, &stream->readers) {
        if (reader->counter_id != record->counter_id)
            continue;
        reader->is_resting = record->state == READER_RESTING;
        reader->is_evicted = record->is_evicted;
        reader->is_untethered = subscription && !subscription->subscription.tether;
    }
}

static void read_handle(struct snapshot *snapshot, const struct handle_record *record)
{
    struct stream_entry *stream = snapshot_stream(snapshot, record->publication_id);
    if (stream)
        ARRAY_PUSH(&stream->holders, record->client_id);
}

static void read_counter(struct snapshot *snapshot, const struct user_counter_record *record)
{
    const struct client_entry *client = snapshot_client(snapshot, record->client_id);
    if (client && !record->is_static)
        snapshot->clients.items[client - snapshot->clients.items].counter_count++;
}

static void add_waiting(struct snapshot *snapshot, const struct saved_record *record)
{
    const struct subscription_record *subscription = &record->subscription;
    struct stream_entry stream = stream_blank(STREAM_WAITING);
    stream.state = STREAM_UNCONNECTED;
    stream.registration_id = subscription->registration_id;
    stream.stream_id = subscription->stream_id;
    text_sanitize(stream.channel, sizeof stream.channel, record->text, strlen(record->text));
    if (subscription->kind == SUBSCRIPTION_NETWORK)
        stream.endpoint = snapshot_endpoint(snapshot, subscription->endpoint_id, true);
    ARRAY_PUSH(&stream.readers,
               (struct stream_reader){.subscription_id = subscription->registration_id,
                                      .client_id = subscription->client_id,
                                      .counter_id = COUNTER_NONE,
                                      .is_spy = subscription->kind == SUBSCRIPTION_SPY});
    ARRAY_PUSH(&snapshot->streams, stream);
}

static int compare_ids(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static void add_all_waiting(struct snapshot *snapshot, const struct saved_state *state)
{
    ARRAY(int64_t) reading = {0};
    ARRAY_RESERVE(&reading, 1);
    ARRAY_EACH (const struct stream_entry, stream, &snapshot->streams)
        ARRAY_EACH (const struct stream_reader, reader, &stream->readers)
            ARRAY_PUSH(&reading, reader->subscription_id);
    qsort(reading.items, reading.count, sizeof(int64_t), compare_ids);

    for (size_t i = 0; i < state->records.count; i++) {
        const struct saved_record *record = state->records.items[i];
        /* A destination has a record of its own, under its parent's registration id. */
        if (record->kind == RECORD_SUBSCRIPTION &&
            record->id == record->subscription.registration_id &&
            !bsearch(&record->id, reading.items, reading.count, sizeof(int64_t), compare_ids))
            add_waiting(snapshot, record);
    }
    ARRAY_FREE(&reading);
    snapshot_sort_streams(snapshot);
}

void snapshot_read_journal(struct snapshot *snapshot, const char *path)
{
    struct saved_state state = {0};
    struct error ignored;
    snapshot->knows_subscriptions = saved_state_read(&state, path, &ignored) == 0;
    for (size_t i = 0; snapshot->knows_subscriptions && i < state.records.count; i++) {
        const struct saved_record *record = state.records.items[i];
        if (record->kind == RECORD_ENDPOINT)
            read_endpoint(snapshot, &record->endpoint);
        else if (record->kind == RECORD_TRANSPORT)
            read_transport(snapshot, &record->transport);
        else if (record->kind == RECORD_IMAGE || record->kind == RECORD_PUBLICATION)
            read_source(snapshot, record);
        else if (record->kind == RECORD_HANDLE)
            read_handle(snapshot, &record->handle);
        else if (record->kind == RECORD_COUNTER)
            read_counter(snapshot, &record->counter);
        else if (record->kind == RECORD_READER)
            read_reader(snapshot, &state, &record->reader);
    }
    if (snapshot->knows_subscriptions)
        add_all_waiting(snapshot, &state);
    else
        snapshot_guess_endpoints(snapshot);
    saved_state_free(&state);
}
