#include "driver/sender/receivers.h"

#include "base/text.h"
#include "net/sealed/sealed_port.h"

/* How long the receiver has been silent, if that is long enough to time it out; else 0. */
static int64_t fatal_silence_ns(const struct sender_publication *publication,
                                const struct flow_receiver *receiver, bool was_member)
{
    const struct flow_options *options = &publication->receivers.flow.options;
    int64_t silence_ns = publication->sender->now_ns - receiver->heard_ns;
    int64_t timeout_ns = was_member ? options->member_timeout_ns : options->liveness_timeout_ns;
    return silence_ns >= timeout_ns ? silence_ns : 0;
}

/* The conductor journals the receivers, so that a successor knows them from its first cycle. */
static void on_receiver_change(void *context, const struct flow_receiver *receiver, bool was_member)
{
    struct sender_publication *publication = context;
    const struct sender *sender = publication->sender;
    bool is_gone = !receiver->is_live && !receiver->is_member;
    /* One that a predecessor knew, and that has not reported since, may be a stock receiver. */
    if (receiver->round_trip_ns < 0 && fatal_silence_ns(publication, receiver, was_member) > 0)
        group_slices_object(&publication->group_slices, receiver->id, receiver->heard_ns);
    sender_tell(sender, (struct conductor_mail){
                            .kind = is_gone ? CONDUCTOR_PEER_GONE : CONDUCTOR_PEER_CHANGED,
                            .id = publication->link->id,
                            .other_id = fatal_silence_ns(publication, receiver, was_member),
                            .peer = {.receiver_id = receiver->id,
                                     .address = receiver->source,
                                     .tracked = receiver->is_member},
                        });
    if (is_gone)
        peer_table_forget(&sender->context.peers.receivers, publication->link->id, receiver->id);
    if (receiver->is_member != was_member)
        TRACE_STREAM(
            sender->trace,
            was_member ? TRACE_FLOW_CONTROL_RECEIVER_REMOVED : TRACE_FLOW_CONTROL_RECEIVER_ADDED,
            publication->log.stream_id,
            "receiver=%lld session=%d stream=%d receivers=%d channel=%s", (long long)receiver->id,
            publication->log.session_id, publication->log.stream_id,
            publication->receivers.flow.member_count, publication->link->uri);
}

void receivers_init(struct sender_publication *publication)
{
    const struct config *config = publication->sender->context.config;
    const struct publication_link *link = publication->link;
    const struct flow_params *params = &link->params.flow;
    struct flow *flow = &publication->receivers.flow;
    struct flow_options options = {
        .strategy = flow_strategy_numbered(&config->strategies, params->strategy_number),
        .group_tag = params->group_tag,
        .group_min_size = params->group_min_size,
        .member_timeout_ns = params->receiver_timeout_ns,
        .liveness_timeout_ns = config->publication_connection_timeout_ns,
        .joiner_slack_length = stock_hold_joiner_slack(publication->log.term_length),
    };
    flow_init(flow, &options, counter_get(link->limit));
    publication->receivers.round_trip_ns = -1;
    flow->observer = (struct flow_observer){on_receiver_change, publication};
    if (link->tracked_count)
        flow_await_members(flow, counter_get(link->tracked_count), publication->sender->now_ns);
}

void receivers_apply(struct sender_publication *publication)
{
    struct send_receivers *receivers = &publication->receivers;
    struct flow *flow = &receivers->flow;
    const struct publication_link *link = publication->link;
    sender_publication_set_timer(publication,
                                 flow_end_stock_hold(flow, publication->sender->now_ns));
    counter_set(link->limit, flow->limit);
    if (link->tracked_count)
        counter_set(link->tracked_count, flow->member_count);
    if (flow->live_count == 0)
        features_reset(&publication->features);

    if (receivers->must_tell || receivers->is_connected != flow_is_connected(flow)) {
        receivers->must_tell = false;
        receivers->is_connected = flow_is_connected(flow);
        sender_tell(publication->sender, (struct conductor_mail){
                                             .kind = CONDUCTOR_CONNECTED,
                                             .id = link->id,
                                             .flag = receivers->is_connected,
                                         });
    }
    /* A publication that is already in the sweep is left alone. Waking it would have it visited in
     * every cycle for a while, and a status message is no sign that it has data. */
    if (!publication->pump.item.place && publication->phase == SEND_PHASE_OPEN &&
        flow->limit > publication->pump.position)
        sender_publication_wake(publication);
}

void receivers_on_status(struct sender_publication *publication, const struct flow_report *report)
{
    struct send_receivers *receivers = &publication->receivers;
    flow_on_report(&receivers->flow, report, publication->sender->now_ns);
    receivers->round_trip_ns = flow_round_trip_ns(&receivers->flow);
    retransmit_set_round_trip(&publication->repair.retransmit, receivers->round_trip_ns);
    pacer_set_pace(&publication->pacer, flow_pace_bytes_per_second(&receivers->flow),
                   receivers->round_trip_ns, publication->sender->now_ns);
    receivers_apply(publication);
}

void receivers_show(const struct sender_publication *publication)
{
    const struct sender *sender = publication->sender;
    ARRAY_EACH (const struct flow_receiver, receiver, &publication->receivers.flow.receivers) {
        struct peer_status peer = {.subject_id = publication->link->id,
                                   .peer_id = receiver->id,
                                   .heard_ns = receiver->heard_ns,
                                   .round_trip_ns = receiver->round_trip_ns,
                                   .position = receiver->edge - receiver->window,
                                   .window_length = receiver->window,
                                   .flags = receiver->is_member ? PEER_IS_MEMBER : 0,
                                   .address = receiver->source};
        const char *name = sealed_port_receiver_peer(publication->endpoint->port, receiver->id);
        text_copy(peer.name, sizeof peer.name, name, strlen(name));
        peer_table_note(&sender->context.peers.receivers, &peer, sender->now_ns, SEND_TICK_NS);
    }
}

void receivers_expire(struct sender_publication *publication)
{
    const struct sender *sender = publication->sender;
    /* After the sender itself has been away, the silence of a receiver proves nothing. */
    if (absence_is_in_grace(&sender->absence))
        return;
    if (sender->now_ns >= publication->receivers.flow.expiry_ns) {
        flow_expire(&publication->receivers.flow, sender->now_ns);
        receivers_apply(publication);
    }
    targets_expire_own(&publication->targets, sender->now_ns);
}
