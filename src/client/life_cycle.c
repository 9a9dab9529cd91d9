/* Connects a client, runs its thread, and closes it. */
#include "client/handle.h"
#include "client/image.h"
#include "client/lock.h"
#include "os/clock.h"
#include "os/poller.h"
#include "os/process.h"
#include "os/thread.h"

#include <stdlib.h>

/* The driver does not signal new events, so the client's thread naps between looks: briefly after
 * it has found work, and then ever longer. */
#define NAP_MIN_NS (250 * MICROSECOND_NS)
#define NAP_DOZE_NS MILLISECOND_NS
#define NAP_MAX_NS (16 * MILLISECOND_NS)

#define KEEPALIVE_MAX_INTERVAL_NS (500 * MILLISECOND_NS)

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
    broadcast_listener_init(&client->events, &cnc->broadcast);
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
    client_lock_init(fresh);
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
    /* One command releases all of the client's resources. If a full ring keeps it from going out,
     * the driver releases them when it times the client out. */
    bool was_live = !client->lost;
    handles_end_all(client, "the client is closing");
    if (was_live)
        connection_send(&client->connection,
                        &(struct command){.type = COMMAND_CLIENT_CLOSE, .correlation_id = -1});
    LIST_EACH (struct client_handle, handle, &client->handles, node)
        handle_discard(handle);
    client_unlock(client);
    images_free_all(client);
    free_client(client);
}
