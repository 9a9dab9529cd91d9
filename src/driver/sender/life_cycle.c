#include "driver/sender/life_cycle.h"

#include "driver/sender/announce.h"
#include "driver/sender/pump.h"
#include "driver/sender/receivers.h"

static struct send_features features_of(const struct sender_endpoint *endpoint,
                                        const struct publication_link *link)
{
    bool is_group = targets_are_group(&endpoint->targets);
    uint32_t slices = is_group ? WIRE_FEATURE_GROUP_SLICES : WIRE_FEATURE_SLICES;
    bool can_slice = link->log.mtu_length > WIRE_DATA_HEADER_LENGTH;
    /* A timestamp goes into the first frame of a datagram, and a slice need not begin with one. */
    bool offers_slices = can_slice && endpoint->sender->context.config->wire_extensions &&
                         link->mtu >= PACK_SLICE_MTU_MIN &&
                         endpoint->link->timestamp_offset == TIMESTAMP_OFF;
    /* A repair is stamped anew, so its bytes would no longer be those that a parity was made of. */
    bool offers_parity = link->params.sends_parity && galois_is_available() &&
                         endpoint->sender->context.config->wire_extensions &&
                         endpoint->link->timestamp_offset == TIMESTAMP_OFF;
    return (struct send_features){.possible = can_slice && !is_group ? WIRE_FEATURE_SLICES : 0,
                                  .offered = (offers_slices ? slices : 0) |
                                             (offers_parity ? WIRE_FEATURE_PARITY : 0)};
}

struct sender_publication *life_cycle_open(struct sender_endpoint *endpoint,
                                           struct publication_link *link)
{
    struct sender *sender = endpoint->sender;
    struct sender_publication *publication = NEW_ALIGNED(struct sender_publication);
    *publication = (struct sender_publication){
        .sender = sender,
        .endpoint = endpoint,
        .link = link,
        .log = link->log,
        .index = endpoint->publications.count,
        .key = sender_publication_key(endpoint->link->id, link->session_id, link->stream_id),
        .targets = {.endpoint = &endpoint->targets},
        .features = features_of(endpoint, link),
        .group_slices = group_slices_new(sender->now_ns),
        .parity = parity_plan_new(),
        .announce = announce_plan_new(sender->now_ns),
    };
    receivers_init(publication);
    send_repair_init(&publication->repair, link, targets_are_group(&endpoint->targets),
                     sender->context.config);
    pump_start(publication);

    ARRAY_PUSH(&endpoint->publications, publication);
    map_put(&sender->publications, publication->key, publication);
    sealed_port_reserve_stream(endpoint->port, link->session_id, link->stream_id,
                               link->response_peer_tag);
    /* The first SETUP waits for the timer, because the next mail may say that none is needed. */
    announce_set_timer(publication);
    return publication;
}

void life_cycle_resume(struct sender_publication *publication,
                       const struct address *response_address)
{
    publication->receivers.must_tell = true;
    if (response_address->family != ADDRESS_NONE)
        targets_on_setup_request(&publication->targets, response_address);
    announce_plan_on_answer(&publication->announce);
    /* The receivers learn at once of whatever the old process left unsent, or the network lost. */
    announce_plan_hurry_heartbeat(&publication->announce, publication->sender->now_ns);
    announce_set_timer(publication);
}

void life_cycle_resume_peer(struct sender_publication *publication,
                            const struct peer_identity *peer)
{
    int64_t now_ns = publication->sender->now_ns;
    struct flow_receiver known = {
        .id = peer->receiver_id, .source = peer->address, .is_member = peer->tracked};
    flow_restore(&publication->receivers.flow, &known, now_ns);
    if (sender_endpoint_hear(publication->endpoint, &peer->address, peer->receiver_id))
        targets_on_status(&publication->targets, &peer->address, peer->receiver_id, now_ns);
}

static void announce_end(struct sender_publication *publication, unsigned flags, int64_t due_ns)
{
    announce_plan_end(&publication->announce, flags, due_ns);
    if (due_ns <= publication->sender->now_ns)
        announce_due_heartbeat(publication);
    announce_set_timer(publication);
}

void life_cycle_end(struct sender_publication *publication)
{
    if (publication->phase == SEND_PHASE_OPEN)
        publication->phase = SEND_PHASE_ENDED;
    announce_end(publication, publication->link->params.signal_eos ? WIRE_DATA_EOS : 0,
                 publication->sender->now_ns + SEND_END_HOLD_NS);
}

void life_cycle_revoke(struct sender_publication *publication)
{
    publication->phase = SEND_PHASE_REVOKED;
    retransmit_clear(&publication->repair.retransmit);
    announce_end(publication, WIRE_DATA_EOS | WIRE_DATA_REVOKED,
                 publication->announce.data_sent_ns + SEND_END_HOLD_NS);
}

void life_cycle_close(struct sender_publication *publication)
{
    announce_plan_release_end(&publication->announce, publication->sender->now_ns);
    announce_due_heartbeat(publication);
    life_cycle_free(publication);
}

void life_cycle_free(struct sender_publication *publication)
{
    struct sender *sender = publication->sender;
    struct sender_endpoint *endpoint = publication->endpoint;
    pump_stop(publication);
    deadlines_cancel(&sender->publication_timers, &publication->timer);
    if (map_get(&sender->publications, publication->key) == publication) {
        map_remove(&sender->publications, publication->key);
        sealed_port_reserve_stream(endpoint->port, publication->log.session_id,
                                   publication->log.stream_id, 0);
    }
    endpoint->publications.items[endpoint->publications.count - 1]->index = publication->index;
    ARRAY_SWAP_REMOVE(&endpoint->publications, &endpoint->publications.items[publication->index]);

    ARRAY_FREE(&publication->targets.own);
    flow_free(&publication->receivers.flow);
    retransmit_free(&publication->repair.retransmit);
    free(publication);
}
