/* endpoints.h: what send and receive endpoints share: their identity, their counters and their end.
 * An endpoint is the sockets of one channel, and lives for as long as a stream uses it.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/core/release.h"
#include "driver/conductor/endpoints/canonical_form.h"

struct endpoint {
    struct durable durable;
    struct endpoint_record record;
    char *uri;
    struct canonical_form canonical_form;
    struct endpoint
        *next_of_same_form;   /* The next endpoint with this form; they differ in their tags. */
    size_t user_count;        /* Publications or subscriptions. */
    struct list destinations; /* Sending: manual destinations. Receiving: transports. */
    struct release release;
    union {
        struct send_endpoint_link send;
        struct receive_endpoint_link receive;
    };
};

static inline struct endpoint *endpoints_find(const struct conductor *c, int64_t id)
{
    return index_get(&c->index.endpoints, id);
}

/* A channel with its addresses, as an add names it. */
struct endpoint_query {
    struct request *request;
    const struct channel *channel;
    struct route route;
    enum endpoint_side side;
};

/* Resolves the route, and finds the endpoint by tag or else by form; `*found` is NULL if there is
 * none. May return REQUEST_WAIT. */
int endpoints_match(struct conductor *c, struct endpoint_query *query, struct endpoint **found,
                    struct error *err);

/* The part of a new endpoint's record that is the same on both sides. */
struct endpoint_record endpoint_record_of(const struct conductor *c,
                                          const struct endpoint_query *query);

/* For an add whose URI disagrees with the endpoint that it meets. */
int endpoint_refuse_option(const struct endpoint *endpoint, const struct endpoint_query *query,
                           const char *key, int64_t wanted, int64_t existing, struct error *err);

/* The status counter, and the counter that tells clients a socket's address. Each returns the id.
 */
int32_t endpoint_create_status(struct conductor *c, const struct endpoint_record *record,
                               const char *uri, const struct address *bound, struct error *err);
int32_t endpoint_create_address(struct conductor *c, const struct endpoint_record *record,
                                int64_t registration_id, const struct address *bound,
                                struct error *err);

/* Leaves the link to the caller. */
struct endpoint *endpoint_attach(struct conductor *c, const struct endpoint_record *record,
                                 const char *uri, const struct channel *channel);

/* Makes the endpoint unknown at once, and frees it when its agent has let go of `link`. */
void endpoint_remove(struct conductor *c, struct endpoint *endpoint, const void *link);

/* Closes what sockets it has itself, and frees its memory. */
void endpoint_free(struct endpoint *endpoint);
