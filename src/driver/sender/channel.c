#include "driver/sender/channel.h"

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

/* Ticks fall on a grid that all channels share, so that an idle agent wakes once for them all. */
static void schedule_tick(struct send_channel *channel)
{
    struct sender *sender = channel->sender;
    int64_t steps = max_i64(1, (int64_t)(channel->streams.count + TICK_STEP - 1) / TICK_STEP);
    int64_t spacing_ns = SEND_TICK_NS / steps;
    int64_t planned_ns =
        max_i64(channel->tick_planned_ns, sender->now_ns - TICK_STRETCH * SEND_TICK_NS);
    channel->tick_planned_ns = min_i64((sender->now_ns / spacing_ns + 1) * spacing_ns,
                                       planned_ns + TICK_STRETCH * spacing_ns);
    deadlines_set(&sender->channel_ticks, &channel->tick, channel->tick_planned_ns);
}

static void trust_offload(struct send_channel *channel)
{
    channel->longest_segment = channel->sender->context.segmentation_offload ? WIRE_MTU_MAX : 0;
    channel->offload_retry_ns = NEVER_NS;
}

/* A route, or room in the poller, may come later, so each round of ticks tries again. */
static void ready_sockets(struct send_channel *channel)
{
    const struct send_channel_link *link = channel->link;
    struct error err;
    if (!channel->is_watched) {
        channel->is_watched =
            os_poller_add(channel->sender->poller, link->control_socket, channel, &err) >= 0;
        if (!channel->is_watched) {
            error_append(&err, "\nno receiver can connect to %s until that succeeds", link->uri);
            send_channel_complain(channel, &err);
        }
    }
    if (link->connected && !channel->is_connected) {
        const struct address *peer = &channel->destinations.items[0].address;
        channel->is_connected = os_socket_connect(link->data_socket, peer, &err) >= 0;
        if (!channel->is_connected) {
            error_append(&err, "\n%s keeps trying", link->uri);
            send_channel_complain(channel, &err);
        }
    }
}

void send_channel_open(struct sender *sender, struct send_channel_link *link)
{
    struct send_channel *channel = NEW(struct send_channel);
    channel->sender = sender;
    channel->link = link;
    trust_offload(channel);
    channel->quiet_until_ns = sender->now_ns;
    if (link->mode == SEND_UNICAST || link->mode == SEND_MULTICAST)
        ARRAY_PUSH(&channel->destinations,
                   (struct send_destination){
                       .address = link->destination,
                       .is_named = link->named && link->mode == SEND_UNICAST,
                       .heard_ns = sender->now_ns,
                   });
    link->agent_state = channel;
    list_append(&sender->channels, &channel->node);
    channel->tick_planned_ns = sender->now_ns;
    schedule_tick(channel);
    /* An inherited socket may have no peer, or one that the channel has since left. */
    ready_sockets(channel);
}

void send_channel_free(struct send_channel *channel)
{
    while (channel->streams.count > 0)
        send_stream_free(channel->streams.items[channel->streams.count - 1]);
    send_channel_set_congested(channel, false);
    deadlines_cancel(&channel->sender->channel_ticks, &channel->tick);
    list_remove(&channel->sender->channels, &channel->node);
    ARRAY_FREE(&channel->debt.bytes);
    ARRAY_FREE(&channel->debt.owed);
    ARRAY_FREE(&channel->destinations);
    ARRAY_FREE(&channel->streams);
    free(channel);
}

void send_channel_close(struct send_channel *channel)
{
    if (channel->is_watched)
        os_poller_remove(channel->sender->poller, channel->link->control_socket);
    channel->link->agent_state = NULL;
    send_channel_free(channel);
}

void send_channel_complain(struct send_channel *channel, const struct error *err)
{
    if (channel->sender->now_ns < channel->quiet_until_ns)
        return;
    channel->quiet_until_ns = channel->sender->now_ns + COMPLAINT_INTERVAL_NS;
    sender_report(channel->sender, err);
}

static void publish_destination_count(const struct send_channel *channel)
{
    if (channel->link->destination_count)
        counter_set(channel->link->destination_count, (int64_t)channel->destinations.count);
}

/* A newcomer learns of the streams from their SETUP or heartbeat, and need not wait for them. */
static void welcome_destination(struct send_channel *channel)
{
    publish_destination_count(channel);
    deadlines_hasten(&channel->sender->channel_ticks, &channel->tick, channel->sender->now_ns);
}

void send_channel_add_destination(struct send_channel *channel,
                                  const struct sender_message *message)
{
    ARRAY_PUSH(&channel->destinations, (struct send_destination){
                                           .address = message->address,
                                           .id = message->destination_id,
                                           .is_named = message->named,
                                           .heard_ns = channel->sender->now_ns,
                                       });
    welcome_destination(channel);
}

void send_channel_remove_destination(struct send_channel *channel, int64_t id)
{
    struct send_destination *destination = destinations_by_id(&channel->destinations, id);
    if (destination)
        ARRAY_SWAP_REMOVE(&channel->destinations, destination);
    publish_destination_count(channel);
}

void send_channel_move_destination(struct send_channel *channel, int64_t id,
                                   const struct address *address)
{
    struct send_destination *destination = destinations_by_id(&channel->destinations, id);
    if (!destination)
        return;
    destination->address = *address;
    destination->has_receiver_id = false;
    channel->is_connected = false;
    ready_sockets(channel);
    ARRAY_EACH (struct send_stream *, stream, &channel->streams)
        send_stream_stop_slices(*stream);
    welcome_destination(channel);
}

static bool enrol(struct send_channel *channel, const struct address *source, int64_t receiver_id)
{
    const struct config *config = channel->sender->context.config;
    if ((int64_t)channel->destinations.count >= config->limit_destinations) {
        struct error err;
        (void)error_set(&err, 0, "%s has its limit of %lld destinations and refuses more\nraise %s",
                        channel->link->uri, (long long)config->limit_destinations,
                        config_name(config, &config->limit_destinations));
        send_channel_complain(channel, &err);
        return false;
    }
    destinations_enrol(&channel->destinations, source, receiver_id, channel->sender->now_ns);
    welcome_destination(channel);
    return true;
}

bool send_channel_hear(struct send_channel *channel, const struct address *source,
                       int64_t receiver_id)
{
    int64_t now_ns = channel->sender->now_ns;
    if (channel->link->mode == SEND_UNICAST) {
        channel->destinations.items[0].heard_ns = now_ns;
        return true;
    }
    return !send_channel_fans_out(channel) ||
           destinations_hear(&channel->destinations, source, receiver_id, now_ns) ||
           channel->link->mode == SEND_MANUAL || enrol(channel, source, receiver_id);
}

static void ask_for_look_ups(struct send_channel *channel)
{
    const struct sender *sender = channel->sender;
    int64_t interval_ns = sender->context.config->reresolution_interval_ns;
    if (interval_ns == 0)
        return;
    if (channel->link->mode == SEND_MANUAL)
        interval_ns = max_i64(interval_ns, DESTINATION_TIMEOUT_NS);

    ARRAY_EACH (struct send_destination, destination, &channel->destinations) {
        if (!destination->is_named || sender->now_ns < destination->look_up_ns ||
            sender->now_ns - destination->heard_ns < DESTINATION_TIMEOUT_NS)
            continue;
        destination->look_up_ns = saturating_add(sender->now_ns, interval_ns);
        sender_tell(sender, (struct conductor_message){.kind = CONDUCTOR_DESTINATION_SILENT,
                                                       .id = channel->link->id,
                                                       .other_id = destination->id});
    }
}

static void tend_destinations(struct send_channel *channel)
{
    if (absence_is_in_grace(&channel->sender->absence))
        return;
    if (channel->link->mode == SEND_DYNAMIC) {
        destinations_expire(&channel->destinations, channel->sender->now_ns);
        publish_destination_count(channel);
    } else {
        ask_for_look_ups(channel);
    }
}

void send_channel_tick(struct send_channel *channel)
{
    if (channel->sender->now_ns >= channel->offload_retry_ns)
        trust_offload(channel);
    if (channel->tick_cursor >= channel->streams.count)
        channel->tick_cursor = 0;
    if (channel->tick_cursor == 0) {
        ready_sockets(channel);
        tend_destinations(channel);
        channel->unanswered_count = channel->unanswered_tally;
        channel->unanswered_tally = 0;
    }

    size_t first = channel->tick_cursor;
    size_t end = min_size(first + TICK_STEP, channel->streams.count);
    for (size_t i = first; i < end; i++) {
        channel->unanswered_tally += !channel->streams.items[i]->is_set_up;
        send_stream_tick(channel->streams.items[i]);
    }

    transmit_begin(channel);
    for (size_t i = first; i < end; i++)
        announce_add_repeated_setup(channel->streams.items[i]);
    for (size_t i = first; i < end; i++)
        announce_add_idle_heartbeat(channel->streams.items[i]);
    transmit_flush(channel);

    channel->tick_cursor = end;
    schedule_tick(channel);
}
