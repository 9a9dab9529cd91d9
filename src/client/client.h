/* client.h: the state that all handles of one client share. docs/architecture.md has the order in
 * which the files of this folder call each other.
 *
 * Threads:   the client's lock (lock.h) guards all of it that is not atomic or constant.
 * Ownership: the client owns its handles, images and mappings. */
#pragma once

#include "client/connection.h"
#include "client/failure.h"
#include "client/id_table.h"
#include "shm/events.h"

#include <pthread.h>

struct skua_client {
    struct skua_client_options options;
    struct connection connection;
    /* The driver is gone for good. `lost_reason` is written before this is set. */
    _Atomic bool lost;
    char lost_reason[256];

    pthread_mutex_t lock;
    int lock_depth;

    struct broadcast_listener events;
    int32_t heartbeat_counter_id;
    int64_t next_keepalive_ns, keepalive_interval_ns;
    int64_t driver_heartbeat_ms; /* The driver's heartbeat when it was last read. */
    int64_t driver_seen_ns;      /* When that heartbeat was last seen to change. */

    struct id_table handles_by_id, logs_by_id;
    struct list handles;    /* All that are not yet freed. */
    struct list unanswered; /* Handles that wait for the driver, oldest first. */
    struct list discarded;  /* Handles to free. */
    struct list images;     /* All that are not yet freed. */
    /* Images that nobody holds any more. Any thread may push one, and the lock's next holder frees
     * them. */
    _Atomic(struct skua_image *) released_images;

    struct os_thread *thread;
    int waker;
    _Atomic bool dozing, stopping;
};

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

/* Finds the value of a counter that an event names, or fails. */
int client_counter_value(const struct skua_client *client, int32_t id, _Atomic int64_t **value);

/* Finds the address to which socket number `index` of a channel is bound. The channel is named by
 * its status counter. Returns 1, or 0 if it has no such socket. */
int client_local_address(const struct skua_client *client, int32_t status_counter_id, int index,
                         char address[SKUA_ADDRESS_CAPACITY]);
