/* send_endpoints.h: the sockets that publications send from, and their manual destinations.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/endpoints/endpoints.h"

struct send_sockets {
    int data, control; /* These are the same socket, except on a multicast channel. */
};

struct destination {
    struct durable durable;
    struct destination_record record;
    char *uri;
    struct endpoint *endpoint;
    int64_t attached_ns;
    struct list_node node;
};

static inline struct destination *destinations_find(const struct conductor *c, int64_t id)
{
    return index_get(&c->index.destinations, id);
}

/* Checks that a publication with that MTU may use the endpoint, or may make one if `endpoint` is
 * NULL. */
int send_endpoint_check(struct conductor *c, const struct endpoint_query *query,
                        const struct endpoint *endpoint, int32_t mtu_length, struct error *err);

/* May return REQUEST_WAIT. The endpoint has no user yet. */
int send_endpoint_create(struct conductor *c, const struct endpoint_query *query,
                         struct endpoint **created, struct error *err);

/* Opens the sockets that a record describes, on the record's port number if it has one. */
int send_endpoint_open(struct conductor *c, struct endpoint_record *record,
                       struct send_sockets *sockets, struct address *bound, struct error *err);
struct endpoint *send_endpoint_attach(struct conductor *c, const struct endpoint_record *record,
                                      const char *uri, const struct channel *channel,
                                      struct send_sockets sockets);
void send_endpoint_remove_if_unused(struct conductor *c, struct endpoint *endpoint);

/* Whether the endpoint can have several receivers: it is multicast or multi-destination. */
bool send_endpoint_is_group(const struct endpoint_record *record);

void destination_attach(struct conductor *c, const struct destination_record *record,
                        const char *uri, const struct channel *channel);
void destination_remove(struct conductor *c, struct destination *destination);
