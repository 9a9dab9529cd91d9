#include "driver/sender/destinations.h"

struct send_destination *destinations_by_id(const struct send_destinations *set, int64_t id)
{
    ARRAY_EACH (struct send_destination, destination, set)
        if (destination->id == id)
            return destination;
    return NULL;
}

struct send_destination *destinations_by_source(const struct send_destinations *set,
                                                const struct address *source, int64_t receiver_id)
{
    struct send_destination *alias = NULL;
    ARRAY_EACH (struct send_destination, destination, set) {
        if (destination->address.port != source->port)
            continue;
        if (address_same_host(&destination->address, source))
            return destination;
        if (destination->has_receiver_id && destination->receiver_id == receiver_id)
            alias = destination;
    }
    return alias;
}

bool destinations_hear(struct send_destinations *set, const struct address *source,
                       int64_t receiver_id, int64_t now_ns)
{
    struct send_destination *destination = destinations_by_source(set, source, receiver_id);
    if (!destination)
        return false;
    destination->receiver_id = receiver_id;
    destination->has_receiver_id = true;
    destination->heard_ns = now_ns;
    return true;
}

void destinations_enrol(struct send_destinations *set, const struct address *source,
                        int64_t receiver_id, int64_t now_ns)
{
    ARRAY_PUSH(set, (struct send_destination){.address = *source,
                                              .receiver_id = receiver_id,
                                              .has_receiver_id = true,
                                              .heard_ns = now_ns});
}

void destinations_expire(struct send_destinations *set, int64_t now_ns)
{
    for (size_t i = set->count; i-- > 0;)
        if (now_ns - set->items[i].heard_ns >= DESTINATION_TIMEOUT_NS)
            ARRAY_SWAP_REMOVE(set, &set->items[i]);
}
