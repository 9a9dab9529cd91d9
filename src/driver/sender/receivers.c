#include "driver/sender/receivers.h"

/* The conductor journals the receivers, so that a successor knows them from its first cycle. */
static void on_receiver_change(void *context, const struct flow_receiver *receiver, bool was_member)
{
    const struct sender_publication *publication = context;
    const struct sender *sender = publication->sender;
    bool is_gone = !receiver->is_live && !receiver->is_member;
    sender_tell(sender, (struct conductor_mail){
                            .kind = is_gone ? CONDUCTOR_PEER_GONE : CONDUCTOR_PEER_CHANGED,
                            .id = publication->link->id,
                            .peer = {.receiver_id = receiver->id,
                                     .address = receiver->source,
                                     .tracked = receiver->is_member},
                        });
    if (receiver->is_member != was_member)
        TRACE(&sender->trace,
              was_member ? TRACE_FLOW_CONTROL_RECEIVER_REMOVED : TRACE_FLOW_CONTROL_RECEIVER_ADDED,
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
    };
    flow_init(flow, &options, counter_get(link->limit));
    flow->observer = (struct flow_observer){on_receiver_change, publication};
    if (link->tracked_count)
        flow_await_members(flow, counter_get(link->tracked_count), publication->sender->now_ns);
}

void receivers_apply(struct sender_publication *publication)
{
    struct send_receivers *receivers = &publication->receivers;
    const struct flow *flow = &receivers->flow;
    const struct publication_link *link = publication->link;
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
