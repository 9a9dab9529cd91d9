/* destinations.h: a set of places that datagrams go to, and when each was last heard from.
 *
 * Threads:   sender only.
 * Ownership: embedded in the targets of an endpoint or a publication; owns its array. Zeroed memory
 * is an empty set. */
#pragma once

#include "base/address.h"
#include "base/array.h"
#include "base/bits.h"

/* After this much silence, a destination that enrolled itself is dropped, and one that has a name
 * is looked up again. */
#define DESTINATION_TIMEOUT_NS (5 * SECOND_NS)

struct send_destination {
    struct address address; /* ADDRESS_NONE while its name does not resolve. */
    int64_t id;             /* The registration id of a manual destination; 0 for any other. */
    int64_t receiver_id;
    bool has_receiver_id;
    bool is_named;
    int64_t heard_ns;
    int64_t look_up_ns; /* A name is not looked up again before this. */
};

struct send_destinations {
    struct send_destination *items;
    size_t count, capacity;
};

struct send_destination *destinations_by_id(const struct send_destinations *set, int64_t id);

/* The one that a control frame came from, or NULL. A host with several addresses may answer from
 * any of them, so a known receiver id on the same port matches too. */
struct send_destination *destinations_by_source(const struct send_destinations *set,
                                                const struct address *source, int64_t receiver_id);

/* Notes a sign of life. Returns false if the source is not in the set. */
bool destinations_hear(struct send_destinations *set, const struct address *source,
                       int64_t receiver_id, int64_t now_ns);

void destinations_enrol(struct send_destinations *set, const struct address *source,
                        int64_t receiver_id, int64_t now_ns);

/* Drops those that have been silent for too long. */
void destinations_expire(struct send_destinations *set, int64_t now_ns);
