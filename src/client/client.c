#include "client/client.h"

#include "client/handle.h"
#include "client/image.h"
#include "os/clock.h"
#include "os/poller.h"
#include "os/process.h"
#include "os/thread.h"

#include <stdlib.h>

/* Nothing signals an event, so the client's thread naps: briefly after work, then ever longer. */
#define NAP_MIN_NS (250 * MICROSECOND_NS)
#define NAP_DOZE_NS MILLISECOND_NS
#define NAP_MAX_NS (16 * MILLISECOND_NS)

#define KEEPALIVE_MAX_INTERVAL_NS (500 * MILLISECOND_NS)

void client_lock(struct skua_client *client)
{
    pthread_mutex_lock(&client->lock);
    client->lock_depth++;
}

void client_unlock(struct skua_client *client)
{
    if (--client->lock_depth == 0) {
        handles_free_discarded(client);
        images_free_released(client);
    }
    pthread_mutex_unlock(&client->lock);
}

void client_report(struct skua_client *client, int result)
{
    if (client->options.on_error)
        client->options.on_error(client->options.error_context, result, skua_last_error());
}

void client_wake(struct skua_client *client)
{
    if (atomic_exchange(&client->dozing, false))
        os_waker_ring(client->waker);
}

int skua_client_status(const struct skua_client *client)
{
    return client->lost ? failure(SKUA_ERROR_CLOSED, "%s", client->lost_reason) : SKUA_OK;
}

int skua_client_work(struct skua_client *client)
{
    client_lock(client);
    int work = client_in_callback(client) ? 0 : client_housekeep(client);
    client_unlock(client);
    return client->lost ? skua_client_status(client) : work;
}

int64_t skua_client_id(const struct skua_client *client)
{
    return client->connection.client_id;
}

static void run_thread(void *argument)
{
    struct skua_client *client = argument;
    int64_t nap_ns = NAP_MIN_NS;
    for (int work; !client->stopping && (work = skua_client_work(client)) >= 0;) {
        nap_ns = work > 0 ? NAP_MIN_NS : min_i64(nap_ns * 2, NAP_MAX_NS);
        client->dozing = nap_ns > NAP_DOZE_NS;
        if (os_wait(&client->waker, 1, nap_ns)) {
            os_waker_drain(client->waker);
            nap_ns = NAP_MIN_NS / 2;
        }
    }
}

static int start_thread(struct skua_client *client)
{
    struct error err;
    struct os_thread_params params = {.name = "skua-client", .run = run_thread, .argument = client};
    client->waker = os_waker_open(&err);
    if (client->waker < 0 || os_thread_start(&params, &client->thread, &err) < 0)
        return failure(SKUA_ERROR_SYSTEM, "%s", err.text);
    return SKUA_OK;
}

static void init_lock(pthread_mutex_t *lock)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(lock, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

static void free_client(struct skua_client *client)
{
    connection_close(&client->connection);
    os_close(client->waker);
    pthread_mutex_destroy(&client->lock);
    free(client);
}

static int open_client(struct skua_client *client)
{
    int rc = client_options_resolve(&client->options);
    if (rc < 0 || (rc = connection_open(&client->connection, &client->options)) < 0)
        return rc;
    const struct cnc *cnc = &client->connection.cnc;
    broadcast_reader_init(&client->events, &cnc->broadcast);
    client->heartbeat_counter_id = COUNTER_NONE;
    client->keepalive_interval_ns =
        clamp_i64(cnc->header->client_liveness_timeout_ns / 8, 0, KEEPALIVE_MAX_INTERVAL_NS);
    client->driver_heartbeat_ms = cnc_heartbeat_ms(cnc);
    client->driver_seen_ns = os_monotonic_ns();
    return client->options.own_thread ? start_thread(client) : SKUA_OK;
}

int skua_connect_with(const struct skua_client_options *options, struct skua_client **client)
{
    *client = NULL;
    struct skua_client *fresh = calloc(1, sizeof *fresh);
    if (!fresh)
        return failure_of_memory();
    if (options)
        fresh->options = *options;
    else
        client_options_init(&fresh->options);
    fresh->waker = -1;
    init_lock(&fresh->lock);
    int rc = open_client(fresh);
    if (rc < 0)
        free_client(fresh);
    else
        *client = fresh;
    return rc;
}

int skua_connect(const char *directory, struct skua_client **client)
{
    *client = NULL;
    struct skua_client_options options;
    client_options_init(&options);
    int rc = skua_client_options_set_directory(&options, directory);
    return rc < 0 ? rc : skua_connect_with(&options, client);
}

void skua_client_close(struct skua_client *client)
{
    if (!client)
        return;
    if (client->thread) {
        client->stopping = true;
        os_waker_ring(client->waker);
        os_thread_join(client->thread);
    }

    client_lock(client);
    /* One command releases everything. If it is lost to a full ring, the time-out does the same. */
    bool was_live = !client->lost;
    handles_end_all(client, "the client is closing");
    if (was_live)
        connection_send(&client->connection,
                        &(struct command){.type = COMMAND_CLIENT_CLOSE, .correlation_id = -1});
    LIST_EACH (struct handle, handle, &client->handles, node)
        handle_discard(handle);
    client_unlock(client);
    images_free_all(client);
    free_client(client);
}
