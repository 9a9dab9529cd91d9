/* session.h: the client connection of a command that sends or receives.
 *
 * Threads:   the main one, but for the client's own, which records a rejection.
 * Ownership: closing the session closes every publication and subscription made on it. */
#pragma once

#include "cli.h"

#include <skua/client.h>

#include <stdatomic.h>

struct tool_session {
    const struct invocation *call;
    struct skua_client *client;
    int64_t busy_ns;      /* When there was last something to do. */
    atomic_bool rejected; /* Set after `rejection` is written. */
    struct error rejection;
};

/* Connects, and catches signals from then on. Reports a failure itself. */
enum status session_open(struct tool_session *session, const struct invocation *call);

/* Closes the client and returns `status`. */
enum status session_close(struct tool_session *session, enum status status);

/* Reports the client library's last failure, which was `result`. */
enum status session_fail(const struct tool_session *session, int64_t result);

/* STATUS_OK, or reports that the driver is gone or that a receiver has rejected a publication. */
enum status session_check(const struct tool_session *session);

/* To be called after each attempt, with how much it did: yields while the last work is recent, and
 * sleeps after that. Returns for how long there has been none. */
int64_t session_idle(struct tool_session *session, int64_t work_count);

/* As session_idle after no work, but sleeps only until the subscription has something. */
int64_t session_await_message(struct tool_session *session, struct skua_subscription *subscription);

/* The STREAM_ID operand. */
int32_t session_stream_id(const struct invocation *call, const char *text);
