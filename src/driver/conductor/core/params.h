/* params.h: what the runtime gives the conductor to work with.
 *
 * Threads:   constant once the conductor is open.
 * Ownership: the conductor borrows all that the parameters point to. */
#pragma once

#include "driver/context.h"

struct cnc;
struct counter_pool;
struct workers;

struct conductor_params {
    const struct driver_context *context;
    const char *directory; /* Absolute. */
    const struct cnc *cnc;
    struct counter_pool *counters;
    struct workers *workers;

    /* Each is called on the conductor's thread, with text that is safe to print. */
    void (*on_error)(void *user, int code, const char *text); /* Once per distinct error. */
    void (*on_warning)(void *user, const char *text);         /* Hints, too. */
    void (*on_terminate)(void *user);                         /* An allowed terminate command. */
    /* A client is first heard of (or resumed after a take-over), or is gone. May be NULL. */
    void (*on_client)(void *user, int64_t client_id, bool is_attached);
    void *user;
};
