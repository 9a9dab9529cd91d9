/* request.h: what an application's thread does to open and close a handle: it takes the client's
 * lock, sends a command, and may wait for the answer.
 *
 * Threads: any. */
#pragma once

#include "client/handle.h"

struct client_request {
    struct command command;
    enum event_type reply_type;
    unsigned flags;
    struct client_handle *parent;
};

/* Sends the request and, unless it has SKUA_NO_WAIT, waits for the answer. After
 * a failure the handle is gone. */
int handle_request(struct client_handle *handle, struct client_request *request);

/* Takes the lock for handle_close_locked. */
void handle_close(struct client_handle *handle);
