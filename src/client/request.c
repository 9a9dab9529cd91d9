#include "client/request.h"

#include "client/lock.h"
#include "os/clock.h"
#include "os/thread.h"

/* An answer usually comes within this time, which is the longest that a driver naps. A thread that
 * waits only yields its CPU until then, and naps afterwards. */
#define YIELD_SPELL_NS (4 * MILLISECOND_NS)
#define WAIT_NAP_NS (200 * MICROSECOND_NS)
enum { YIELD_LIMIT = 20000 };

void handle_close(struct client_handle *handle)
{
    struct skua_client *client = handle->client;
    client_lock(client);
    handle_close_locked(handle);
    client_unlock(client);
}

static int send_request(struct client_handle *handle, struct client_request *request)
{
    struct skua_client *client = handle->client;
    handle->entry.id = cnc_next_correlation_id(&client->connection.cnc);
    handle->stream_id = request->command.stream_id;
    handle->request_type = request->command.type;
    handle->reply_type = request->reply_type;
    handle->deadline_ns = os_monotonic_ns() + client->options.driver_timeout_ms * MILLISECOND_NS;
    list_append(&client->handles, &handle->node);
    list_append(&client->unanswered, &handle->unanswered_node);
    id_table_add(&client->handles_by_id, &handle->entry);
    handle->parent = request->parent;
    if (handle->parent)
        list_append(&handle->parent->children, &handle->child_node);

    if (client->lost)
        return skua_client_status(client);
    if (client_in_callback(client) && !(request->flags & SKUA_NO_WAIT))
        return failure(SKUA_ERROR_USAGE,
                       "a callback cannot wait for the driver to %s; use SKUA_NO_WAIT",
                       command_name((int32_t)handle->request_type));
    request->command.correlation_id = handle->entry.id;
    request->command.channel = field_of(handle->channel);
    return connection_send(&client->connection, &request->command);
}

/* The waiting thread reads the events itself, so that it need not wait for the client's own thread
 * to wake. */
static int await_answer(struct client_handle *handle)
{
    const struct skua_client_options *options = &handle->client->options;
    int64_t nap_from_ns = os_monotonic_ns() + YIELD_SPELL_NS;
    for (int64_t pauses = 0;;) {
        int work = skua_client_work(handle->client);
        int state = handle_status(handle);
        if (state != HANDLE_PENDING)
            return state == HANDLE_READY ? SKUA_OK : state;
        if (options->on_wait && options->on_wait(options->wait_context) > 0)
            continue;
        if (work > 0)
            continue;
        if (pauses++ < YIELD_LIMIT && os_monotonic_ns() < nap_from_ns)
            os_yield();
        else
            os_sleep_ns(WAIT_NAP_NS);
    }
}

int handle_request(struct client_handle *handle, struct client_request *request)
{
    struct skua_client *client = handle->client;
    client_lock(client);
    int rc = send_request(handle, request);
    if (rc < 0)
        handle_discard(handle);
    client_unlock(client);

    if (rc == SKUA_OK && !(request->flags & SKUA_NO_WAIT) && (rc = await_answer(handle)) < 0)
        handle_close(handle);
    client_wake(client);
    return rc;
}
