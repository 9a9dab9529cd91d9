/* clients.h: the clients that are attached to the driver. Each has a heartbeat counter, which it
 * updates to show that it is alive; departures.h acts on those that stop.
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
    /* The value of its heartbeat counter when the conductor last looked. */
    int64_t heartbeat_ms;
    int64_t heard_ns;
};

static inline struct client *clients_find(const struct conductor *c, int64_t id)
{
    return index_get(&c->index.clients, id);
}

/* Finds the client, or registers it if this is its first command. Returns NULL on failure. */
struct client *clients_register(struct conductor *c, int64_t id, struct error *err);
struct client *client_attach(struct conductor *c, const struct client_record *record);

int clients_check_stream_limit(const struct conductor *c, struct error *err);

/* Whether every client can read an event of EVENT_LONG_LENGTH. A stock client older than 1.47 would
 * end itself on meeting one. */
bool clients_take_long_events(const struct conductor *c);
void clients_keep_alive(struct conductor *c, int64_t id);

/* Marks the client as closed. What it owns is removed at the next tick. */
void clients_close(struct conductor *c, int64_t id);

/* Forgets and frees a client that owns nothing any more. */
void client_detach(struct conductor *c, struct client *client);
