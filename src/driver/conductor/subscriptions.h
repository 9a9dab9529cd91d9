/* subscriptions.h: subscriptions over IPC and UDP, and spies.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/readers.h"
#include "driver/conductor/routes.h"

struct subscription {
    struct durable durable;
    struct subscription_record record;
    char *uri;
    struct form form;          /* Spy. */
    struct endpoint *endpoint; /* Network. */
    struct list *owner;        /* Its client's subscriptions, or its parent's children. */
    struct list_node owner_node;
    struct topic *topic;
    struct list_node topic_node;
    struct list readers;
    struct list children; /* IPC and spy destinations. */
};

/* By the registration id that its client knows. */
struct subscription *subscriptions_find(const struct conductor *c, int64_t registration_id);

int subscriptions_add(struct conductor *c, struct request *request, struct error *err);
int subscriptions_add_local_destination(struct conductor *c, const struct subscription *parent,
                                        struct request *request, const struct channel *channel,
                                        struct error *err);
int subscriptions_remove(struct conductor *c, const struct command *command, struct error *err);

struct subscription *subscription_attach(struct conductor *c,
                                         const struct subscription_record *record, const char *uri);

/* Its client is not told of the images that go with it. */
void subscription_remove(struct conductor *c, struct subscription *subscription);

/* A response subscription takes no session until it is pinned to one. */
bool subscription_takes_session(const struct subscription *subscription, int32_t session_id);

/* For a source of the subscription's topic. */
bool subscription_fits(const struct subscription *subscription, const struct source *source);

/* Points a response subscription at the session that answers it. */
void subscription_pin(struct conductor *c, struct subscription *subscription, int32_t session_id);
