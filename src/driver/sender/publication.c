#include "driver/sender/publication.h"

#include "driver/sender/announce.h"
#include "driver/sender/diagnosis.h"
#include "driver/sender/pack.h"

/* `rrwm` counts in windows of this length, whatever the receiver's really is. */
#define RETRANSMIT_WINDOW_LENGTH (128 * KIB)

#define LONG_AGO_NS (INT64_MIN / 2)

static struct map_key key_of(const struct sender_endpoint *endpoint, int32_t session_id,
                             int32_t stream_id)
{
    return map_key(endpoint->link->id, map_pair(stream_id, session_id));
}

struct sender_publication *sender_publication_find(const struct sender_endpoint *endpoint,
                                                   int32_t session_id, int32_t stream_id)
{
    return map_get(&endpoint->sender->streams, key_of(endpoint, session_id, stream_id));
}

static void on_receiver_change(void *context, const struct flow_receiver *receiver, bool was_member)
{
    const struct sender_publication *stream = context;
    const struct sender *sender = sender_publication_agent(stream);
    bool is_gone = !receiver->is_live && !receiver->is_member;
    sender_tell(sender, (struct conductor_message){
                            .kind = is_gone ? CONDUCTOR_PEER_GONE : CONDUCTOR_PEER_CHANGED,
                            .id = stream->link->id,
                            .peer = {.receiver_id = receiver->id,
                                     .address = receiver->source,
                                     .tracked = receiver->is_member},
                        });
    if (receiver->is_member != was_member)
        TRACE(&sender->trace,
              was_member ? TRACE_FLOW_CONTROL_RECEIVER_REMOVED : TRACE_FLOW_CONTROL_RECEIVER_ADDED,
              "receiver=%lld session=%d stream=%d receivers=%d channel=%s", (long long)receiver->id,
              stream->log.session_id, stream->log.stream_id, stream->flow.member_count,
              stream->link->uri);
}

static void init_flow(struct sender_publication *stream, const struct config *config)
{
    const struct flow_params *params = &stream->link->params.flow;
    struct flow_options options = {
        .strategy = flow_strategy_numbered(&config->strategies, params->strategy_number),
        .group_tag = params->group_tag,
        .group_min_size = params->group_min_size,
        .member_timeout_ns = params->receiver_timeout_ns,
        .liveness_timeout_ns = config->publication_connection_timeout_ns,
    };
    flow_init(&stream->flow, &options, counter_get(stream->link->limit));
    stream->flow.observer = (struct flow_observer){on_receiver_change, stream};
    if (stream->link->tracked_count)
        flow_await_members(&stream->flow, counter_get(stream->link->tracked_count),
                           sender_publication_agent(stream)->now_ns);
}

static void init_retransmit(struct sender_publication *stream, const struct config *config)
{
    const struct send_params *params = &stream->link->params;
    int64_t window = min_i64(RETRANSMIT_WINDOW_LENGTH, stream->log.term_length / 2);
    bool is_group = sender_endpoint_is_group(stream->endpoint);
    struct retransmit_options options = {
        .capacity = is_group ? max_i32(params->max_resend, 1)
                             : min_i32(config->capacities.repair_ranges, RETRANSMIT_UNICAST_RANGES),
        .is_group = is_group,
        .longest_range = (int32_t)min_i64(max_i32(params->flow.retransmit_windows, 1) * window,
                                          stream->log.term_length),
        .delay_ns = config->retransmit_delay_ns,
        .linger_ns = config->retransmit_linger_ns,
        .is_linger_set = config_is_set(config, &config->retransmit_linger_ns),
    };
    retransmit_init(&stream->retransmit, &options);
}

void sender_publication_open(struct publication_link *link)
{
    struct sender_endpoint *endpoint = link->endpoint->agent_state;
    struct sender *sender = endpoint->sender;
    const struct config *config = sender->context.config;
    struct sender_publication *stream = NEW_ALIGNED(struct sender_publication);
    *stream = (struct sender_publication){
        .endpoint = endpoint,
        .link = link,
        .log = link->log,
        .key = key_of(endpoint, link->session_id, link->stream_id),
        .place = endpoint->streams.count,
        .position = align_down(counter_get(link->position), FRAME_ALIGNMENT),
        .retention = send_retention(link->log.term_length, link->mtu),
        /* Timestamps go into the first frame of a datagram, which a slice does not have. */
        .offers_slices = config->wire_extensions && !sender_endpoint_is_group(endpoint) &&
                         link->mtu >= PACK_SLICE_MTU_MIN &&
                         endpoint->link->timestamp_offset == TIMESTAMP_OFF,
        .data_sent_ns = LONG_AGO_NS,
        .setup_sent_ns = LONG_AGO_NS,
        .nak_heard_ns = LONG_AGO_NS,
        .paused_until_ns = LONG_AGO_NS,
        .probe_ns = NEVER_NS,
        .end_held_until_ns = NEVER_NS,
        .setup_due_ns = sender->now_ns,
    };
    stream->next_frame = log_frame(&stream->log, stream->position);
    init_flow(stream, config);
    init_retransmit(stream, config);

    link->agent_state = stream;
    ARRAY_PUSH(&endpoint->streams, stream);
    map_put(&sender->streams, stream->key, stream);
    /* Any other has nothing to send until it is granted a window. */
    if (link->params.spies_simulate_connection)
        sender_publication_wake(stream);
    /* The first SETUP waits for the timer, since RESUME may be the next message. */
    sender_publication_set_timer(stream, sender->now_ns);
}

void sender_publication_free(struct sender_publication *stream)
{
    struct sender_endpoint *endpoint = stream->endpoint;
    struct sender *sender = endpoint->sender;
    if (list_holds(&endpoint->queue, &stream->queue_node))
        list_remove(&endpoint->queue, &stream->queue_node);
    sweep_remove(&sender->sweep, &stream->item);
    deadlines_cancel(&sender->stream_timers, &stream->timer);
    if (map_get(&sender->streams, stream->key) == stream)
        map_remove(&sender->streams, stream->key);
    endpoint->streams.items[endpoint->streams.count - 1]->place = stream->place;
    ARRAY_SWAP_REMOVE(&endpoint->streams, &endpoint->streams.items[stream->place]);

    ARRAY_FREE(&stream->audience);
    flow_free(&stream->flow);
    retransmit_free(&stream->retransmit);
    free(stream);
}

void sender_publication_resume(struct sender_publication *stream,
                               const struct address *response_address)
{
    stream->is_set_up = true;
    stream->is_resumed = true;
    if (stream->endpoint->link->mode == SEND_RESPONSE && response_address->family != ADDRESS_NONE)
        ARRAY_PUSH(&stream->audience, (struct send_destination){.address = *response_address});
    /* Receivers learn at once of whatever the old process left unsent or lost. */
    announce_probe_now(stream);
}

void sender_publication_resume_peer(struct sender_publication *stream,
                                    const struct peer_identity *peer)
{
    int64_t now_ns = sender_publication_agent(stream)->now_ns;
    struct flow_receiver known = {
        .id = peer->receiver_id, .source = peer->address, .is_member = peer->tracked};
    flow_restore(&stream->flow, &known, now_ns);
    if (stream->endpoint->link->mode == SEND_DYNAMIC &&
        sender_endpoint_hear(stream->endpoint, &peer->address, peer->receiver_id) &&
        !destinations_hear(&stream->audience, &peer->address, peer->receiver_id, now_ns))
        destinations_enrol(&stream->audience, &peer->address, peer->receiver_id, now_ns);
}

void sender_publication_end(struct sender_publication *stream)
{
    if (stream->phase == SEND_PHASE_OPEN)
        stream->phase = SEND_PHASE_ENDED;
    if (stream->link->params.signal_eos)
        stream->end_flags |= WIRE_DATA_EOS;
    announce_end_at(stream, sender_publication_agent(stream)->now_ns + SEND_END_HOLD_NS);
}

void sender_publication_revoke(struct sender_publication *stream)
{
    stream->phase = SEND_PHASE_REVOKED;
    stream->end_flags = WIRE_DATA_EOS | WIRE_DATA_REVOKED;
    retransmit_clear(&stream->retransmit);
    announce_end_at(stream, stream->data_sent_ns + SEND_END_HOLD_NS);
}

void sender_publication_abandon(struct sender_publication *stream, const char *cause)
{
    struct error err;
    (void)error_set(&err, 0,
                    "the log of stream %d, session %d on %s %s\n"
                    "nothing more of it is sent; close the publication, and find the client that "
                    "damaged its file",
                    stream->log.stream_id, stream->log.session_id, stream->link->uri, cause);
    sender_tell(sender_publication_agent(stream), (struct conductor_message){
                                                      .kind = CONDUCTOR_LOG_CORRUPT,
                                                      .id = stream->link->id,
                                                      .text = sender_error_text(&err),
                                                  });
    stream->phase = SEND_PHASE_CORRUPT;
    retransmit_clear(&stream->retransmit);
}

void sender_publication_apply_flow(struct sender_publication *stream)
{
    const struct flow *flow = &stream->flow;
    const struct publication_link *link = stream->link;
    counter_set(link->limit, flow->limit);
    if (link->tracked_count)
        counter_set(link->tracked_count, flow->member_count);
    if (flow->live_count == 0)
        sender_publication_stop_slices(stream);

    if (stream->is_resumed || stream->is_connected != flow_is_connected(flow)) {
        stream->is_resumed = false;
        stream->is_connected = flow_is_connected(flow);
        sender_tell(sender_publication_agent(stream), (struct conductor_message){
                                                          .kind = CONDUCTOR_CONNECTED,
                                                          .id = link->id,
                                                          .flag = stream->is_connected,
                                                      });
    }
    /* A stream that is in the sweep keeps its place: a status message does not make it hot. */
    if (!stream->item.place && stream->phase == SEND_PHASE_OPEN && flow->limit > stream->position)
        sender_publication_wake(stream);
}

static void expire_receivers(struct sender_publication *stream)
{
    int64_t now_ns = sender_publication_agent(stream)->now_ns;
    if (now_ns >= stream->flow.expiry_ns) {
        flow_expire(&stream->flow, now_ns);
        sender_publication_apply_flow(stream);
    }
    if (stream->endpoint->link->mode == SEND_DYNAMIC)
        destinations_expire(&stream->audience, now_ns);
}

void sender_publication_tick(struct sender_publication *stream)
{
    if (!absence_is_in_grace(&sender_publication_agent(stream)->absence))
        expire_receivers(stream);
    diagnosis_on_tick(stream);
}

void sender_publication_on_timer(struct sender_publication *stream)
{
    int64_t now_ns = sender_publication_agent(stream)->now_ns;
    sender_publication_apply_flow(stream);
    announce_on_timer(stream);

    int64_t repair_ns = retransmit_due_ns(&stream->retransmit);
    if (now_ns < stream->paused_until_ns)
        sender_publication_set_timer(stream, stream->paused_until_ns);
    else if (repair_ns <= now_ns)
        sender_publication_wake(stream);
    else
        sender_publication_set_timer(stream, repair_ns);
}
