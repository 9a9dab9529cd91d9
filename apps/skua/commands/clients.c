/* skua clients: the clients of a driver, and what each holds. */
#include "commands.h"
#include "model/describe.h"
#include "model/filter.h"
#include "model/processes.h"
#include "report.h"

struct listing {
    const struct invocation *call;
    const struct filter *filter;
    const struct snapshot *snapshot;
};

static json_t *stream_json(const struct stream_entry *stream)
{
    return json_pack("{ss si so ss}", "kind", describe_kind(stream->kind), "stream_id",
                     stream->stream_id, "session_id",
                     stream->kind == STREAM_WAITING ? json_null()
                                                    : json_integer(stream->session_id),
                     "channel", stream->channel);
}

static void add_subscription(json_t *subscriptions, const struct stream_entry *stream,
                             const struct stream_reader *reader)
{
    json_t *item = stream_json(stream);
    json_object_set_new(item, "subscription_id", json_integer(reader->subscription_id));
    json_object_set_new(item, "lag_bytes", json_integer(reader_lag_length(stream, reader)));
    json_object_set_new(item, "resting", json_boolean(reader->is_resting));
    json_object_set_new(item, "evicted", json_boolean(reader->is_evicted));
    json_array_append_new(subscriptions, item);
}

static void print_stream(const char *verb, const struct stream_entry *stream, const char *remark)
{
    printf("    %-10s stream %d", verb, stream->stream_id);
    if (stream->kind != STREAM_WAITING)
        printf(", session %d", stream->session_id);
    printf("%s, on %s\n", remark, stream->channel);
}

static void print_client(const struct listing *listing, const struct client_entry *client)
{
    printf("%s", describe_client(listing->snapshot, client->id).text);
    for (size_t i = 0; i < client->candidates.count; i++)
        printf("%s %jd", i == 0 ? ", perhaps pid" : " or", (intmax_t)client->candidates.items[i]);
    if (client->version[0])
        printf(", version %s", client->version);
    if (client->heartbeat_age_ms == ABSENT)
        puts(", closing");
    else
        printf(", last heartbeat %s ago\n",
               describe_time(client->heartbeat_age_ms * MILLISECOND_NS).text);
    if (client->counter_count > 0)
        printf("    %-10s %jd\n", "counters", (intmax_t)client->counter_count);
}

static bool holds(const struct listing *listing, const struct stream_entry *stream, int64_t id)
{
    bool is_held = stream_is_published_by(stream, id);
    ARRAY_EACH (const struct stream_reader, reader, &stream->readers)
        is_held |= reader->client_id == id;
    return is_held && filter_matches(listing->filter, listing->snapshot, stream);
}

static bool is_wanted(const struct listing *listing, int64_t id)
{
    const struct filter *filter = listing->filter;
    bool has_stream = filter->stream_id == FILTER_ANY_STREAM && !filter->channel;
    ARRAY_EACH (const struct stream_entry, stream, &listing->snapshot->streams)
        has_stream = has_stream || holds(listing, stream, id);
    return has_stream && filter_matches_client(filter, listing->snapshot, id);
}

static json_t *show(const struct listing *listing, const struct client_entry *client)
{
    bool prints = !listing->call->json;
    json_t *publications = json_array(), *subscriptions = json_array(), *candidates = json_array();
    if (prints)
        print_client(listing, client);
    ARRAY_EACH (const struct stream_entry, stream, &listing->snapshot->streams) {
        if (!holds(listing, stream, client->id))
            continue;
        if (stream_is_published_by(stream, client->id)) {
            json_array_append_new(publications, stream_json(stream));
            if (prints)
                print_stream("publishes", stream, "");
        }
        ARRAY_EACH (const struct stream_reader, reader, &stream->readers) {
            if (reader->client_id != client->id)
                continue;
            add_subscription(subscriptions, stream, reader);
            char remark[sizeof(struct client_text) + 64];
            snprintf(remark, sizeof remark, ", as subscription %jd%s",
                     (intmax_t)reader->subscription_id, describe_reader(stream, reader).text);
            if (prints)
                print_stream(stream->kind == STREAM_WAITING ? "waits for" : "reads", stream,
                             remark);
        }
    }
    ARRAY_EACH (const int64_t, pid, &client->candidates)
        json_array_append_new(candidates, json_integer(*pid));
    return json_pack("{sI ss? ss? so so so so so so}", "id", (json_int_t)client->id, "name",
                     client->name[0] ? client->name : NULL, "version",
                     client->version[0] ? client->version : NULL, "pid",
                     describe_number_json(client->pid), "possible_pids", candidates,
                     "heartbeat_age_ms", describe_number_json(client->heartbeat_age_ms), "counters",
                     describe_number_json(
                         listing->snapshot->knows_subscriptions ? client->counter_count : ABSENT),
                     "publications", publications, "subscriptions", subscriptions);
}

static enum status run(struct invocation *call)
{
    struct filter filter = FILTER_NONE;
    const struct cli_option options[] = {FILTER_OPTIONS(&filter), {0}};
    cli_parse(call, options);
    struct error err;
    struct snapshot snapshot;
    if (snapshot_take(&snapshot, call->dir, NULL, &err) < 0)
        return cli_fail(call, STATUS_NO_DRIVER, &err);

    processes_find(&snapshot, call->dir);
    struct listing listing = {call, &filter, &snapshot};
    json_t *items = json_array();
    ARRAY_EACH (const struct client_entry, client, &snapshot.clients)
        if (is_wanted(&listing, client->id))
            json_array_append_new(items, show(&listing, client));
    if (!call->json && json_array_size(items) == 0)
        puts(filter_is_set(&filter) ? "No client matches." : "No clients.");
    enum status status = report_finish(call, &snapshot.driver, "clients", items);
    snapshot_free(&snapshot);
    return status;
}

const struct cli_command clients_command = {
    .name = "clients",
    .summary = "List the clients, with their processes and what they hold",
    .description =
        "Lists each client's publications, subscriptions and counters. A stock client does\n"
        "not say which process it is, so that is worked out from the files that processes\n"
        "have mapped. Run it as root to see those of other users.",
    .example = "skua clients --stream 1001",
    .takes_dir = true,
    .takes_json = true,
    .run = run,
};
