#include "driver/conductor/endpoints/endpoints.h"

#include "base/text.h"
#include "driver/conductor/core/staging.h"
#include "driver/conductor/endpoints/routes.h"
#include "driver/conductor/transactions/lanes.h"

#include <inttypes.h>

/* What is asked of the kernel for a buffer that nobody has sized. The kernel grants at most
 * rmem_max or wmem_max. */
#define AUTOMATIC_BUFFER_LENGTH (4 * MIB)

static enum endpoint_mode mode_of(const struct channel *channel)
{
    static const enum endpoint_mode modes[] = {[CONTROL_NONE] = MODE_NONE,
                                               [CONTROL_MANUAL] = MODE_MANUAL,
                                               [CONTROL_DYNAMIC] = MODE_DYNAMIC,
                                               [CONTROL_RESPONSE] = MODE_RESPONSE};
    return modes[channel->control_mode];
}

static int check_tag(const struct endpoint *tagged, const struct endpoint_query *query,
                     struct error *err)
{
    enum endpoint_mode mode = mode_of(query->channel);
    bool mode_fits = mode == MODE_NONE || mode == tagged->record.mode;
    if (mode_fits && route_fits_tag(&query->route, &tagged->record.route))
        return 0;
    return error_set(
        err, 0,
        "matching tag %" PRId64
        " has mismatched %s: give the same, or the tag alone\nexistingChannel=%s channel=%s",
        tagged->record.tag, mode_fits ? "endpoint or control" : "control-mode", tagged->uri,
        query->request->uri);
}

bool endpoint_is_plain(const struct config *config, const struct route *route,
                       const struct channel *channel, enum endpoint_side side)
{
    /* The address that counts is the one that both ends name. A unicast sender's `control` only
     * says where it sends from. */
    bool meets_at_control =
        route_has_control(route) && !route_is_multicast(route) &&
        (side == SIDE_RECEIVE || channel->control_mode != CONTROL_NONE || !channel->endpoint.set);
    const struct host_port *named = meets_at_control ? &channel->control : &channel->endpoint;
    return config->security_mode != SECURITY_OFF && named->literal &&
           config_lists_as_plain(config, &named->address);
}

int endpoint_check_ats(const struct request *request, bool is_plain, struct error *err)
{
    struct optional_bool ats = request->channel->sealed;
    if (ats.value && is_plain)
        return error_set(err, 0,
                         "ats=true cannot be had, since skua.security.plain.endpoints lists this "
                         "channel; remove one of the two\nchannel=%s",
                         request->uri);
    /* A Cluster publishes to URIs that remote clients supply, so no URI may turn sealing off. */
    if (ats.set && !ats.value && !is_plain &&
        request->conductor->config->security_mode >= SECURITY_SEND)
        return error_set(err, 0,
                         "ats=false cannot be had, since this driver seals every channel whose "
                         "numeric address is not in skua.security.plain.endpoints; list it there, "
                         "or remove ats\nchannel=%s",
                         request->uri);
    return 0;
}

/* `found` is the endpoint that the query would share, or NULL. */
static int check_sealing(const struct conductor *c, const struct endpoint_query *query,
                         const struct endpoint *found, struct error *err)
{
    const struct channel *channel = query->channel;
    bool is_plain = endpoint_is_plain(c->config, &query->route, channel, query->side);
    bool names_address = channel->endpoint.set || channel->control.set;
    if (found && names_address && found->is_plain != is_plain)
        return error_set(err, 0,
                         "by skua.security.plain.endpoints, only one of two channels that share an "
                         "endpoint is sealed; write their addresses alike\n"
                         "existingChannel=%s channel=%s",
                         found->uri, query->request->uri);
    return endpoint_check_ats(query->request, found ? found->is_plain : is_plain, err);
}

int endpoints_match(struct conductor *c, struct endpoint_query *query, struct endpoint **found,
                    struct error *err)
{
    const struct channel *channel = query->channel;
    int rc = route_resolve(query->request, channel, &query->route, err);
    if (rc != 0)
        return rc;

    *found = channel->channel_tag.set
                 ? index_get(&c->index.tagged_endpoints[query->side], channel->channel_tag.value)
                 : NULL;
    if (*found)
        return check_tag(*found, query, err) < 0 ? -1 : check_sealing(c, query, *found, err);

    struct canonical_form form = canonical_form_of(&query->route, channel, query->side);
    *found = form.is_unique ? NULL : map_get(&c->index.canonical_forms, form.digest);
    while (*found && channel->channel_tag.set && (*found)->record.has_tag)
        *found = (*found)->next_of_same_form;
    return check_sealing(c, query, *found, err);
}

static int32_t asked_length(const struct config *config, const int64_t *setting,
                            struct optional_int32 given, int64_t least)
{
    if (given.set || config_is_set(config, setting))
        return optional_or(given, (int32_t)*setting);
    return (int32_t)max_i64(AUTOMATIC_BUFFER_LENGTH, least);
}

struct endpoint_record endpoint_record_of(const struct conductor *c,
                                          const struct endpoint_query *query)
{
    const struct config *config = c->config;
    const struct channel *channel = query->channel;
    int64_t window = optional_or(channel->receiver_window_length, config->receiver_window_length);
    return (struct endpoint_record){
        .id = query->request->command.correlation_id,
        .tag = channel->channel_tag.value,
        .has_tag = channel->channel_tag.set,
        .route = query->route,
        .nominal = {.send =
                        optional_or(channel->sndbuf_length, (int32_t)config->socket_sndbuf_length),
                    .receive =
                        optional_or(channel->rcvbuf_length, (int32_t)config->socket_rcvbuf_length)},
        .asked = {.send = asked_length(config, &config->socket_sndbuf_length,
                                       channel->sndbuf_length, 0),
                  .receive = asked_length(config, &config->socket_rcvbuf_length,
                                          channel->rcvbuf_length, window)},
        .counter_ids = {COUNTER_NONE, COUNTER_NONE, COUNTER_NONE},
        .ttl = optional_or(channel->ttl, (int32_t)config->multicast_ttl),
        .side = (uint8_t)query->side,
        .mode = (uint8_t)mode_of(channel)};
}

int endpoint_refuse_option(const struct endpoint *endpoint, const struct endpoint_query *query,
                           const char *key, int64_t wanted, int64_t existing, struct error *err)
{
    return error_set(err, 0,
                     "option conflicts with existing %s: %s=%" PRId64
                     " does not match existing value of %" PRId64
                     "; all users of an endpoint must give the same\nexistingChannel=%s channel=%s",
                     query->side == SIDE_SEND ? "publication" : "subscription", key, wanted,
                     existing, endpoint->uri, query->request->uri);
}

int32_t endpoint_create_status(struct conductor *c, const struct endpoint_record *record,
                               const char *uri, const struct address *bound, struct error *err)
{
    bool sends = record->side == SIDE_SEND;
    struct counter_params params = {.type_id = sends ? COUNTER_TYPE_SEND_CHANNEL
                                                     : COUNTER_TYPE_RECEIVE_CHANNEL,
                                    .value = CHANNEL_STATUS_ACTIVE,
                                    .registration_id = record->id};
    counter_params_channel(&params, sends ? "snd-channel" : "rcv-channel", uri,
                           address_text(bound).text);
    return counter_create(c, &params, err);
}

int32_t endpoint_create_address(struct conductor *c, const struct endpoint_record *record,
                                int64_t registration_id, const struct address *bound,
                                struct error *err)
{
    struct counter_params params = {.type_id = COUNTER_TYPE_LOCAL_ADDRESS,
                                    .value = CHANNEL_STATUS_ACTIVE,
                                    .registration_id = registration_id};
    counter_params_address(&params,
                           record->side == SIDE_SEND ? "snd-local-sockaddr" : "rcv-local-sockaddr",
                           record->counter_ids[ENDPOINT_STATUS], address_text(bound).text);
    return counter_create(c, &params, err);
}

static void index_form(struct conductor *c, struct endpoint *endpoint)
{
    struct endpoint *last = map_get(&c->index.canonical_forms, endpoint->canonical_form.digest);
    if (!last) {
        map_put(&c->index.canonical_forms, endpoint->canonical_form.digest, endpoint);
        return;
    }
    while (last->next_of_same_form)
        last = last->next_of_same_form;
    last->next_of_same_form = endpoint;
}

static void unindex_form(struct conductor *c, struct endpoint *endpoint)
{
    struct endpoint *before = map_get(&c->index.canonical_forms, endpoint->canonical_form.digest);
    if (before != endpoint) {
        while (before->next_of_same_form != endpoint)
            before = before->next_of_same_form;
        before->next_of_same_form = endpoint->next_of_same_form;
    } else if (endpoint->next_of_same_form) {
        map_put(&c->index.canonical_forms, endpoint->canonical_form.digest,
                endpoint->next_of_same_form);
    } else {
        map_remove(&c->index.canonical_forms, endpoint->canonical_form.digest);
    }
}

/* The number of a strategy that a program has added means nothing to the next process. So the
 * journal gets its name, and a release that could not look that up must not take over. */
static void keep_strategy_name(struct conductor *c, struct endpoint *endpoint)
{
    struct endpoint_record *record = &endpoint->record;
    bool sends = record->side == SIDE_SEND;
    int64_t number = sends ? record->flow.strategy_number : record->congestion;
    if (number < REGISTRY_FIRST_ADDED_NUMBER)
        return;
    const struct skua_strategy *strategy = registry_find_number(
        &c->config->strategies,
        sends ? SKUA_STRATEGY_FLOW_CONTROL : SKUA_STRATEGY_CONGESTION_CONTROL, number);
    text_copy(record->strategy_name, sizeof record->strategy_name, strategy->name,
              strlen(strategy->name));
    journal_require(&c->journal, &endpoint->durable, JOURNAL_FEATURE_ADDED_STRATEGY);
}

struct endpoint *endpoint_attach(struct conductor *c, const struct endpoint_record *record,
                                 const char *uri, const struct channel *channel)
{
    struct endpoint *endpoint = NEW(struct endpoint);
    endpoint->record = *record;
    endpoint->uri = memory_text(uri, strlen(uri));
    endpoint->canonical_form = canonical_form_of(&record->route, channel, record->side);
    endpoint->is_plain = endpoint_is_plain(c->config, &record->route, channel, record->side);
    JOURNAL_ADD(&c->journal, endpoint, RECORD_ENDPOINT, endpoint->uri);
    keep_strategy_name(c, endpoint);
    index_put(&c->index.endpoints, record->id, endpoint);
    if (record->has_tag)
        index_put(&c->index.tagged_endpoints[record->side], record->tag, endpoint);
    if (!endpoint->canonical_form.is_unique)
        index_form(c, endpoint);
    TRACE(c->trace,
          record->side == SIDE_SEND ? TRACE_SEND_CHANNEL_CREATION : TRACE_RECEIVE_CHANNEL_CREATION,
          "%s", uri);
    return endpoint;
}

void endpoint_free(struct endpoint *endpoint)
{
    if (endpoint->record.side == SIDE_SEND) {
        os_socket_close(endpoint->send.data_socket);
        if (endpoint->send.control_socket != endpoint->send.data_socket)
            os_socket_close(endpoint->send.control_socket);
    }
    free(endpoint->uri);
    free(endpoint);
}

/* Clients take a freed status counter to mean that the port number is free. That is true, because
 * the socket is closed here and the counter is freed only at the commit. */
static void finish_release(struct conductor *c, struct release *release)
{
    struct endpoint *endpoint = CONTAINER_OF(release, struct endpoint, release);
    counters_retire(c, endpoint->record.counter_ids, ENDPOINT_COUNTERS);
    endpoint_free(endpoint);
    c->closing_socket_count--;
    lanes_on_socket_closed(c);
}

void endpoint_remove(struct conductor *c, struct endpoint *endpoint, const void *link)
{
    const struct endpoint_record *record = &endpoint->record;
    TRACE(c->trace,
          record->side == SIDE_SEND ? TRACE_SEND_CHANNEL_CLOSE : TRACE_RECEIVE_CHANNEL_CLOSE, "%s",
          endpoint->uri);
    counter_set(counter_of(c, record->counter_ids[ENDPOINT_STATUS]), CHANNEL_STATUS_CLOSING);
    journal_forget(&c->journal, &endpoint->durable);
    index_remove(&c->index.endpoints, record->id, endpoint);
    index_remove(&c->index.tagged_endpoints[record->side], record->tag, endpoint);
    if (!endpoint->canonical_form.is_unique)
        unindex_form(c, endpoint);

    c->closing_socket_count++;
    endpoint->release.finish = finish_release;
    release_await(c, link, &endpoint->release);
}
