#include "driver/sender/targets.h"

void targets_init(struct endpoint_targets *targets, const struct send_endpoint_link *link,
                  int64_t limit, int64_t now_ns)
{
    *targets = (struct endpoint_targets){.mode = link->mode, .limit = limit};
    if (link->mode == SEND_UNICAST || link->mode == SEND_MULTICAST)
        ARRAY_PUSH(&targets->destinations,
                   (struct send_destination){
                       .address = link->destination,
                       .is_named = link->named && link->mode == SEND_UNICAST,
                       .heard_ns = now_ns,
                   });
}

const struct address *targets_unicast_address(const struct endpoint_targets *targets)
{
    return targets->mode == SEND_UNICAST ? &targets->destinations.items[0].address : NULL;
}

int64_t targets_manual_id(const struct endpoint_targets *targets, const struct address *source,
                          int64_t receiver_id)
{
    if (targets->mode != SEND_MANUAL)
        return -1;
    const struct send_destination *destination =
        destinations_by_source(&targets->destinations, source, receiver_id);
    return destination ? destination->id : -1;
}

static enum targets_verdict hear_or_enrol(struct send_destinations *set, int64_t limit,
                                          const struct address *source, int64_t receiver_id,
                                          int64_t now_ns)
{
    if (destinations_hear(set, source, receiver_id, now_ns))
        return TARGETS_UNCHANGED;
    if ((int64_t)set->count >= limit)
        return TARGETS_FULL;
    destinations_enrol(set, source, receiver_id, now_ns);
    return TARGETS_ENROLLED;
}

enum targets_verdict targets_hear(struct endpoint_targets *targets, const struct address *source,
                                  int64_t receiver_id, int64_t now_ns)
{
    if (targets->mode == SEND_DYNAMIC)
        return hear_or_enrol(&targets->destinations, targets->limit, source, receiver_id, now_ns);
    if (targets->mode == SEND_MANUAL)
        destinations_hear(&targets->destinations, source, receiver_id, now_ns);
    else if (targets->mode == SEND_UNICAST)
        targets->destinations.items[0].heard_ns = now_ns;
    return TARGETS_UNCHANGED;
}

void targets_expire(struct endpoint_targets *targets, int64_t now_ns)
{
    if (targets->mode == SEND_DYNAMIC)
        destinations_expire(&targets->destinations, now_ns);
}

/* A manual endpoint may have many silent destinations, so each is looked up less often. */
int64_t targets_look_up_interval_ns(const struct endpoint_targets *targets, int64_t setting_ns)
{
    return targets->mode == SEND_MANUAL ? max_i64(setting_ns, DESTINATION_TIMEOUT_NS) : setting_ns;
}

bool targets_on_setup_request(struct publication_targets *targets, const struct address *source)
{
    struct send_destinations *own = &targets->own;
    if (!targets_follow_asker(targets) ||
        (own->count > 0 && address_equal(&own->items[0].address, source)))
        return false;
    own->count = 0;
    ARRAY_PUSH(own, (struct send_destination){.address = *source});
    return true;
}

bool targets_on_status(struct publication_targets *targets, const struct address *source,
                       int64_t receiver_id, int64_t now_ns)
{
    return targets->endpoint->mode == SEND_DYNAMIC &&
           hear_or_enrol(&targets->own, targets->endpoint->limit, source, receiver_id, now_ns) ==
               TARGETS_ENROLLED;
}

/* The sender ignores status messages from more than half a term behind, but repairs a little
 * further back than that. A receiver that has fallen between the two bounds can name the
 * publication only by its NAKs, which carry no receiver id. */
bool targets_on_nak(struct publication_targets *targets, const struct address *source,
                    int64_t now_ns)
{
    bool is_new = false;
    if (targets->endpoint->mode != SEND_DYNAMIC)
        return false;
    ARRAY_EACH (struct send_destination, destination, &targets->endpoint->destinations)
        if (address_equal(&destination->address, source))
            is_new |= targets_on_status(targets, source, destination->receiver_id, now_ns);
    return is_new;
}

void targets_expire_own(struct publication_targets *targets, int64_t now_ns)
{
    if (targets->endpoint->mode == SEND_DYNAMIC)
        destinations_expire(&targets->own, now_ns);
}
