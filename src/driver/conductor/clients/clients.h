/* clients.h: who is attached, whether they are still alive, and clearing up after them.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/core/state.h"

/* The value in the heartbeat counter of a client that has closed. */
#define HEARTBEAT_CLOSED 0

struct client {
    struct durable durable;
    struct client_record record;
    struct list_node node;
    struct list handles, subscriptions, counters;
    int64_t heartbeat_ms; /* As last seen. */
    int64_t heard_ns;
};

static inline struct client *clients_find(const struct conductor *c, int64_t id)
{
    return index_get(&c->index.clients, id);
}

/* Finds the client, or registers it. NULL on failure. */
struct client *clients_register(struct conductor *c, int64_t id, struct error *err);
struct client *client_attach(struct conductor *c, const struct client_record *record);

int clients_check_stream_limit(const struct conductor *c, struct error *err);

/* False if some client says that it is older than 1.47, and so would die of one. */
bool clients_take_long_events(const struct conductor *c);
void clients_keep_alive(struct conductor *c, int64_t id);

/* The clean-up follows at the next tick. */
void clients_close(struct conductor *c, int64_t id);

/* Forgets and frees a client that owns nothing any more. */
void client_detach(struct conductor *c, struct client *client);
