/* matching.h: what a subscription is, and which sources it wants. Adding and removing
 * subscriptions is in subscriptions/.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/sources/sources.h"

struct subscription {
    struct durable durable;
    struct subscription_record record;
    char *uri;
    /* For a spy: the canonical form of the channel that it spies on. */
    struct canonical_form canonical_form;
    struct endpoint *endpoint; /* NULL unless it receives over UDP. */
    struct list *owner;        /* Its client's subscriptions, or its parent's children. */
    struct list_node owner_node;
    struct topic *topic;
    struct list_node topic_node;
    struct list readers;
    /* Its IPC and spy destinations, each of which is a subscription too. */
    struct list children;
};

/* Unlike subscriptions_find, this also finds the IPC and spy destinations of a subscription. */
static inline struct subscription *subscriptions_find_by_record_id(const struct conductor *c,
                                                                   int64_t id)
{
    return index_get(&c->index.subscriptions, id);
}

/* Finds a subscription by the registration id that its client knows. */
struct subscription *subscriptions_find(const struct conductor *c, int64_t registration_id);

/* Whether the subscription wants that session. A response subscription wants none until
 * subscription_pin has given it one. */
bool subscription_takes_session(const struct subscription *subscription, int32_t session_id);

/* Whether the subscription wants that source, which must be of the same topic. */
bool subscription_fits(const struct subscription *subscription, const struct source *source);
