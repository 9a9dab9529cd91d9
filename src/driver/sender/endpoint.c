#include "driver/sender/endpoint.h"

#include "driver/sender/announce.h"
#include "driver/sender/transmit.h"
#include "os/poller.h"

#define COMPLAINT_INTERVAL_NS SECOND_NS

/* Streams served in one step of a tick: one message of heartbeats. The steps are spread over the
 * interval, since a thousand heartbeats at once would overflow a default receive buffer. */
#define TICK_STEP BATCH_SEGMENTS

/* A late agent skips steps rather than send their heartbeats in a burst, until that would make a
 * round this many times as long. Then it catches up, or idle streams would time out. */
#define TICK_STRETCH 8

/* Ticks fall on a grid that all endpoints share, so that an idle agent wakes once for them all. */
static void schedule_tick(struct sender_endpoint *endpoint)
{
    struct sender *sender = endpoint->sender;
    int64_t steps = max_i64(1, (int64_t)(endpoint->streams.count + TICK_STEP - 1) / TICK_STEP);
    int64_t spacing_ns = SEND_TICK_NS / steps;
    int64_t planned_ns =
        max_i64(endpoint->tick_planned_ns, sender->now_ns - TICK_STRETCH * SEND_TICK_NS);
    endpoint->tick_planned_ns = min_i64((sender->now_ns / spacing_ns + 1) * spacing_ns,
                                        planned_ns + TICK_STRETCH * spacing_ns);
    deadlines_set(&sender->endpoint_ticks, &endpoint->tick, endpoint->tick_planned_ns);
}

static void trust_offload(struct sender_endpoint *endpoint)
{
    endpoint->longest_segment = endpoint->sender->context.segmentation_offload ? WIRE_MTU_MAX : 0;
    endpoint->offload_retry_ns = NEVER_NS;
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
            sender_endpoint_complain(endpoint, &err);
        }
    }
    if (link->connected && !endpoint->is_connected) {
        const struct address *peer = &endpoint->destinations.items[0].address;
        endpoint->is_connected = os_socket_connect(link->data_socket, peer, &err) >= 0;
        if (!endpoint->is_connected) {
            error_append(&err, "\n%s keeps trying", link->uri);
            sender_endpoint_complain(endpoint, &err);
        }
    }
}

void sender_endpoint_open(struct sender *sender, struct send_endpoint_link *link)
{
    struct sender_endpoint *endpoint = NEW(struct sender_endpoint);
    endpoint->sender = sender;
    endpoint->link = link;
    trust_offload(endpoint);
    endpoint->quiet_until_ns = sender->now_ns;
    if (link->mode == SEND_UNICAST || link->mode == SEND_MULTICAST)
        ARRAY_PUSH(&endpoint->destinations,
                   (struct send_destination){
                       .address = link->destination,
                       .is_named = link->named && link->mode == SEND_UNICAST,
                       .heard_ns = sender->now_ns,
                   });
    link->agent_state = endpoint;
    list_append(&sender->endpoints, &endpoint->node);
    endpoint->tick_planned_ns = sender->now_ns;
    schedule_tick(endpoint);
    /* An inherited socket may have no peer, or one that the endpoint has since left. */
    ready_sockets(endpoint);
}

void sender_endpoint_free(struct sender_endpoint *endpoint)
{
    while (endpoint->streams.count > 0)
        sender_publication_free(endpoint->streams.items[endpoint->streams.count - 1]);
    sender_endpoint_set_congested(endpoint, false);
    deadlines_cancel(&endpoint->sender->endpoint_ticks, &endpoint->tick);
    list_remove(&endpoint->sender->endpoints, &endpoint->node);
    ARRAY_FREE(&endpoint->debt.bytes);
    ARRAY_FREE(&endpoint->debt.owed);
    ARRAY_FREE(&endpoint->destinations);
    ARRAY_FREE(&endpoint->streams);
    free(endpoint);
}

void sender_endpoint_close(struct sender_endpoint *endpoint)
{
    if (endpoint->is_watched)
        os_poller_remove(endpoint->sender->poller, endpoint->link->control_socket);
    endpoint->link->agent_state = NULL;
    sender_endpoint_free(endpoint);
}

void sender_endpoint_complain(struct sender_endpoint *endpoint, const struct error *err)
{
    if (endpoint->sender->now_ns < endpoint->quiet_until_ns)
        return;
    endpoint->quiet_until_ns = endpoint->sender->now_ns + COMPLAINT_INTERVAL_NS;
    sender_report(endpoint->sender, err);
}

static void publish_destination_count(const struct sender_endpoint *endpoint)
{
    if (endpoint->link->destination_count)
        counter_set(endpoint->link->destination_count, (int64_t)endpoint->destinations.count);
}

/* A newcomer learns of the streams from their SETUP or heartbeat, and need not wait for them. */
static void welcome_destination(struct sender_endpoint *endpoint)
{
    publish_destination_count(endpoint);
    deadlines_hasten(&endpoint->sender->endpoint_ticks, &endpoint->tick, endpoint->sender->now_ns);
}

void sender_endpoint_add_destination(struct sender_endpoint *endpoint,
                                     const struct sender_message *message)
{
    ARRAY_PUSH(&endpoint->destinations, (struct send_destination){
                                            .address = message->address,
                                            .id = message->destination_id,
                                            .is_named = message->named,
                                            .heard_ns = endpoint->sender->now_ns,
                                        });
    welcome_destination(endpoint);
}

void sender_endpoint_remove_destination(struct sender_endpoint *endpoint, int64_t id)
{
    struct send_destination *destination = destinations_by_id(&endpoint->destinations, id);
    if (destination)
        ARRAY_SWAP_REMOVE(&endpoint->destinations, destination);
    publish_destination_count(endpoint);
}

void sender_endpoint_move_destination(struct sender_endpoint *endpoint, int64_t id,
                                      const struct address *address)
{
    struct send_destination *destination = destinations_by_id(&endpoint->destinations, id);
    if (!destination)
        return;
    destination->address = *address;
    destination->has_receiver_id = false;
    endpoint->is_connected = false;
    ready_sockets(endpoint);
    ARRAY_EACH (struct sender_publication *, stream, &endpoint->streams)
        sender_publication_stop_slices(*stream);
    welcome_destination(endpoint);
}

static bool enrol(struct sender_endpoint *endpoint, const struct address *source,
                  int64_t receiver_id)
{
    const struct config *config = endpoint->sender->context.config;
    if ((int64_t)endpoint->destinations.count >= config->limit_destinations) {
        struct error err;
        (void)error_set(&err, 0, "%s has its limit of %lld destinations and refuses more\nraise %s",
                        endpoint->link->uri, (long long)config->limit_destinations,
                        config_name(config, &config->limit_destinations));
        sender_endpoint_complain(endpoint, &err);
        return false;
    }
    destinations_enrol(&endpoint->destinations, source, receiver_id, endpoint->sender->now_ns);
    welcome_destination(endpoint);
    return true;
}

bool sender_endpoint_hear(struct sender_endpoint *endpoint, const struct address *source,
                          int64_t receiver_id)
{
    int64_t now_ns = endpoint->sender->now_ns;
    if (endpoint->link->mode == SEND_UNICAST) {
        endpoint->destinations.items[0].heard_ns = now_ns;
        return true;
    }
    return !sender_endpoint_fans_out(endpoint) ||
           destinations_hear(&endpoint->destinations, source, receiver_id, now_ns) ||
           endpoint->link->mode == SEND_MANUAL || enrol(endpoint, source, receiver_id);
}

static void ask_for_look_ups(struct sender_endpoint *endpoint)
{
    const struct sender *sender = endpoint->sender;
    int64_t interval_ns = sender->context.config->reresolution_interval_ns;
    if (interval_ns == 0)
        return;
    if (endpoint->link->mode == SEND_MANUAL)
        interval_ns = max_i64(interval_ns, DESTINATION_TIMEOUT_NS);

    ARRAY_EACH (struct send_destination, destination, &endpoint->destinations) {
        if (!destination->is_named || sender->now_ns < destination->look_up_ns ||
            sender->now_ns - destination->heard_ns < DESTINATION_TIMEOUT_NS)
            continue;
        destination->look_up_ns = saturating_add(sender->now_ns, interval_ns);
        sender_tell(sender, (struct conductor_message){.kind = CONDUCTOR_DESTINATION_SILENT,
                                                       .id = endpoint->link->id,
                                                       .other_id = destination->id});
    }
}

static void tend_destinations(struct sender_endpoint *endpoint)
{
    if (absence_is_in_grace(&endpoint->sender->absence))
        return;
    if (endpoint->link->mode == SEND_DYNAMIC) {
        destinations_expire(&endpoint->destinations, endpoint->sender->now_ns);
        publish_destination_count(endpoint);
    } else {
        ask_for_look_ups(endpoint);
    }
}

void sender_endpoint_tick(struct sender_endpoint *endpoint)
{
    if (endpoint->sender->now_ns >= endpoint->offload_retry_ns)
        trust_offload(endpoint);
    if (endpoint->tick_cursor >= endpoint->streams.count)
        endpoint->tick_cursor = 0;
    if (endpoint->tick_cursor == 0) {
        ready_sockets(endpoint);
        tend_destinations(endpoint);
        endpoint->unanswered_count = endpoint->unanswered_tally;
        endpoint->unanswered_tally = 0;
    }

    size_t first = endpoint->tick_cursor;
    size_t end = min_size(first + TICK_STEP, endpoint->streams.count);
    for (size_t i = first; i < end; i++) {
        endpoint->unanswered_tally += !endpoint->streams.items[i]->is_set_up;
        sender_publication_tick(endpoint->streams.items[i]);
    }

    transmit_begin(endpoint);
    for (size_t i = first; i < end; i++)
        announce_add_repeated_setup(endpoint->streams.items[i]);
    for (size_t i = first; i < end; i++)
        announce_add_idle_heartbeat(endpoint->streams.items[i]);
    transmit_flush(endpoint);

    endpoint->tick_cursor = end;
    schedule_tick(endpoint);
}
