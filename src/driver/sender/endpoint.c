#include "driver/sender/endpoint.h"

#include "os/poller.h"

#define ERROR_INTERVAL_NS SECOND_NS

void sender_endpoint_report(struct sender_endpoint *endpoint, const struct error *err)
{
    if (!sender_endpoint_may_report(endpoint))
        return;
    endpoint->error_due_ns = endpoint->sender->now_ns + ERROR_INTERVAL_NS;
    sender_tell(endpoint->sender,
                (struct conductor_mail){.kind = CONDUCTOR_ERROR, .text = sender_error_text(err)});
}

void sender_endpoint_set_blocked(struct sender_endpoint *endpoint, bool is_blocked)
{
    if (is_blocked && !sender_endpoint_is_blocked(endpoint))
        list_append(&endpoint->sender->blocked_endpoints, &endpoint->blocked_node);
    else if (!is_blocked && sender_endpoint_is_blocked(endpoint))
        list_remove(&endpoint->sender->blocked_endpoints, &endpoint->blocked_node);
}

/* A route, or room in the poller, may come later, so each round of ticks tries again. */
static void ready_sockets(struct sender_endpoint *endpoint)
{
    const struct send_endpoint_link *link = endpoint->link;
    struct error err;
    if (!endpoint->is_watched) {
        endpoint->is_watched =
            os_poller_add(endpoint->sender->poller, link->control_socket, endpoint, &err) >= 0;
        if (!endpoint->is_watched) {
            error_append(&err, "\nno receiver can connect to %s until that succeeds", link->uri);
            sender_endpoint_report(endpoint, &err);
        }
    }
    if (port_tend(endpoint->port, endpoint->sender->now_ns, &err) < 0) {
        error_append(&err, "\n%s keeps trying", link->uri);
        sender_endpoint_report(endpoint, &err);
    }
}

static struct port *open_port(const struct sender *sender, const struct send_endpoint_link *link)
{
    if (link->is_plain)
        return net_open_plain_port(sender->net, link->data_socket, link->control_socket);
    struct port_channel channel = {.role = CHANNEL_SENDER,
                                   .endpoint_id = link->id,
                                   .socket_id = link->id,
                                   .socket = link->data_socket,
                                   .is_response = link->mode == SEND_RESPONSE};
    if (link->mode == SEND_MULTICAST)
        channel.group = link->destination;
    if (link->mode == SEND_UNICAST || link->mode == SEND_MULTICAST) {
        channel.port_number = link->destination.port;
    } else if (link->mode != SEND_MANUAL && sender->context.security) {
        /* Receivers come to this socket, and know their associations by the address that they use.
         */
        channel.listens = true;
        os_socket_report_local_address(link->data_socket);
    }
    return net_open_port(sender->net, link->data_socket, link->control_socket, &channel);
}

struct sender_endpoint *sender_endpoint_open(struct sender *sender, struct send_endpoint_link *link)
{
    struct sender_endpoint *endpoint = NEW(struct sender_endpoint);
    endpoint->sender = sender;
    endpoint->link = link;
    endpoint->error_due_ns = sender->now_ns;
    endpoint->port = open_port(sender, link);
    targets_init(&endpoint->targets, link, sender->context.config->limit_destinations,
                 sender->now_ns);
    list_append(&sender->endpoints, &endpoint->node);
    /* A socket that was inherited may be connected to nothing, or to a former address. */
    if (link->connected)
        port_set_target(endpoint->port, &link->destination);
    ready_sockets(endpoint);
    return endpoint;
}

void sender_endpoint_unwatch(struct sender_endpoint *endpoint)
{
    if (endpoint->is_watched)
        os_poller_remove(endpoint->sender->poller, endpoint->link->control_socket);
    endpoint->is_watched = false;
}

void sender_endpoint_free(struct sender_endpoint *endpoint)
{
    sender_endpoint_set_blocked(endpoint, false);
    deadlines_cancel(&endpoint->sender->endpoint_ticks, &endpoint->tick.deadline);
    list_remove(&endpoint->sender->endpoints, &endpoint->node);
    port_close(endpoint->port);
    backlog_free(&endpoint->backlog);
    ARRAY_FREE(&endpoint->targets.destinations);
    ARRAY_FREE(&endpoint->publications);
    free(endpoint);
}

static void show_destination_count(const struct sender_endpoint *endpoint)
{
    if (endpoint->link->destination_count)
        counter_set(endpoint->link->destination_count,
                    (int64_t)endpoint->targets.destinations.count);
}

/* A new destination learns of the publications from their SETUP frames or heartbeats. The tick is
 * brought forward so that it need not wait for them. */
static void welcome_destination(struct sender_endpoint *endpoint)
{
    struct sender *sender = endpoint->sender;
    show_destination_count(endpoint);
    deadlines_hasten(&sender->endpoint_ticks, &endpoint->tick.deadline, sender->now_ns);
}

void sender_endpoint_add_destination(struct sender_endpoint *endpoint, int64_t id,
                                     const struct address *address, bool is_named)
{
    ARRAY_PUSH(&endpoint->targets.destinations,
               (struct send_destination){.address = *address,
                                         .id = id,
                                         .is_named = is_named,
                                         .heard_ns = endpoint->sender->now_ns});
    welcome_destination(endpoint);
}

void sender_endpoint_remove_destination(struct sender_endpoint *endpoint, int64_t id)
{
    struct send_destination *destination = destinations_by_id(&endpoint->targets.destinations, id);
    if (destination)
        ARRAY_SWAP_REMOVE(&endpoint->targets.destinations, destination);
    show_destination_count(endpoint);
}

bool sender_endpoint_move_destination(struct sender_endpoint *endpoint, int64_t id,
                                      const struct address *address)
{
    struct send_destination *destination = destinations_by_id(&endpoint->targets.destinations, id);
    if (!destination)
        return false;
    destination->address = *address;
    destination->has_receiver_id = false;
    if (endpoint->link->connected)
        port_set_target(endpoint->port, address);
    ready_sockets(endpoint);
    welcome_destination(endpoint);
    return true;
}

static void report_too_many_destinations(struct sender_endpoint *endpoint)
{
    const struct config *config = endpoint->sender->context.config;
    struct error err;
    (void)error_set(&err, 0, "%s has its limit of %lld destinations and refuses more\nraise %s",
                    endpoint->link->uri, (long long)config->limit_destinations,
                    config_name(config, &config->limit_destinations));
    sender_endpoint_report(endpoint, &err);
}

bool sender_endpoint_hear(struct sender_endpoint *endpoint, const struct address *source,
                          int64_t receiver_id)
{
    enum targets_verdict verdict =
        targets_hear(&endpoint->targets, source, receiver_id, endpoint->sender->now_ns);
    if (verdict == TARGETS_ENROLLED)
        welcome_destination(endpoint);
    else if (verdict == TARGETS_FULL)
        report_too_many_destinations(endpoint);
    return verdict != TARGETS_FULL;
}

static void ask_for_look_ups(struct sender_endpoint *endpoint)
{
    const struct sender *sender = endpoint->sender;
    int64_t setting_ns = sender->context.config->reresolution_interval_ns;
    if (setting_ns == 0)
        return;
    int64_t interval_ns = targets_look_up_interval_ns(&endpoint->targets, setting_ns);
    ARRAY_EACH (struct send_destination, destination, &endpoint->targets.destinations) {
        /* One whose name has never resolved cannot be heard, so there is nothing to wait for. */
        bool has_address = destination->address.family != ADDRESS_NONE;
        if (!destination->is_named || sender->now_ns < destination->look_up_ns ||
            (has_address && sender->now_ns - destination->heard_ns < DESTINATION_TIMEOUT_NS))
            continue;
        destination->look_up_ns =
            saturating_add(sender->now_ns, has_address ? interval_ns : setting_ns);
        sender_tell(sender, (struct conductor_mail){.kind = CONDUCTOR_DESTINATION_SILENT,
                                                    .id = endpoint->link->id,
                                                    .other_id = destination->id});
    }
}

void sender_endpoint_tend(struct sender_endpoint *endpoint)
{
    ready_sockets(endpoint);
    /* After the sender itself has been away, the silence of a destination proves nothing. */
    if (absence_is_in_grace(&endpoint->sender->absence))
        return;
    targets_expire(&endpoint->targets, endpoint->sender->now_ns);
    show_destination_count(endpoint);
    ask_for_look_ups(endpoint);
}
