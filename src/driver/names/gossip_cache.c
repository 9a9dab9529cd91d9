#include "driver/names/gossip_cache.h"

#include "base/bits.h"
#include "trace/trace.h"

static struct neighbor *find_neighbor(const struct gossip_cache *cache,
                                      const struct address *address)
{
    ARRAY_EACH (struct neighbor, neighbor, &cache->neighbors)
        if (address_equal(&neighbor->address, address))
            return neighbor;
    return NULL;
}

static struct cached_name *find_name(const struct gossip_cache *cache, const char *name, int family)
{
    ARRAY_EACH (struct cached_name, cached, &cache->names)
        if (cached->address.family == family && strcmp(cached->name, name) == 0)
            return cached;
    return NULL;
}

bool gossip_cache_find(const struct gossip_cache *cache, const char *name, struct address *address)
{
    const struct cached_name *cached = find_name(cache, name, ADDRESS_IPV4);
    if (!cached)
        cached = find_name(cache, name, ADDRESS_IPV6);
    if (!cached && strcmp(name, cache->own_name) != 0)
        return false;
    *address = cached ? cached->address : cache->local;
    address->port = 0;
    return true;
}

static void learn_name(struct gossip_cache *cache, const char *name, const struct neighbor *owner)
{
    struct cached_name *cached = find_name(cache, name, owner->address.family);
    if (!cached && cache->names.count < GOSSIP_MAX_NAMES) {
        struct cached_name fresh = {memory_text(name, strlen(name)), owner->address,
                                    owner->heard_ns};
        ARRAY_PUSH(&cache->names, fresh);
    } else if (cached && cached->heard_ns <= owner->heard_ns) {
        /* An older report is ignored, since it could bring back an address that the driver has
         * left. */
        cached->address = owner->address;
        cached->heard_ns = owner->heard_ns;
    }
}

/* A neighbour needs a unicast address of this socket's family, with a port number. Sending to any
 * other address would fail at each announcement, or reach more than one driver. */
static bool can_be_neighbor(const struct gossip_cache *cache, const struct address *address)
{
    return address->family == cache->local.family && address->port != 0 &&
           !address_is_wildcard(address) && !address_is_multicast(address);
}

void gossip_cache_learn(struct gossip_cache *cache, const struct wire_res_entry *entry,
                        const struct address *source, int64_t now_ns)
{
    char name[WIRE_RES_NAME_MAX + 1] = {0};
    memcpy(name, entry->name, min_size(entry->name_length, WIRE_RES_NAME_MAX));
    int64_t age_ns = max_i32(entry->age_ms, 0) * MILLISECOND_NS;
    struct neighbor heard = {
        .address = {.family = entry->is_ipv6 ? ADDRESS_IPV6 : ADDRESS_IPV4, .port = entry->port},
        .heard_ns = now_ns - age_ns,
    };
    memcpy(heard.address.bytes, entry->address, sizeof heard.address.bytes);
    if (entry->is_self && address_is_wildcard(&heard.address))
        heard.address = *source;
    bool is_own = entry->port == cache->local.port && strcmp(name, cache->own_name) == 0;
    if (is_own || age_ns >= cache->timeout_ns)
        return;

    learn_name(cache, name, &heard);
    if (!can_be_neighbor(cache, &heard.address))
        return;
    struct neighbor *neighbor = find_neighbor(cache, &heard.address);
    if (!neighbor && cache->neighbors.count < GOSSIP_MAX_NEIGHBORS) {
        ARRAY_PUSH(&cache->neighbors, heard);
        TRACE(cache->trace, TRACE_NAME_RESOLUTION_NEIGHBOR_ADDED, "%s",
              address_text(&heard.address).text);
    } else if (neighbor && entry->is_self) {
        neighbor->heard_ns = heard.heard_ns;
    }
}

void gossip_cache_expire(struct gossip_cache *cache, int64_t now_ns)
{
    int64_t timeout_ns = cache->timeout_ns;
    for (size_t i = cache->names.count; i-- > 0;) {
        struct cached_name *cached = &cache->names.items[i];
        if (now_ns - cached->heard_ns >= timeout_ns) {
            free(cached->name);
            ARRAY_SWAP_REMOVE(&cache->names, cached);
        }
    }
    for (size_t i = cache->neighbors.count; i-- > 0;) {
        struct neighbor *neighbor = &cache->neighbors.items[i];
        if (now_ns - neighbor->heard_ns >= timeout_ns) {
            TRACE(cache->trace, TRACE_NAME_RESOLUTION_NEIGHBOR_REMOVED, "%s",
                  address_text(&neighbor->address).text);
            ARRAY_SWAP_REMOVE(&cache->neighbors, neighbor);
        }
    }
}

bool gossip_cache_has_neighbor(const struct gossip_cache *cache, const struct address *address)
{
    return find_neighbor(cache, address) != NULL;
}

void gossip_cache_free(struct gossip_cache *cache)
{
    ARRAY_EACH (struct cached_name, cached, &cache->names)
        free(cached->name);
    ARRAY_FREE(&cache->names);
    ARRAY_FREE(&cache->neighbors);
}
