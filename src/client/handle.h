/* handle.h: what publications, subscriptions, destinations and counters have in common: a request
 * to the driver, its answer, and the end of their lives.
 *
 * Threads:   under the client's lock, except where noted. What the answer brought may be read
 *            without the lock once `state` is HANDLE_READY.
 * Ownership: a handle is the first member of one allocation, which its client frees. */
#pragma once

#include "client/client.h"

struct client_handle;

/* Any of the functions may be NULL. */
struct handle_kind {
    size_t size;
    /* Takes in the driver's answer. */
    int (*accept)(struct client_handle *handle, const struct event *reply);
    /* Describes the command that undoes the request. */
    void (*describe_removal)(const struct client_handle *handle, struct command *command);
    /* Called when the handle fails, is closed or loses its driver. It may be called twice, and it
     * may run the application's callbacks. */
    void (*end)(struct client_handle *handle);
    /* Releases what it holds, just before it is freed. */
    void (*destroy)(struct client_handle *handle);
};

/* The other states are negative: an enum skua_result. */
enum { HANDLE_PENDING = 0, HANDLE_READY = 1 };

struct client_handle {
    _Atomic int state;
    struct skua_client *client;
    const struct handle_kind *kind;
    struct id_entry entry; /* The request's correlation id, which is the registration id. */
    char *channel;         /* Empty for a counter. */
    int32_t stream_id;

    enum command_type request_type;
    enum event_type reply_type;
    int64_t deadline_ns;
    bool answered;
    bool registered; /* The driver holds something that must be removed. */
    /* The application has closed it. If its request is unanswered, it stays until the answer shows
     * whether there is a resource to remove. */
    bool closed;
    /* The application asked for no handle, so this one is freed when the answer comes, and the
     * resource stays. */
    bool unheld;
    bool discarded;
    int32_t driver_code;
    char *failure_text;

    struct client_handle *parent;
    struct list children;
    struct list_node node, unanswered_node, discarded_node, child_node;
};

/* Any thread: allocates a zeroed handle of its kind. `flags` must be among `allowed_flags`. */
int handle_new(struct skua_client *client, const struct handle_kind *kind, const char *channel,
               unsigned flags, unsigned allowed_flags, struct client_handle **handle);

/* Any thread. */
static inline bool handle_is_ready(const struct client_handle *handle)
{
    return atomic_load_explicit(&handle->state, memory_order_acquire) == HANDLE_READY;
}

/* Any thread: returns the state, and records the failure if it is one. */
int handle_status(const struct client_handle *handle);

/* Any thread. `*status_counter_id` comes with the driver's answer, and is read only after that. */
enum skua_channel_status handle_channel_status(const struct client_handle *handle,
                                               const int32_t *status_counter_id);

/* The application is done with the handle, and with the driver's resource behind it. */
void handle_close_locked(struct client_handle *handle);

/* Marks the handle to be freed when the lock is released. The driver is not told. */
void handle_discard(struct client_handle *handle);

/* NULL for an id that belongs to some other client. */
struct client_handle *handles_find(struct skua_client *client, int64_t id);

/* Passes on an event that may be the answer to a request. */
void handles_on_reply(struct skua_client *client, const struct event *event);

/* Fails the requests that the driver has left unanswered for too long. */
void handles_expire(struct skua_client *client, int64_t now_ns);

/* Cuts the client off from its driver, for good. */
void handles_end_all(struct skua_client *client, const char *reason);

void handles_free_discarded(struct skua_client *client);
