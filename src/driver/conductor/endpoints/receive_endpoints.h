/* receive_endpoints.h: the channels that subscriptions receive on, and their sockets (transports).
 * A manual endpoint has a transport for each destination; any other has exactly one.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/endpoints/endpoints.h"

struct transport {
    struct durable durable;
    struct transport_record record;
    char *uri;
    struct canonical_form canonical_form;
    struct endpoint *endpoint;
    struct list_node node;
    struct list paths; /* The paths of the images that have arrived on it. */
    struct transport_link link;
    struct release release;
    int64_t drop_count; /* The kernel's count of drops at the last tick; see overflows.h. */
    bool has_drop_count;
};

static inline struct transport *transports_find(const struct conductor *c, int64_t id)
{
    return index_get(&c->index.transports, id);
}

/* Checks that a subscription may use the endpoint, or may make one if `endpoint` is NULL. */
int receive_endpoint_check(struct conductor *c, const struct endpoint_query *query,
                           const struct endpoint *endpoint, struct error *err);

/* May return REQUEST_WAIT. The endpoint has no user yet. */
int receive_endpoint_create(struct conductor *c, const struct endpoint_query *query,
                            struct endpoint **created, struct error *err);
struct endpoint *receive_endpoint_attach(struct conductor *c, const struct endpoint_record *record,
                                         const char *uri, const struct channel *channel);
void receive_endpoint_remove_if_unused(struct conductor *c, struct endpoint *endpoint);

/* Adds a destination to a manual endpoint. May return REQUEST_WAIT. */
int transport_create(struct conductor *c, struct endpoint *endpoint,
                     const struct endpoint_query *query, struct error *err);

/* Opens the socket that a record describes, on the record's port number if it has one. Returns the
 * socket, or a negative value. */
int transport_bind(struct conductor *c, const struct endpoint_record *endpoint,
                   struct transport_record *record, struct address *bound, struct error *err);
void transport_attach(struct conductor *c, const struct transport_record *record, const char *uri,
                      const struct channel *channel, int socket);
void transport_remove(struct conductor *c, struct transport *transport);

/* Closes its socket and frees its memory. */
void transport_free(struct transport *transport);
