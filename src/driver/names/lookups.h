/* lookups.h: answers questions about host names later, by a call back. Questions for the system's
 * resolver go to a worker, since they can block for many seconds.
 *
 * Threads:   conductor only.
 * Ownership: owns the open look-ups, and borrows the workers, the trace and the counters. */
#pragma once

#include "base/address.h"
#include "base/error.h"
#include "base/list.h"
#include "protocol/strategy.h"

/* Exactly one of `address` (with port 0) and `err` is given, for the length of the call. The error
 * has ERROR_UNKNOWN_HOST, and its text has "unknown host" and "Unable to resolve host". */
typedef void name_callback(void *context, const struct address *address, const struct error *err);

/* What a resolver makes of a name. */
struct resolution {
    const char *host;    /* A numeric host, a name to look up, or NULL for a failure. */
    const char *failure; /* A sentence that says why it failed, which is never freed. */
};

struct lookups {
    struct workers *workers;
    struct trace *trace;
    _Atomic int64_t *longest_time, *slow_count; /* Two system counters. */
    int64_t slow_ns;                            /* A look-up that takes longer counts as slow. */

    /* The resolver's function that is asked before the system, or NULL. */
    bool (*look_up)(const struct skua_resolver_params *params, char host[SKUA_HOST_CAPACITY]);
    struct skua_resolver_params look_up_params;

    struct list answered; /* The look-ups that needed no worker, and wait for lookups_do_work. */
    struct list queries;  /* The questions that workers are asking the system. */
};

struct name_lookup;

/* Calls back once, from a later lookups_do_work or workers_poll. The result is only for passing to
 * lookups_cancel, and is valid until the callback runs. */
struct name_lookup *lookups_start(struct lookups *lookups, const char *name,
                                  struct resolution resolution, name_callback *callback,
                                  void *context);

/* The callback will not be called. */
void lookups_cancel(struct name_lookup *lookup);

int lookups_do_work(struct lookups *lookups);

/* Drops the open look-ups without calling back. */
void lookups_close(struct lookups *lookups);
