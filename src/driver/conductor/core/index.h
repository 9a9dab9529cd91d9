/* index.h: the maps by which the conductor finds its resources, one for each kind.
 *
 * Only the file that owns a kind of resource changes its map. To find a resource, other files call
 * that kind's typed finder, such as clients_find, which returns NULL if there is no such resource.
 *
 * Threads: conductor only. */
#pragma once

#include "base/map.h"

struct indexes {
    /* Each of these finds a resource by the id in its record. */
    struct map clients, user_counters;
    struct map endpoints, transports, destinations;
    struct map subscriptions, images, publications, handles;

    struct map lanes;               /* By the id of the client whose commands wait. */
    struct map relookups;           /* By the id of the resource whose name is being looked up. */
    struct map releases;            /* By the address of the link that an agent is to give back. */
    struct map canonical_forms;     /* Endpoints, by the digest of their canonical form. */
    struct map tagged_endpoints[2]; /* By enum endpoint_side, and then by channel tag. */
    struct map port_numbers[2]; /* By enum endpoint_side: the UDP port numbers that are in use. */
    struct map tagged_publications; /* By entity tag. */
    struct map shared_publications; /* Those that a further publisher can join; see sharing.h. */
    struct map sessions;            /* Publications, by endpoint, stream id and session id. */
    struct map topics;              /* By scope and stream id; see topics.h. */
};

/* Frees the maps, and not the resources in them. */
void indexes_free(struct indexes *index);

static inline void *index_get(const struct map *index, int64_t id)
{
    return map_get(index, map_key(id, 0));
}

static inline void index_put(struct map *index, int64_t id, void *resource)
{
    map_put(index, map_key(id, 0), resource);
}

/* Leaves the entry alone if another resource has taken the id since. */
static inline void index_remove(struct map *index, int64_t id, const void *resource)
{
    if (index_get(index, id) == resource)
        map_remove(index, map_key(id, 0));
}
