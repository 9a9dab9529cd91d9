/* gossip_cache.h: what one driver has heard by gossip: the names of other drivers with their
 * addresses, and the neighbours to which it talks in turn. Whatever is not heard again expires.
 *
 * Threads:   conductor only. It does no I/O, and time is an argument.
 * Ownership: owns its two lists.
 * Restart:   soft state, which is learned again within one round of announcements. */
#pragma once

#include "base/address.h"
#include "base/array.h"
#include "wire/resolution.h"

/* Anyone who can reach the socket can add entries, so both lists are bounded. */
enum { GOSSIP_MAX_NAMES = 1024, GOSSIP_MAX_NEIGHBORS = 1024 };

struct cached_name {
    char *name;
    struct address address; /* With the port of that driver's gossip socket. */
    int64_t heard_ns;
};

struct neighbor {
    struct address address;
    int64_t heard_ns;
};

struct gossip_cache {
    const char *own_name;
    struct address local; /* Where this driver's gossip socket is bound. */
    int64_t timeout_ns;
    struct trace *trace;
    ARRAY(struct cached_name) names;
    ARRAY(struct neighbor) neighbors;
};

/* Takes in one entry of a frame that came from `source`. */
void gossip_cache_learn(struct gossip_cache *cache, const struct wire_res_entry *entry,
                        const struct address *source, int64_t now_ns);
void gossip_cache_expire(struct gossip_cache *cache, int64_t now_ns);

/* Finds a name that has been heard, or this driver's own. The address has port 0. */
bool gossip_cache_find(const struct gossip_cache *cache, const char *name, struct address *address);
bool gossip_cache_has_neighbor(const struct gossip_cache *cache, const struct address *address);

void gossip_cache_free(struct gossip_cache *cache);
