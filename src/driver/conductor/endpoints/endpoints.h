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
    /* The next endpoint with the same canonical form. Such endpoints differ in their tags. */
    struct endpoint *next_of_same_form;
    bool is_plain;     /* See endpoint_is_plain. */
    size_t user_count; /* How many publications or subscriptions use it. */
    /* A send endpoint lists its manual destinations here, and a receive endpoint its transports. */
    struct list destinations;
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

/* What a command that adds a stream says about the endpoint that it wants. */
struct endpoint_query {
    struct request *request;
    const struct channel *channel;
    struct route route;
    enum endpoint_side side;
};

/* Resolves the query's addresses, and finds the endpoint that has its tag or else its canonical
 * form. `*found` is NULL if there is none. May return REQUEST_WAIT. */
int endpoints_match(struct conductor *c, struct endpoint_query *query, struct endpoint **found,
                    struct error *err);

/* Whether the operator has exempted the channel from sealing. The URI must give the listed address
 * in numbers, since the network could change what a name stands for. */
bool endpoint_is_plain(const struct config *config, const struct route *route,
                       const struct channel *channel, enum endpoint_side side);

/* Refuses a request whose `ats` asks for the opposite of what its endpoint does. */
int endpoint_check_ats(const struct request *request, bool is_plain, struct error *err);

/* The part of a new endpoint's record that is the same on both sides. */
struct endpoint_record endpoint_record_of(const struct conductor *c,
                                          const struct endpoint_query *query);

/* Records the error for an add whose URI disagrees with the existing endpoint. Returns a negative
 * value. */
int endpoint_refuse_option(const struct endpoint *endpoint, const struct endpoint_query *query,
                           const char *key, int64_t wanted, int64_t existing, struct error *err);

/* These create an endpoint's status counter, and the counter that tells clients the address of a
 * socket. Each returns the counter's id, or a negative value. */
int32_t endpoint_create_status(struct conductor *c, const struct endpoint_record *record,
                               const char *uri, const struct address *bound, struct error *err);
int32_t endpoint_create_address(struct conductor *c, const struct endpoint_record *record,
                                int64_t registration_id, const struct address *bound,
                                struct error *err);

/* Builds an endpoint from its record. The caller fills in its link. */
struct endpoint *endpoint_attach(struct conductor *c, const struct endpoint_record *record,
                                 const char *uri, const struct channel *channel);

/* Takes the endpoint out of the journal and the indexes at once, and frees it when its agent has
 * let go of `link`. */
void endpoint_remove(struct conductor *c, struct endpoint *endpoint, const void *link);

/* Closes a send endpoint's sockets, and frees the memory. A receive endpoint's sockets belong to
 * its transports. */
void endpoint_free(struct endpoint *endpoint);
