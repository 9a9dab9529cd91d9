/* client.h: the state that all handles of one client share.
 *
 * Threads:   one recursive lock guards everything but the data path, which takes none. Callbacks
 * run under it, so a depth above one means that a callback is calling back in. Ownership: the
 * client owns its handles, images and mappings. What is closed is freed only when the outermost
 * lock is released, so that a callback may close anything. */
#pragma once

#include "client/connection.h"
#include "client/failure.h"
#include "client/id_table.h"
#include "shm/events.h"

#include <pthread.h>

struct skua_client {
    struct skua_client_options options;
    struct connection connection;
    _Atomic bool lost; /* Set once, after `lost_reason`. */
    char lost_reason[256];

    pthread_mutex_t lock;
    int lock_depth;

    struct broadcast_reader events;
    int32_t heartbeat_counter_id;
    int64_t next_keepalive_ns, keepalive_interval_ns;
    int64_t driver_heartbeat_ms; /* As last seen, */
    int64_t driver_seen_ns;      /* and when it last changed. */

    struct id_table handles_by_id, logs_by_id;
    struct list handles;    /* All that are not yet freed. */
    struct list unanswered; /* Handles that wait for the driver, oldest first. */
    struct list discarded;  /* Handles to free. */
    struct list images;     /* All that are not yet freed. */
    _Atomic(struct skua_image *) released_images; /* A stack that any thread pushes onto. */

    struct os_thread *thread;
    int waker;
    _Atomic bool dozing, stopping;
};

void client_lock(struct skua_client *client);
void client_unlock(struct skua_client *client);

/* Under the lock: whether this call came from a callback. */
static inline bool client_in_callback(const struct skua_client *client)
{
    return client->lock_depth > 1;
}

static inline const struct counters *client_counters(const struct skua_client *client)
{
    return &client->connection.cnc.counters;
}

/* Makes the client's own thread look for events often for a while, since some are expected. */
void client_wake(struct skua_client *client);

/* Under the lock: gives this thread's last failure to the error handler. */
void client_report(struct skua_client *client, int result);

/* Under the lock: one round of events and timers. Returns the amount of work. */
int client_housekeep(struct skua_client *client);

/* Finds the value of a counter that an event names, or fails. */
int client_counter_value(const struct skua_client *client, int32_t id, _Atomic int64_t **value);

/* The address of socket number `index` of the channel with that status counter. Returns 1 or 0. */
int client_local_address(const struct skua_client *client, int32_t status_counter_id, int index,
                         char address[SKUA_ADDRESS_CAPACITY]);
