#include "driver/conductor/endpoints/receive_endpoints.h"

#include "base/text.h"
#include "driver/conductor/core/release.h"
#include "driver/conductor/core/report.h"
#include "driver/conductor/core/staging.h"
#include "driver/conductor/endpoints/canonical_form.h"
#include "driver/conductor/endpoints/options.h"
#include "driver/conductor/endpoints/paths.h"
#include "driver/conductor/endpoints/port_numbers.h"
#include "driver/conductor/endpoints/routes.h"
#include "driver/conductor/transactions/lanes.h"
#include "driver/conductor/transactions/request.h"

#include <inttypes.h>

static int check_options(const struct endpoint_query *query, const struct endpoint_record *wanted,
                         const struct endpoint *endpoint, struct error *err)
{
    const struct endpoint_record *record = &endpoint->record;
    if (wanted->channel_timestamp_offset != record->channel_timestamp_offset)
        return endpoint_refuse_option(endpoint, query, "channel-rcv-ts-offset",
                                      wanted->channel_timestamp_offset - FRAME_HEADER_LENGTH,
                                      record->channel_timestamp_offset - FRAME_HEADER_LENGTH, err);
    if (wanted->media_timestamp_offset != record->media_timestamp_offset)
        return endpoint_refuse_option(endpoint, query, "media-rcv-ts-offset",
                                      wanted->media_timestamp_offset - FRAME_HEADER_LENGTH,
                                      record->media_timestamp_offset - FRAME_HEADER_LENGTH, err);
    if (wanted->mode == MODE_MANUAL || endpoint->destinations.count != 1)
        return 0;
    if (wanted->nominal.send != 0 && wanted->nominal.send != record->nominal.send)
        return endpoint_refuse_option(endpoint, query, "so-sndbuf", wanted->nominal.send,
                                      record->nominal.send, err);
    if (wanted->nominal.receive != 0 && wanted->nominal.receive != record->nominal.receive)
        return endpoint_refuse_option(endpoint, query, "so-rcvbuf", wanted->nominal.receive,
                                      record->nominal.receive, err);
    return 0;
}

static void warn_of_ignored(struct conductor *c, const struct channel *channel,
                            const struct endpoint_record *wanted, const struct endpoint *endpoint)
{
    const struct endpoint_record *record = &endpoint->record;
    const struct decided_option options[] = {
        {"rcv-wnd", channel->receiver_window_length.set, wanted->window != record->window},
        {"cc", channel->congestion != NULL, wanted->congestion != record->congestion},
        {"nak-delay", channel->nak_delay_ns.set, wanted->nak_delay_ns != record->nak_delay_ns},
        {"gtag", channel->group_tag.set,
         !record->has_group_tag || wanted->group_tag != record->group_tag},
        {"ttl", channel->ttl.set, wanted->ttl != record->ttl},
        {"untethered-window-limit-timeout", channel->untethered_window_limit_timeout_ns.set,
         wanted->untether.window_limit_ns != record->untether.window_limit_ns},
        {"untethered-linger-timeout", channel->untethered_linger_timeout_ns.set,
         wanted->untether.linger_ns != record->untether.linger_ns},
        {"untethered-resting-timeout", channel->untethered_resting_timeout_ns.set,
         wanted->untether.resting_ns != record->untether.resting_ns},
    };
    report_ignored_options(c, options, COUNT_OF(options), endpoint->uri);
}

/* What the kernel will let a socket of this endpoint buffer. */
static int32_t granted_length(const struct conductor *c, const struct endpoint_record *record)
{
    const struct os_socket_limits *limits = &c->socket_limits;
    return record->asked.receive == 0 ? limits->receive_default
                                      : min_i32(record->asked.receive, limits->receive_max);
}

static bool window_is_given(const struct conductor *c, const struct channel *channel)
{
    return channel->receiver_window_length.set ||
           config_is_set(c->config, &c->config->receiver_window_length);
}

static struct endpoint_record record_of(const struct conductor *c,
                                        const struct endpoint_query *query)
{
    const struct config *config = c->config;
    const struct channel *channel = query->channel;
    struct endpoint_record record = endpoint_record_of(c, query);
    const struct skua_congestion_control *congestion =
        config->congestion ? config->congestion : channel->congestion;
    record.congestion_is_automatic = !congestion;
    if (!congestion)
        congestion = window_is_given(c, channel) ? &static_congestion_strategy
                                                 : &adaptive_congestion_strategy;
    int64_t nak_delay_ns =
        config_is_set(config, &config->nak_unicast_delay_ns) ? config->nak_unicast_delay_ns : -1;

    record.channel_timestamp_offset = timestamp_offset_of(channel->receive_timestamp_offset);
    record.media_timestamp_offset = timestamp_offset_of(channel->media_timestamp_offset);
    record.has_group_tag =
        channel->group_tag.set || config_is_set(config, &config->receiver_group_tag);
    record.group_tag = optional_or(channel->group_tag, config->receiver_group_tag);
    record.congestion = registry_number_of(&config->strategies, &congestion->header);
    record.nak_delay_ns = optional_or(channel->nak_delay_ns, nak_delay_ns);
    record.untether = untether_timeouts_of(config, channel);
    record.window =
        optional_or(channel->receiver_window_length, (int32_t)config->receiver_window_length);
    record.window_is_automatic =
        !window_is_given(c, channel) && congestion == &adaptive_congestion_strategy;
    if (record.window_is_automatic)
        record.window =
            max_i32(granted_length(c, &record), min_i32(record.window, record.asked.receive));
    return record;
}

int receive_endpoint_check(struct conductor *c, const struct endpoint_query *query,
                           const struct endpoint *endpoint, struct error *err)
{
    struct endpoint_record wanted = record_of(c, query);
    int32_t buffer = wanted.asked.receive ? wanted.asked.receive : c->socket_limits.receive_default;
    if (wanted.window > buffer)
        return error_set(err, 0,
                         "the receiver window of %d is greater than the socket's receive buffer of "
                         "%d; raise so-rcvbuf or lower rcv-wnd\nchannel=%s",
                         wanted.window, buffer, query->request->uri);
    if (!endpoint)
        return 0;
    warn_of_ignored(c, query->channel, &wanted, endpoint);
    return check_options(query, &wanted, endpoint, err);
}

int transport_bind(struct conductor *c, const struct endpoint_record *endpoint,
                   struct transport_record *record, struct address *bound, struct error *err)
{
    const struct route *route = &record->route;
    struct os_socket_params params = {
        .bind = route->endpoint.family != ADDRESS_NONE ? route->endpoint : route_wildcard(route, 0),
        .gro = c->params.context->receive_offload,
        .timestamps = endpoint->media_timestamp_offset != TIMESTAMP_OFF};
    if (route_is_multicast(route)) {
        params.bind = route_wildcard(route, route->endpoint.port);
        params.group = route->endpoint;
        params.interface_address = route->interface;
        params.interface_index = route->interface_index;
        params.ttl = record->ttl;
    }
    if (record->port)
        params.bind.port = record->port;
    int socket = port_numbers_open(c, endpoint, &params, true, bound, err);
    if (socket >= 0)
        record->port = bound->port;
    return socket;
}

/* A socket that has been opened for an add, and has no transport yet. */
struct opened {
    struct transport_record record;
    struct address bound;
    int socket;
};

static int open_for(struct conductor *c, const struct endpoint_record *endpoint,
                    const struct endpoint_query *query, struct opened *opened, struct error *err)
{
    opened->record =
        (struct transport_record){.id = query->request->command.correlation_id,
                                  .endpoint_id = endpoint->id,
                                  .route = query->route,
                                  .ttl = optional_or(query->channel->ttl, endpoint->ttl)};
    opened->socket = transport_bind(c, endpoint, &opened->record, &opened->bound, err);
    if (opened->socket >= 0)
        return 0;
    error_append(err, "\nchannel=%s", query->request->uri);
    return request_await_close(query->request, err);
}

/* Makes a transport of the opened socket. After a failure the socket is closed. */
static int attach_opened(struct conductor *c, const struct endpoint *endpoint,
                         struct opened *opened, const struct request *request, struct error *err)
{
    const struct command *command = &request->command;
    int64_t subscription_id = command->type == COMMAND_ADD_SUBSCRIPTION ? command->correlation_id
                                                                        : command->registration_id;
    opened->record.counter_id =
        endpoint_create_address(c, &endpoint->record, subscription_id, &opened->bound, err);
    if (opened->record.counter_id < 0) {
        os_socket_close(opened->socket);
        return -1;
    }
    transport_attach(c, &opened->record, request->uri, request->channel, opened->socket);
    return 0;
}

int transport_create(struct conductor *c, struct endpoint *endpoint,
                     const struct endpoint_query *query, struct error *err)
{
    struct opened opened;
    int rc = open_for(c, &endpoint->record, query, &opened, err);
    return rc != 0 ? rc : attach_opened(c, endpoint, &opened, query->request, err);
}

int receive_endpoint_create(struct conductor *c, const struct endpoint_query *query,
                            struct endpoint **created, struct error *err)
{
    struct endpoint_record record = record_of(c, query);
    struct opened opened = {.socket = -1};
    int rc = record.mode == MODE_MANUAL ? 0 : open_for(c, &record, query, &opened, err);
    if (rc != 0)
        return rc;
    if (record.window > granted_length(c, &record) && !record.window_is_automatic)
        report_warning(c,
                       "a receiver window of %s is larger than the kernel lets a socket buffer "
                       "(%s), so bursts will be dropped; "
                       "raise the limit: sysctl -w net.core.rmem_max=%d",
                       text_size(record.window).text, text_size(granted_length(c, &record)).text,
                       record.window);

    record.receiver_id = c->next_receiver_id++;
    record.counter_ids[ENDPOINT_STATUS] =
        endpoint_create_status(c, &record, query->request->uri, &opened.bound, err);
    if (record.counter_ids[ENDPOINT_STATUS] < 0) {
        if (opened.socket >= 0)
            os_socket_close(opened.socket);
        return -1;
    }
    *created = receive_endpoint_attach(c, &record, query->request->uri, query->channel);
    if (opened.socket < 0 || attach_opened(c, *created, &opened, query->request, err) == 0)
        return 0;
    receive_endpoint_remove_if_unused(c, *created);
    return -1;
}

struct endpoint *receive_endpoint_attach(struct conductor *c, const struct endpoint_record *record,
                                         const char *uri, const struct channel *channel)
{
    struct endpoint *endpoint = endpoint_attach(c, record, uri, channel);
    endpoint->receive =
        (struct receive_endpoint_link){.id = record->id,
                                       .uri = endpoint->uri,
                                       .receiver_id = record->receiver_id,
                                       .group_tag = record->group_tag,
                                       .has_group_tag = record->has_group_tag,
                                       .manual = record->mode == MODE_MANUAL,
                                       .channel_timestamp_offset = record->channel_timestamp_offset,
                                       .media_timestamp_offset = record->media_timestamp_offset};
    tell_receiver(
        c, (struct receiver_mail){.kind = RECEIVER_ADD_ENDPOINT, .endpoint = &endpoint->receive});
    return endpoint;
}

void receive_endpoint_remove_if_unused(struct conductor *c, struct endpoint *endpoint)
{
    if (endpoint->user_count > 0)
        return;
    LIST_EACH (struct transport, transport, &endpoint->destinations, node)
        transport_remove(c, transport);
    tell_receiver(c, (struct receiver_mail){.kind = RECEIVER_REMOVE_ENDPOINT,
                                            .endpoint = &endpoint->receive});
    endpoint_remove(c, endpoint, &endpoint->receive);
}

void transport_attach(struct conductor *c, const struct transport_record *record, const char *uri,
                      const struct channel *channel, int socket)
{
    const struct route *route = &record->route;
    struct transport *transport = NEW(struct transport);
    transport->record = *record;
    transport->uri = memory_text(uri, strlen(uri));
    transport->canonical_form = canonical_form_of(route, channel, SIDE_RECEIVE);
    transport->endpoint = endpoints_find(c, record->endpoint_id);
    transport->link = (struct transport_link){
        .id = record->id,
        .endpoint = &transport->endpoint->receive,
        .uri = transport->uri,
        .socket = socket,
        .multicast = route_is_multicast(route),
        .solicit = route_has_control(route),
        .named = route_has_control(route) && !channel->control.literal,
        .is_plain = endpoint_is_plain(c->config, route, channel, SIDE_RECEIVE),
        .control = route_is_multicast(route) ? route_control_group(route) : route->control,
        .ttl = record->ttl};
    JOURNAL_ADD(&c->journal, transport, RECORD_TRANSPORT, transport->uri);
    index_put(&c->index.transports, record->id, transport);
    list_append(&transport->endpoint->destinations, &transport->node);
    port_numbers_hold(c, SIDE_RECEIVE, record->port, transport);
    tell_receiver(
        c, (struct receiver_mail){.kind = RECEIVER_ADD_TRANSPORT, .transport = &transport->link});
}

void transport_free(struct transport *transport)
{
    os_socket_close(transport->link.socket);
    free(transport->uri);
    free(transport);
}

static void finish_release(struct conductor *c, struct release *release)
{
    struct transport *transport = CONTAINER_OF(release, struct transport, release);
    counter_retire(c, transport->record.counter_id);
    transport_free(transport);
    c->closing_socket_count--;
    lanes_on_socket_closed(c);
}

void transport_remove(struct conductor *c, struct transport *transport)
{
    LIST_EACH (struct image_path, path, &transport->paths, transport_node)
        path_remove(c, path);
    counter_set(counter_of(c, transport->record.counter_id), CHANNEL_STATUS_CLOSING);
    journal_forget(&c->journal, &transport->durable);
    index_remove(&c->index.transports, transport->record.id, transport);
    list_remove(&transport->endpoint->destinations, &transport->node);
    port_numbers_drop(c, SIDE_RECEIVE, transport->record.port, transport);

    tell_receiver(c, (struct receiver_mail){.kind = RECEIVER_REMOVE_TRANSPORT,
                                            .transport = &transport->link});
    c->closing_socket_count++;
    transport->release.finish = finish_release;
    release_await(c, &transport->link, &transport->release);
}
