/* subscription.h: a handle with a changing set of images. poll.c holds its data path.
 *
 * Threads:   `images` changes under both the client's lock and `images_lock`, so either suffices to
 *            read it. The poller works from a list of its own, and takes `images_lock`, which is
 *            never held for long, only to catch up after a change. */
#pragma once

#include "client/handle.h"
#include "client/image.h"

struct skua_subscription {
    struct handle handle;
    struct skua_subscription_options options;
    int32_t status_counter_id;
    bool fragments;

    pthread_mutex_t images_lock;
    struct list images;
    _Atomic int image_count;
    _Atomic int64_t missed_image_count;
    _Atomic int bell_place; /* Its slot in the bell plus one; 0 until it first waits. */
    int doorbell;           /* The poller's; open while it has a slot. */

    alignas(CACHE_LINE) _Atomic bool images_changed;
    struct list polled; /* The poller's; the image whose turn it is comes first. */
};

/* For the poller: brings its list up to date. */
void subscription_catch_up(struct skua_subscription *subscription);

void subscription_on_image_available(struct skua_client *client, const struct event *event);
void subscription_on_image_unavailable(struct skua_client *client, const struct event *event);
