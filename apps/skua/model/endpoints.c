#include "model/parts.h"

#include "base/text.h"

static int compare_endpoints(const void *first, const void *second)
{
    const struct endpoint_entry *a = first, *b = second;
    return a->id == b->id ? a->receives - b->receives : a->id > b->id ? 1 : -1;
}

struct endpoint_entry *snapshot_endpoint(const struct snapshot *snapshot, int64_t id, bool receives)
{
    struct endpoint_entry key = {.id = id, .receives = receives};
    if (snapshot->endpoints.count == 0)
        return NULL;
    return bsearch(&key, snapshot->endpoints.items, snapshot->endpoints.count, sizeof key,
                   compare_endpoints);
}

/* The label is "rcv-channel: <channel> <bound address>". */
static void add_endpoint(struct snapshot *snapshot, const struct counter_info *info)
{
    struct endpoint_entry endpoint = {.id = info->registration_id,
                                      .status_counter_id = info->id,
                                      .receives = info->type_id == COUNTER_TYPE_RECEIVE_CHANNEL};
    const char *channel = strstr(info->label, "aeron");
    if (channel)
        text_sanitize(endpoint.channel, sizeof endpoint.channel, channel, strcspn(channel, " "));
    ARRAY_PUSH(&snapshot->endpoints, endpoint);
}

/* The label ends in "address:port". */
static void add_port(struct snapshot *snapshot, const struct counter_info *info)
{
    const char *colon = strrchr(info->label, ':');
    ARRAY_EACH (struct endpoint_entry, endpoint, &snapshot->endpoints)
        if (colon && endpoint->status_counter_id == info->key.address.status_counter_id)
            ARRAY_PUSH(&endpoint->ports, (uint16_t)strtol(colon + 1, NULL, 10));
}

void snapshot_read_endpoints(struct snapshot *snapshot, const struct counters *counters)
{
    struct counter_info info;
    for (int32_t id = 0; counters_next(counters, id, &info); id = info.id + 1)
        if (info.type_id == COUNTER_TYPE_SEND_CHANNEL ||
            info.type_id == COUNTER_TYPE_RECEIVE_CHANNEL)
            add_endpoint(snapshot, &info);
    if (snapshot->endpoints.count == 0)
        return;
    qsort(snapshot->endpoints.items, snapshot->endpoints.count, sizeof(struct endpoint_entry),
          compare_endpoints);
    for (int32_t id = 0; counters_next(counters, id, &info); id = info.id + 1)
        if (info.type_id == COUNTER_TYPE_LOCAL_ADDRESS)
            add_port(snapshot, &info);
}

static bool name_the_same_address(const char *a, const char *b)
{
    const char *a_part = strstr(a, "endpoint="), *b_part = strstr(b, "endpoint=");
    if (!a_part || !b_part)
        return !a_part && !b_part;
    size_t length = strcspn(a_part, "|");
    return length == strcspn(b_part, "|") && memcmp(a_part, b_part, length) == 0;
}

void snapshot_guess_endpoints(struct snapshot *snapshot)
{
    ARRAY_EACH (struct stream_entry, stream, &snapshot->streams) {
        ARRAY_EACH (const struct endpoint_entry, endpoint, &snapshot->endpoints) {
            if (stream->kind == (endpoint->receives ? STREAM_RECEIVE : STREAM_SEND) &&
                name_the_same_address(stream->channel, endpoint->channel))
                stream->endpoint = endpoint;
        }
    }
}
