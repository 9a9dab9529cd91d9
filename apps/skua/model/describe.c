#include "model/describe.h"

#include "output.h"

const char *describe_kind(enum stream_kind kind)
{
    static const char *const names[] = {[STREAM_IPC] = "ipc",
                                        [STREAM_SEND] = "send",
                                        [STREAM_RECEIVE] = "receive",
                                        [STREAM_WAITING] = "waiting"};
    return names[kind];
}

const char *describe_state(enum stream_state state)
{
    static const char *const names[] = {[STREAM_CONNECTED] = "connected",
                                        [STREAM_UNCONNECTED] = "unconnected",
                                        [STREAM_BACK_PRESSURED] = "back-pressured",
                                        [STREAM_CLOSING] = "closing"};
    return names[state];
}

const char *describe_trouble(enum trouble trouble)
{
    static const char *const names[] = {[TROUBLE_AT_RISK] = "at-risk",
                                        [TROUBLE_SILENT] = "silent",
                                        [TROUBLE_LAGGING] = "lagging",
                                        [TROUBLE_BACK_PRESSURED] = "back-pressured",
                                        [TROUBLE_UNCONNECTED] = "unconnected",
                                        [TROUBLE_STALLED] = "stalled",
                                        [TROUBLE_LOSING] = "losing"};
    return names[trouble];
}

const char *describe_condition(const struct stream_entry *stream)
{
    return stream->trouble ? describe_trouble(stream->trouble) : describe_state(stream->state);
}

struct short_text describe_amount(int64_t value)
{
    struct short_text amount = {"-"};
    double scaled = (double)value / 1024;
    const char *unit = "KMGTPE";
    for (; scaled >= 999.5; unit++)
        scaled /= 1024;
    if (value >= 1000)
        snprintf(amount.text, sizeof amount.text, "%.*f%c", scaled < 9.95, scaled, *unit);
    else if (value >= 0)
        snprintf(amount.text, sizeof amount.text, "%d", (int)value);
    return amount;
}

struct client_text describe_client(const struct snapshot *snapshot, int64_t client_id)
{
    const struct client_entry *client = snapshot_client(snapshot, client_id);
    char pid[32] = "";
    if (client && client->pid != ABSENT)
        snprintf(pid, sizeof pid, ", pid %jd", (intmax_t)client->pid);
    struct client_text out;
    if (client && client->name[0])
        snprintf(out.text, sizeof out.text, "%s (client %jd%s)", client->name, (intmax_t)client_id,
                 pid);
    else
        snprintf(out.text, sizeof out.text, "client %jd%s", (intmax_t)client_id, pid);
    return out;
}

struct short_text describe_time(int64_t duration_ns)
{
    static const char *const units[] = {"us", "ms", "s"};
    size_t unit = 0;
    double scaled = (double)duration_ns / 1000;
    for (; scaled >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        scaled /= 1000;
    struct short_text out;
    snprintf(out.text, sizeof out.text, "%.*f %s", scaled < 9.95, scaled, units[unit]);
    return out;
}

struct client_text describe_reader(const struct stream_entry *stream,
                                   const struct stream_reader *reader)
{
    int64_t lag_length = reader_lag_length(stream, reader);
    struct client_text out;
    snprintf(out.text, sizeof out.text, "%s%s%s%s", lag_length > 0 ? ", " : "",
             lag_length > 0 ? text_rounded_size(lag_length).text : "",
             lag_length > 0 ? " behind" : "",
             reader->is_evicted   ? ", evicted"
             : reader->is_resting ? ", resting"
                                  : "");
    return out;
}

struct client_text describe_peer(const struct stream_entry *stream, const struct stream_peer *peer)
{
    struct client_text out;
    snprintf(out.text, sizeof out.text, "%s%s%s, lag %s, rtt %s, window %s, heard %s ago%s%s",
             peer->name, peer->name[0] ? " at " : "", address_text(&peer->address).text,
             describe_amount(peer_lag_length(stream, peer)).text,
             peer->round_trip_ns == ABSENT ? "-" : describe_time(peer->round_trip_ns).text,
             describe_amount(peer->window_length).text, describe_time(peer->silence_ns).text,
             peer->is_member ? ", waited for" : "", peer->is_overrun ? ", out of reach" : "");
    return out;
}

json_t *describe_number_json(int64_t value)
{
    return value == ABSENT ? json_null() : json_integer(value);
}

json_t *describe_driver_json(const struct driver_status *status)
{
    return json_pack(
        "{ss ss ss sI ss so}", "state", driver_state_name(status->state), "implementation",
        status->is_skua ? "skua" : "aeron", "version", status->version, "pid",
        (json_int_t)status->pid, "started", output_time(status->start_time_ms).text,
        "heartbeat_age_ms",
        describe_number_json(status->state == DRIVER_STOPPED ? ABSENT : status->heartbeat_age_ms));
}

static json_t *client_json(const struct snapshot *snapshot, int64_t client_id)
{
    if (client_id == ABSENT)
        return json_null();
    const struct client_entry *client = snapshot_client(snapshot, client_id);
    return json_pack("{sI ss? so}", "id", (json_int_t)client_id, "name",
                     client && client->name[0] ? client->name : NULL, "pid",
                     describe_number_json(client ? client->pid : ABSENT));
}

static json_t *readers_json(const struct snapshot *snapshot, const struct stream_entry *stream)
{
    json_t *readers = json_array();
    ARRAY_EACH (const struct stream_reader, reader, &stream->readers) {
        json_t *object = json_object();
        json_object_set_new(object, "subscription_id", json_integer(reader->subscription_id));
        json_object_set_new(object, "client", client_json(snapshot, reader->client_id));
        json_object_set_new(object, "spy", json_boolean(reader->is_spy));
        json_object_set_new(object, "resting", json_boolean(reader->is_resting));
        json_object_set_new(object, "evicted", json_boolean(reader->is_evicted));
        json_object_set_new(object, "position", json_integer(reader->position));
        json_object_set_new(object, "lag_bytes", json_integer(reader_lag_length(stream, reader)));
        json_array_append_new(readers, object);
    }
    return readers;
}

/* null where the driver does not show them, which is not the same as having none. */
static json_t *peers_json(const struct snapshot *snapshot, const struct stream_entry *stream,
                          enum stream_kind kind)
{
    if (!snapshot->has_peers || stream->kind != kind)
        return json_null();
    json_t *peers = json_array();
    ARRAY_EACH (const struct stream_peer, peer, &stream->peers)
        json_array_append_new(peers,
                              json_pack("{ss ss? sI so sI sI sb}", "address",
                                        address_text(&peer->address).text, "name",
                                        peer->name[0] ? peer->name : NULL, "lag_bytes",
                                        (json_int_t)peer_lag_length(stream, peer), "round_trip_ns",
                                        describe_number_json(peer->round_trip_ns), "window_bytes",
                                        (json_int_t)peer->window_length, "last_heard_ms",
                                        (json_int_t)(peer->silence_ns / MILLISECOND_NS),
                                        kind == STREAM_SEND ? "waited_for" : "overrun",
                                        kind == STREAM_SEND ? peer->is_member : peer->is_overrun));
    return peers;
}

json_t *describe_stream_json(const struct snapshot *snapshot, const struct stream_entry *stream)
{
    json_t *object =
        json_pack("{ss sI si si ss ss ss?}", "kind", describe_kind(stream->kind), "registration_id",
                  (json_int_t)stream->registration_id, "stream_id", stream->stream_id, "session_id",
                  stream->session_id, "channel", stream->channel, "state",
                  describe_state(stream->state), "trouble", describe_trouble(stream->trouble));
    const struct {
        const char *name;
        int64_t value;
    } numbers[] = {
        {"position", stream->position},
        {"publisher_limit", stream->publisher_limit},
        {"sender_position", stream->sender_position},
        {"sender_limit", stream->sender_limit},
        {"highest_position", stream->highest_position},
        {"backlog_bytes", stream->backlog_length},
        {"in_bytes_per_second", stream->in_bytes_per_second},
        {"out_bytes_per_second", stream->out_bytes_per_second},
        {"lost_bytes", stream->lost_length},
        {"skipped_bytes", stream->skipped_length},
        {"naks", stream->naks},
    };
    for (size_t i = 0; i < sizeof numbers / sizeof numbers[0]; i++)
        json_object_set_new(object, numbers[i].name, describe_number_json(numbers[i].value));
    if (stream->kind == STREAM_WAITING)
        json_object_set_new(object, "session_id", json_null());
    json_object_set_new(object, "cause",
                        stream->diagnosis ? json_string(stream->diagnosis->cause) : json_null());
    json_object_set_new(object, "publisher", client_json(snapshot, stream->publisher_id));
    json_object_set_new(object, "subscribers", readers_json(snapshot, stream));
    json_object_set_new(object, "receivers", peers_json(snapshot, stream, STREAM_SEND));
    json_object_set_new(object, "sources", peers_json(snapshot, stream, STREAM_RECEIVE));
    return object;
}
