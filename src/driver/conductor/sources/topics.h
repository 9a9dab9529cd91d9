/* topics.h: groups the sources and the subscriptions that can meet. A topic is one stream id
 * within a scope, and a scope is all of IPC, or all network publications with their spies, or one
 * receive endpoint.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/core/state.h"

struct topic {
    struct map_key key;
    struct list sources, subscriptions;
    struct list no_rejoin; /* See no_rejoin.h. */
};

/* Scopes of topics. A receive endpoint's is its id. */
#define SCOPE_IPC (-1)
#define SCOPE_SPY (-2)

struct topic *topic_find(const struct conductor *c, int64_t scope, int32_t stream_id);

/* Finds the topic, or makes an empty one. */
struct topic *topic_open(struct conductor *c, int64_t scope, int32_t stream_id);

void topic_close_if_empty(struct conductor *c, struct topic *topic);
