/* subscription.h: a handle with a changing set of images. poll.c holds its data path.
 *
 * Threads:   `images` changes under both the client's lock and `images_lock`, so either suffices to
 *            read it. The poller works from a list of its own, and takes `images_lock`, which is
 *            never held for long, only to catch up after a change. */
#pragma once

#include "client/handle.h"
#include "client/image.h"
#include "client/wake.h"

struct skua_subscription {
    struct client_handle handle;
    struct skua_subscription_options options;
    int32_t status_counter_id;
    bool fragments;

    pthread_mutex_t images_lock;
    struct list images;
    _Atomic int image_count;
    _Atomic int64_t missed_image_count;
    _Atomic int bell_place; /* Its slot in the bell plus one; 0 until it first waits. */
    /* The socket on which the poller sleeps. It is open while the subscription has a slot. */
    int doorbell;
    struct wake wake;

    alignas(CACHE_LINE) _Atomic bool images_changed;
    struct list polled; /* The poller's; the image whose turn it is comes first. */
};

extern const struct handle_kind subscription_kind;

static inline struct bell *subscription_bell(const struct skua_subscription *subscription)
{
    return &subscription->handle.client->connection.bell;
}

/* Its slot in the bell, which it holds from its first wait until it is freed; else negative. */
static inline int subscription_bell_slot(const struct skua_subscription *subscription)
{
    return atomic_load(&subscription->bell_place) - 1;
}

/* For the poller: brings its list up to date. */
void subscription_catch_up(struct skua_subscription *subscription);

void subscription_on_image_available(struct skua_client *client, const struct event *event);
void subscription_on_image_unavailable(struct skua_client *client, const struct event *event);
