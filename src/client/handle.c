#include "client/handle.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* An error event with this code carries a counter's id where others carry a request's, so it is
 * never the answer to a request. */
enum { ERROR_CODE_CHANNEL_ENDPOINT = 4 };

int handle_new(struct skua_client *client, const struct handle_kind *kind, const char *channel,
               unsigned flags, unsigned allowed_flags, struct client_handle **handle)
{
    if (flags & ~allowed_flags)
        return failure(SKUA_ERROR_USAGE, "the flags 0x%X do not apply to this call",
                       flags & ~allowed_flags);
    if (!channel)
        return failure(SKUA_ERROR_USAGE, "the channel is NULL; give a URI such as aeron:ipc");

    /* Each handle has its cache lines to itself, since different threads write to different handles
     * at full speed. */
    size_t channel_size = strlen(channel) + 1;
    size_t size = (size_t)align_up((int64_t)(kind->size + channel_size), CACHE_LINE);
    struct client_handle *fresh = aligned_alloc(CACHE_LINE, size);
    if (!fresh)
        return failure_of_memory();
    memset(fresh, 0, size);
    fresh->client = client;
    fresh->kind = kind;
    fresh->channel = memcpy((char *)fresh + kind->size, channel, channel_size);
    *handle = fresh;
    return SKUA_OK;
}

/* The store is sequentially consistent, so that it is visible before the caller checks whether a
 * poller sleeps. Otherwise both could miss the other, and the poller would never wake. */
static void set_state(struct client_handle *handle, int state)
{
    atomic_store(&handle->state, state);
}

/* Copies this thread's last failure into the handle, since another thread may be the one that asks
 * for it. */
static void set_failure(struct client_handle *handle, int result)
{
    handle->driver_code = skua_last_driver_code();
    handle->failure_text = strdup(skua_last_error());
    set_state(handle, result);
    if (handle->kind->end)
        handle->kind->end(handle);
}

int handle_status(const struct client_handle *handle)
{
    int state = atomic_load_explicit(&handle->state, memory_order_acquire);
    if (state == SKUA_ERROR_CLOSED)
        return skua_client_status(handle->client);
    if (state < 0)
        failure_record(handle->driver_code, "%s",
                       handle->failure_text ? handle->failure_text : "out of memory");
    return state;
}

static void stop_timer(struct client_handle *handle)
{
    if (list_holds(&handle->client->unanswered, &handle->unanswered_node))
        list_remove(&handle->client->unanswered, &handle->unanswered_node);
}

void handle_discard(struct client_handle *handle)
{
    if (handle->discarded)
        return;
    handle->discarded = true;
    handle->closed = true;
    struct skua_client *client = handle->client;
    LIST_EACH (struct client_handle, child, &handle->children, child_node)
        handle_discard(child);
    if (handle->parent)
        list_remove(&handle->parent->children, &handle->child_node);
    stop_timer(handle);
    id_table_remove(&client->handles_by_id, &handle->entry);
    list_append(&client->discarded, &handle->discarded_node);
}

void handles_free_discarded(struct skua_client *client)
{
    struct client_handle *handle;
    while ((handle = LIST_POP(&client->discarded, struct client_handle, discarded_node))) {
        list_remove(&client->handles, &handle->node);
        if (handle->kind->destroy)
            handle->kind->destroy(handle);
        free(handle->failure_text);
        free(handle);
    }
}

static void remove_resource(struct client_handle *handle)
{
    struct skua_client *client = handle->client;
    if (!handle->registered || !handle->kind->describe_removal || client->lost)
        return;
    struct command command = {
        .correlation_id = cnc_next_correlation_id(&client->connection.cnc),
        .registration_id = handle->entry.id,
    };
    handle->kind->describe_removal(handle, &command);
    int rc = connection_send(&client->connection, &command);
    if (rc < 0)
        client_report(client, rc);
}

void handle_close_locked(struct client_handle *handle)
{
    if (handle->closed)
        return;
    handle->closed = true;
    if (handle->kind->end)
        handle->kind->end(handle);
    if (handle->answered || handle->client->lost) {
        remove_resource(handle);
        handle_discard(handle);
    }
}

struct client_handle *handles_find(struct skua_client *client, int64_t id)
{
    struct id_entry *entry = id_table_find(&client->handles_by_id, id);
    return entry ? CONTAINER_OF(entry, struct client_handle, entry) : NULL;
}

static int take_answer(struct client_handle *handle, const struct event *event)
{
    if (event->type != EVENT_ERROR)
        return handle->kind->accept ? handle->kind->accept(handle, event) : SKUA_OK;
    failure_record(event->error_code, "%.*s", event->text.length, event->text.data);
    return event->error_code == ERROR_TRY_AGAIN ? SKUA_ERROR_BUSY : SKUA_ERROR_REFUSED;
}

static void settle(struct client_handle *handle, int result)
{
    if (result < 0)
        set_failure(handle, result);
    else
        set_state(handle, HANDLE_READY);
    if (handle->unheld) {
        handle_discard(handle);
        if (result < 0)
            client_report(handle->client, result);
    }
}

void handles_on_reply(struct skua_client *client, const struct event *event)
{
    struct client_handle *handle = handles_find(client, event->id);
    bool refused = event->type == EVENT_ERROR && event->error_code != ERROR_CODE_CHANNEL_ENDPOINT;
    if (!handle || handle->answered || (!refused && event->type != handle->reply_type))
        return;
    handle->answered = true;
    handle->registered = !refused;
    stop_timer(handle);
    if (handle->closed) {
        remove_resource(handle);
        handle_discard(handle);
    } else if (handle->state == HANDLE_PENDING) {
        settle(handle, take_answer(handle, event));
    } else {
        /* The answer came after the request had timed out, so the application has given the handle
         * up. The resource must go: a subscription that nobody polls would stall its streams. */
        remove_resource(handle);
        handle->registered = false;
    }
}

void handles_expire(struct skua_client *client, int64_t now_ns)
{
    struct client_handle *handle;
    while ((handle = LIST_FIRST_OF(&client->unanswered, struct client_handle, unanswered_node)) &&
           now_ns >= handle->deadline_ns) {
        list_pop(&client->unanswered);
        settle(handle, failure(SKUA_ERROR_TIMEOUT,
                               "the driver did not answer '%s' within %" PRId64 " ms\n"
                               "check that it is running, and look at its errors",
                               command_name((int32_t)handle->request_type),
                               client->options.driver_timeout_ms));
    }
}

void handles_end_all(struct skua_client *client, const char *reason)
{
    if (client->lost)
        return;
    snprintf(client->lost_reason, sizeof client->lost_reason, "%s", reason);
    client->lost = true;
    /* Every handle is marked before any callback runs, so that no callback finds a handle that
     * still seems to work. */
    LIST_EACH (struct client_handle, handle, &client->handles, node) {
        stop_timer(handle);
        if (handle->state >= HANDLE_PENDING)
            set_state(handle, SKUA_ERROR_CLOSED);
    }
    LIST_EACH (struct client_handle, handle, &client->handles, node) {
        if (handle->kind->end)
            handle->kind->end(handle);
    }
}

enum skua_channel_status handle_channel_status(const struct client_handle *handle,
                                               const int32_t *status_counter_id)
{
    int state = atomic_load_explicit(&handle->state, memory_order_acquire);
    if (state != HANDLE_READY)
        return state == HANDLE_PENDING ? SKUA_CHANNEL_INITIALISING : SKUA_CHANNEL_ERRORED;
    /* IPC and spies have no socket, and so no counter. */
    const struct counters *counters = client_counters(handle->client);
    if (!counters_has_id(counters, *status_counter_id))
        return SKUA_CHANNEL_ACTIVE;
    switch (counter_get(counters_value(counters, *status_counter_id))) {
    case CHANNEL_STATUS_INITIALISING:
        return SKUA_CHANNEL_INITIALISING;
    case CHANNEL_STATUS_ACTIVE:
        return SKUA_CHANNEL_ACTIVE;
    case CHANNEL_STATUS_CLOSING:
        return SKUA_CHANNEL_CLOSING;
    default:
        return SKUA_CHANNEL_ERRORED;
    }
}
