#include "driver/conductor/endpoints/send_endpoints.h"

#include "driver/conductor/core/report.h"
#include "driver/conductor/core/staging.h"
#include "driver/conductor/endpoints/options.h"
#include "driver/conductor/endpoints/port_numbers.h"
#include "driver/conductor/endpoints/routes.h"
#include "driver/conductor/transactions/request.h"

#include <inttypes.h>

bool send_endpoint_is_group(const struct endpoint_record *record)
{
    return route_is_multicast(&record->route) || record->mode == MODE_MANUAL ||
           record->mode == MODE_DYNAMIC;
}

static enum send_mode send_mode_of(const struct endpoint_record *record)
{
    static const enum send_mode modes[] = {[MODE_NONE] = SEND_UNICAST,
                                           [MODE_MANUAL] = SEND_MANUAL,
                                           [MODE_DYNAMIC] = SEND_DYNAMIC,
                                           [MODE_RESPONSE] = SEND_RESPONSE};
    return route_is_multicast(&record->route) ? SEND_MULTICAST : modes[record->mode];
}

static int check_options(const struct endpoint_query *query, const struct endpoint *endpoint,
                         struct error *err)
{
    const struct channel *channel = query->channel;
    const struct endpoint_record *record = &endpoint->record;
    if (channel->sndbuf_length.set && channel->sndbuf_length.value != record->nominal.send)
        return endpoint_refuse_option(endpoint, query, "so-sndbuf", channel->sndbuf_length.value,
                                      record->nominal.send, err);
    if (channel->rcvbuf_length.set && channel->rcvbuf_length.value != record->nominal.receive)
        return endpoint_refuse_option(endpoint, query, "so-rcvbuf", channel->rcvbuf_length.value,
                                      record->nominal.receive, err);
    int32_t offset = timestamp_offset_of(channel->send_timestamp_offset);
    if (offset != record->channel_timestamp_offset)
        return endpoint_refuse_option(endpoint, query, "channel-snd-ts-offset",
                                      offset - FRAME_HEADER_LENGTH,
                                      record->channel_timestamp_offset - FRAME_HEADER_LENGTH, err);
    return 0;
}

static struct flow_params flow_of(const struct config *config, const struct channel_flow *given,
                                  bool is_group)
{
    const struct channel_flow *flow = is_group ? given : &(struct channel_flow){0};
    const struct skua_flow_control *strategy = flow->set  ? flow->strategy
                                               : is_group ? config->multicast_flow
                                                          : config->unicast_flow;
    int64_t windows =
        is_group ? config->multicast_retransmit_windows : config->unicast_retransmit_windows;
    return (struct flow_params){
        .strategy_number = !is_group && strategy == &max_flow_strategy
                               ? FLOW_NUMBER_UNICAST
                               : registry_number_of(&config->strategies, &strategy->header),
        .group_tag = optional_or(flow->group_tag, config->flow_group_tag),
        .receiver_timeout_ns =
            optional_or(flow->receiver_timeout_ns, config->flow_receiver_timeout_ns),
        .group_min_size = optional_or(flow->group_min_size, (int32_t)config->flow_group_min_size),
        .retransmit_windows = optional_or(flow->retransmit_windows, (int32_t)windows)};
}

static void warn_of_ignored(struct conductor *c, const struct channel *channel,
                            const struct endpoint *endpoint)
{
    const struct endpoint_record *record = &endpoint->record;
    struct flow_params flow = flow_of(c->config, &channel->flow, send_endpoint_is_group(record));
    const struct decided_option options[] = {
        {"fc", channel->flow.set, memcmp(&flow, &record->flow, sizeof flow) != 0},
        {"ttl", channel->ttl.set, channel->ttl.value != record->ttl},
    };
    report_ignored_options(c, options, COUNT_OF(options), endpoint->uri);
}

int send_endpoint_check(struct conductor *c, const struct endpoint_query *query,
                        const struct endpoint *endpoint, int32_t mtu_length, struct error *err)
{
    const struct channel *channel = query->channel;
    if (endpoint && check_options(query, endpoint, err) < 0)
        return -1;
    if (endpoint)
        warn_of_ignored(c, channel, endpoint);
    if (!endpoint && !channel->endpoint.set && !channel->control.set &&
        channel->control_mode != CONTROL_MANUAL)
        return error_set(err, 0,
                         "URI must have explicit control, endpoint, or be manual control-mode when "
                         "original: no channel "
                         "has that tag yet\nchannel=%s",
                         query->request->uri);

    int64_t buffer = endpoint ? endpoint->record.nominal.send : 0;
    if (buffer == 0)
        buffer = optional_or(channel->sndbuf_length, c->config->socket_sndbuf_length);
    if (buffer > 0 && mtu_length > buffer)
        return error_set(err, 0,
                         "mtu=%d is greater than the socket's send buffer of %" PRId64
                         "; raise so-sndbuf or lower mtu\nchannel=%s",
                         mtu_length, buffer, query->request->uri);
    return 0;
}

int send_endpoint_open(struct conductor *c, struct endpoint_record *record,
                       struct send_sockets *sockets, struct address *bound, struct error *err)
{
    const struct route *route = &record->route;
    struct os_socket_params params = {.bind = route_has_control(route) ? route->control
                                                                       : route->interface,
                                      .interface_address = route->interface,
                                      .interface_index = route->interface_index,
                                      .ttl = record->ttl,
                                      .multicast = route_is_multicast(route)};
    if (params.multicast)
        params.bind = route_wildcard(route, 0);
    /* A new endpoint's socket is connected here, so the command fails if the kernel has no route to
     * the destination. A restored endpoint, which has a port number, must outlast such an outage,
     * so the sender connects it when it can. */
    if (record->port)
        params.bind.port = record->port;
    else if (record->connected)
        params.connect = route->endpoint;
    sockets->data = sockets->control =
        port_numbers_open(c, record, &params, route_has_control(route), bound, err);
    if (sockets->data < 0)
        return -1;
    record->port = bound->port;
    if (!params.multicast)
        return 0;

    params.bind = route_wildcard(route, route->endpoint.port);
    params.connect = (struct address){0};
    params.group = route_control_group(route);
    sockets->control = port_numbers_open(c, record, &params, false, bound, err);
    if (sockets->control >= 0)
        return 0;
    os_socket_close(sockets->data);
    return -1;
}

static int create_counters(struct conductor *c, struct endpoint_record *record, const char *uri,
                           const struct address *bound, struct error *err)
{
    int32_t *ids = record->counter_ids;
    ids[ENDPOINT_STATUS] = endpoint_create_status(c, record, uri, bound, err);
    if (ids[ENDPOINT_STATUS] < 0)
        return -1;
    ids[ENDPOINT_ADDRESS] = endpoint_create_address(c, record, record->id, bound, err);
    if (ids[ENDPOINT_ADDRESS] < 0)
        return -1;
    if (send_mode_of(record) != SEND_MANUAL && send_mode_of(record) != SEND_DYNAMIC)
        return 0;
    struct counter_params params = {.type_id = COUNTER_TYPE_DESTINATIONS,
                                    .registration_id = record->id};
    counter_params_channel(&params, "mdc-num-dest", uri, NULL);
    ids[ENDPOINT_DESTINATIONS] = counter_create(c, &params, err);
    return ids[ENDPOINT_DESTINATIONS] < 0 ? -1 : 0;
}

int send_endpoint_create(struct conductor *c, const struct endpoint_query *query,
                         struct endpoint **created, struct error *err)
{
    const char *uri = query->request->uri;
    struct endpoint_record record = endpoint_record_of(c, query);
    enum send_mode mode = send_mode_of(&record);
    record.channel_timestamp_offset = timestamp_offset_of(query->channel->send_timestamp_offset);
    record.flow = flow_of(c->config, &query->channel->flow, send_endpoint_is_group(&record));
    record.connected =
        mode == SEND_MULTICAST || (mode == SEND_UNICAST && c->config->connect_send_sockets);

    struct send_sockets sockets;
    struct address bound;
    if (send_endpoint_open(c, &record, &sockets, &bound, err) < 0) {
        error_append(err, "\nchannel=%s", uri);
        return request_await_close(query->request, err);
    }
    int rc = create_counters(c, &record, uri, &bound, err);
    if (rc == 0) {
        *created = send_endpoint_attach(c, &record, uri, query->channel, sockets);
        return 0;
    }
    counters_retire(c, record.counter_ids, ENDPOINT_COUNTERS);
    os_socket_close(sockets.data);
    if (sockets.control != sockets.data)
        os_socket_close(sockets.control);
    return rc;
}

struct endpoint *send_endpoint_attach(struct conductor *c, const struct endpoint_record *record,
                                      const char *uri, const struct channel *channel,
                                      struct send_sockets sockets)
{
    struct endpoint *endpoint = endpoint_attach(c, record, uri, channel);
    enum send_mode mode = send_mode_of(record);
    endpoint->send = (struct send_endpoint_link){
        .id = record->id,
        .uri = endpoint->uri,
        .mode = mode,
        .data_socket = sockets.data,
        .control_socket = sockets.control,
        .connected = record->connected,
        .named = mode == SEND_UNICAST && !channel->endpoint.literal,
        .is_plain = endpoint->is_plain,
        .destination = record->route.endpoint,
        .ttl = record->ttl,
        .timestamp_offset = record->channel_timestamp_offset,
        .destination_count = counter_of(c, record->counter_ids[ENDPOINT_DESTINATIONS])};
    port_numbers_hold(c, SIDE_SEND, record->port, endpoint);
    tell_sender(c, (struct sender_mail){.kind = SENDER_ADD_ENDPOINT, .endpoint = &endpoint->send});
    return endpoint;
}

void send_endpoint_remove_if_unused(struct conductor *c, struct endpoint *endpoint)
{
    if (endpoint->user_count > 0)
        return;
    LIST_EACH (struct destination, destination, &endpoint->destinations, node)
        destination_remove(c, destination);
    port_numbers_drop(c, SIDE_SEND, endpoint->record.port, endpoint);
    tell_sender(c,
                (struct sender_mail){.kind = SENDER_REMOVE_ENDPOINT, .endpoint = &endpoint->send});
    endpoint_remove(c, endpoint, &endpoint->send);
}

void destination_attach(struct conductor *c, const struct destination_record *record,
                        const char *uri, const struct channel *channel)
{
    struct destination *destination = NEW(struct destination);
    destination->record = *record;
    destination->uri = memory_text(uri, strlen(uri));
    destination->endpoint = endpoints_find(c, record->endpoint_id);
    destination->attached_ns = c->now_ns;
    JOURNAL_ADD(&c->journal, destination, RECORD_DESTINATION, destination->uri);
    index_put(&c->index.destinations, record->id, destination);
    list_append(&destination->endpoint->destinations, &destination->node);
    tell_sender(c, (struct sender_mail){.kind = SENDER_ADD_DESTINATION,
                                        .endpoint = &destination->endpoint->send,
                                        .destination_id = record->id,
                                        .address = record->address,
                                        .named = !channel->endpoint.literal});
}

void destination_remove(struct conductor *c, struct destination *destination)
{
    tell_sender(c, (struct sender_mail){.kind = SENDER_REMOVE_DESTINATION,
                                        .endpoint = &destination->endpoint->send,
                                        .destination_id = destination->record.id});
    journal_forget(&c->journal, &destination->durable);
    index_remove(&c->index.destinations, destination->record.id, destination);
    list_remove(&destination->endpoint->destinations, &destination->node);
    free(destination->uri);
    free(destination);
}
