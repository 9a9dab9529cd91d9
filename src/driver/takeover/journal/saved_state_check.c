/* saved_state_check.c: whether each saved record is one that a conductor could have written. */
#include "driver/takeover/journal/saved_state.h"

#include "config/uri.h"
#include "protocol/congestion_strategy.h"
#include "protocol/flow_strategy.h"
#include "shm/counters.h"
#include "shm/events.h"

#include <inttypes.h>

static bool is_address(const struct address *address)
{
    return address->family <= ADDRESS_IPV6;
}

static bool is_route(const struct route *route)
{
    return is_address(&route->endpoint) && is_address(&route->control) &&
           is_address(&route->interface);
}

static bool is_timestamp_offset(int32_t offset)
{
    return offset == TIMESTAMP_OFF || (offset >= FRAME_HEADER_LENGTH - 8 &&
                                       offset <= FRAME_HEADER_LENGTH + LOG_MTU_MAX_LENGTH);
}

static const struct registry *strategies_of(const struct saved_state *state)
{
    return state->strategies ? state->strategies : &built_in_registry;
}

static const struct skua_flow_control *flow_strategy_of(const struct saved_state *state,
                                                        const struct flow_params *flow)
{
    return flow_strategy_numbered(strategies_of(state), flow->strategy_number);
}

static bool is_flow(const struct saved_state *state, const struct flow_params *flow)
{
    return flow_strategy_of(state, flow) && flow->group_min_size >= 0 &&
           flow->retransmit_windows > 0 && flow->receiver_timeout_ns >= 0;
}

static bool has_counters(const int32_t *ids, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (ids[i] == COUNTER_NONE)
            return false;
    }
    return true;
}

static const struct endpoint_record *endpoint_on(const struct saved_state *state, int64_t id,
                                                 enum endpoint_side side)
{
    const struct saved_record *found = saved_state_find(state, RECORD_ENDPOINT, id);
    return found && found->endpoint.side == side ? &found->endpoint : NULL;
}

static bool is_endpoint(const struct saved_state *state, const struct endpoint_record *endpoint)
{
    bool has_destinations = endpoint->mode == MODE_MANUAL || endpoint->mode == MODE_DYNAMIC;
    bool is_multicast = endpoint->route.endpoint.family != ADDRESS_NONE &&
                        address_is_multicast(&endpoint->route.endpoint);
    if (endpoint->id < 0 || endpoint->side > SIDE_RECEIVE || endpoint->mode > MODE_RESPONSE ||
        !is_route(&endpoint->route) || !is_timestamp_offset(endpoint->channel_timestamp_offset) ||
        !is_timestamp_offset(endpoint->media_timestamp_offset))
        return false;
    if (endpoint->side == SIDE_RECEIVE)
        return has_counters(endpoint->counter_ids, 1) && endpoint->window > 0 &&
               congestion_strategy_numbered(strategies_of(state), endpoint->congestion);
    return is_flow(state, &endpoint->flow) &&
           has_counters(endpoint->counter_ids, has_destinations && !is_multicast
                                                   ? ENDPOINT_COUNTERS
                                                   : ENDPOINT_DESTINATIONS);
}

static bool is_subscription(const struct saved_state *state, const struct saved_record *saved)
{
    const struct subscription_record *record = &saved->subscription;
    const struct saved_record *parent =
        saved_state_find(state, RECORD_SUBSCRIPTION, record->registration_id);
    if (record->kind > SUBSCRIPTION_NETWORK || !is_route(&record->route) ||
        !saved_state_find(state, RECORD_CLIENT, record->client_id))
        return false;
    if (record->kind == SUBSCRIPTION_NETWORK)
        return parent == saved && endpoint_on(state, record->endpoint_id, SIDE_RECEIVE);
    return parent == saved || (parent && parent->serial < saved->serial &&
                               parent->subscription.kind == SUBSCRIPTION_NETWORK);
}

static bool is_source(const struct source_record *record)
{
    const struct log_geometry *geometry = &record->geometry;
    return record->id >= 0 && record->state <= SOURCE_LINGERING &&
           is_power_of_two(geometry->term_length) && geometry->term_length >= LOG_TERM_MIN_LENGTH &&
           is_power_of_two(geometry->page_size) && geometry->page_size >= LOG_METADATA_LENGTH &&
           geometry->mtu_length >= FRAME_HEADER_LENGTH &&
           geometry->mtu_length <= LOG_MTU_MAX_LENGTH &&
           geometry->mtu_length % FRAME_ALIGNMENT == 0 && record->window > 0 &&
           record->window <= geometry->term_length / 2;
}

static bool is_image(const struct saved_state *state, const struct image_record *image)
{
    const struct skua_congestion_control *congestion =
        congestion_strategy_numbered(strategies_of(state), image->params.congestion);
    return is_source(&image->source) &&
           endpoint_on(state, image->source.endpoint_id, SIDE_RECEIVE) &&
           is_address(&image->origin) && image->params.window == image->source.window &&
           congestion &&
           has_counters(image->counter_ids, congestion_strategy_has_counters(congestion)
                                                ? IMAGE_COUNTERS
                                                : IMAGE_CONGESTION_RTT) &&
           !saved_state_find(state, RECORD_PUBLICATION, image->source.id);
}

static bool is_publication(const struct saved_state *state,
                           const struct publication_record *publication)
{
    const struct send_params *send = &publication->send;
    if (!is_source(&publication->source) || publication->start_position < 0)
        return false;
    if (publication->source.endpoint_id == NO_ENDPOINT)
        return has_counters(publication->counter_ids, PUBLICATION_SENDER_POSITION) &&
               !send->spies_simulate_connection;
    return endpoint_on(state, publication->source.endpoint_id, SIDE_SEND) &&
           is_flow(state, &send->flow) && send->max_resend >= 1 && send->max_resend <= 256 &&
           is_address(&publication->response_address) &&
           has_counters(publication->counter_ids,
                        flow_strategy_has_members(flow_strategy_of(state, &send->flow))
                            ? PUBLICATION_COUNTERS
                            : PUBLICATION_TRACKED);
}

static bool is_path(const struct saved_state *state, const struct path_record *path)
{
    const struct saved_record *image = saved_state_find(state, RECORD_IMAGE, path->image_id);
    const struct saved_record *transport =
        saved_state_find(state, RECORD_TRANSPORT, path->transport_id);
    return image && transport && image->source.endpoint_id == transport->transport.endpoint_id &&
           is_address(&path->address);
}

static bool is_peer(const struct saved_state *state, const struct peer_record *peer)
{
    const struct saved_record *publication =
        saved_state_find(state, RECORD_PUBLICATION, peer->publication_id);
    return publication && publication->source.endpoint_id != NO_ENDPOINT &&
           publication->publication.was_connected && is_address(&peer->peer.address);
}

static bool is_reader(const struct saved_state *state, const struct reader_record *reader)
{
    const struct saved_record *source = saved_state_find_source(state, reader->source_id);
    const struct saved_record *saved =
        saved_state_find(state, RECORD_SUBSCRIPTION, reader->subscription_id);
    if (!source || !saved || reader->state > READER_RESTING ||
        saved->subscription.stream_id != source->source.geometry.stream_id)
        return false;
    if (source->kind == RECORD_IMAGE)
        return saved->subscription.kind == SUBSCRIPTION_NETWORK &&
               saved->subscription.endpoint_id == source->source.endpoint_id;
    return saved->subscription.kind ==
           (source->source.endpoint_id == NO_ENDPOINT ? SUBSCRIPTION_IPC : SUBSCRIPTION_SPY);
}

static bool is_destination(const struct saved_state *state,
                           const struct destination_record *destination)
{
    const struct endpoint_record *endpoint =
        endpoint_on(state, destination->endpoint_id, SIDE_SEND);
    return endpoint && endpoint->mode == MODE_MANUAL && is_address(&destination->address);
}

static bool has_sound_fields(const struct saved_state *state, const struct saved_record *record)
{
    switch (record->kind) {
    case RECORD_COUNTER:
        return record->counter.is_static ||
               saved_state_find(state, RECORD_CLIENT, record->counter.client_id);
    case RECORD_ENDPOINT:
        return is_endpoint(state, &record->endpoint);
    case RECORD_TRANSPORT:
        return endpoint_on(state, record->transport.endpoint_id, SIDE_RECEIVE) &&
               is_route(&record->transport.route);
    case RECORD_DESTINATION:
        return is_destination(state, &record->destination);
    case RECORD_SUBSCRIPTION:
        return is_subscription(state, record);
    case RECORD_IMAGE:
        return is_image(state, &record->image);
    case RECORD_PATH:
        return is_path(state, &record->path);
    case RECORD_NO_REJOIN:
        return endpoint_on(state, record->no_rejoin.endpoint_id, SIDE_RECEIVE);
    case RECORD_PUBLICATION:
        return is_publication(state, &record->publication);
    case RECORD_PEER:
        return is_peer(state, &record->peer);
    case RECORD_HANDLE:
        return saved_state_find(state, RECORD_CLIENT, record->handle.client_id) &&
               saved_state_find(state, RECORD_PUBLICATION, record->handle.publication_id);
    case RECORD_READER:
        return is_reader(state, &record->reader);
    default:
        return true;
    }
}

static bool is_sound(const struct saved_state *state, const struct saved_record *record)
{
    const struct saved_record *namesake = saved_state_find(state, record->kind, record->id);
    struct saved_counters counters = saved_record_counters(record);
    return (!namesake || namesake == record) &&
           (counters.count == 0 || has_counters(counters.ids, 1)) &&
           (record->kind == RECORD_REQUEST ? record->text_length <= INT32_MAX
                                           : record->text_length <= 2 * URI_CAPACITY) &&
           has_sound_fields(state, record);
}

static bool are_events(const struct saved_record *effects)
{
    struct staged_event event;
    for (size_t at = 0; at < effects->text_length; at += (size_t)event.length) {
        if (effects->text_length - at < sizeof event)
            return false;
        memcpy(&event, effects->text + at, sizeof event);
        at += sizeof event;
        if (event.length < 0 || event.length > EVENT_LONG_LENGTH ||
            (size_t)event.length > effects->text_length - at || event.type < EVENT_ERROR ||
            event.type > EVENT_NEXT_SESSION_ID)
            return false;
    }
    return true;
}

int saved_state_check(const struct saved_state *state, struct error *err)
{
    ARRAY_EACH (struct saved_record *const, record, &state->records) {
        if (!is_sound(state, *record))
            return error_set(err, 0, "record %" PRId64 " (of kind %d) is inconsistent",
                             (*record)->serial, (*record)->kind);
    }
    return are_events(state->effects) ? 0 : error_set(err, 0, "its last events are malformed");
}
