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
    const char *directory; /* The driver's directory, as an absolute path. */
    const struct cnc *cnc;
    struct counter_pool *counters;
    struct workers *workers;

    /* Each is called on the conductor's thread, with text that is safe to print. */
    void (*on_error)(void *user, int code, const char *text); /* Once per distinct error. */
    void (*on_warning)(void *user, const char *text);         /* Also for hints about a URI. */
    /* A client has asked the driver to end, and the settings allow that. */
    void (*on_terminate)(void *user);
    /* Says that a client has attached (or has been restored after a take-over), or that it is gone.
     * May be NULL. */
    void (*on_client)(void *user, int64_t client_id, bool is_attached);
    void *user;
};
