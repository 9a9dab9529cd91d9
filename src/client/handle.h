/* handle.h: what publications, subscriptions, destinations and counters have in common: a request
 * to the driver, its answer, and the end of their lives.
 *
 * Threads:   under the client's lock, except where noted. `state` publishes what the answer
 * brought. Ownership: a handle is the first member of one allocation, which its client frees. */
#pragma once

#include "client/client.h"

struct handle;

/* Any of the functions may be NULL. */
struct handle_kind {
    size_t size;
    /* Takes in the driver's answer. */
    int (*accept)(struct handle *handle, const struct event *reply);
    /* Describes the command that undoes the request. */
    void (*describe_removal)(const struct handle *handle, struct command *command);
    /* The handle has failed, been closed or lost its driver; may come twice, and run callbacks. */
    void (*end)(struct handle *handle);
    /* Releases what it holds, just before it is freed. */
    void (*destroy)(struct handle *handle);
};

/* The other states are negative: an enum skua_result. */
enum { HANDLE_PENDING = 0, HANDLE_READY = 1 };

struct handle {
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
    bool closed;     /* By its user; it stays until the answer shows whether to remove anything. */
    bool unheld;     /* No user has it: it goes with the answer, and the resource stays. */
    bool discarded;
    int32_t driver_code;
    char *failure_text;

    struct handle *parent;
    struct list children;
    struct list_node node, unanswered_node, discarded_node, child_node;
};

struct request {
    struct command command;
    enum event_type reply_type;
    unsigned flags;
    struct handle *parent;
};

/* Any thread: allocates a zeroed handle of its kind. `flags` must be among `allowed_flags`. */
int handle_new(struct skua_client *client, const struct handle_kind *kind, const char *channel,
               unsigned flags, unsigned allowed_flags, struct handle **handle);

/* Without the lock: sends the request and, unless it has SKUA_NO_WAIT, waits for the answer. After
 * a failure the handle is gone. */
int handle_request(struct handle *handle, struct request *request);

/* Any thread. */
static inline bool handle_is_ready(const struct handle *handle)
{
    return atomic_load_explicit(&handle->state, memory_order_acquire) == HANDLE_READY;
}

/* Any thread: returns the state, and records the failure if it is one. */
int handle_status(const struct handle *handle);

/* Without the lock: the user is done with the handle, and with the resource. */
void handle_close(struct handle *handle);

/* Has the handle freed, without a word to the driver. */
void handle_discard(struct handle *handle);

/* NULL for an id that belongs to some other client. */
struct handle *handles_find(struct skua_client *client, int64_t id);

/* Passes on an event that may be the answer to a request. */
void handles_on_reply(struct skua_client *client, const struct event *event);

/* Fails the requests that the driver has left unanswered for too long. */
void handles_expire(struct skua_client *client, int64_t now_ns);

/* Cuts the client off from its driver, for good. */
void handles_end_all(struct skua_client *client, const char *reason);

void handles_free_discarded(struct skua_client *client);
