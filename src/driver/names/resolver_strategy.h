/* resolver_strategy.h: the table of a name resolver, which gets the first word on every host name.
 * What it does not know itself, it leaves to the system's resolver.
 *
 * Threads:   `bind` runs on the thread that opens the driver, and the rest on the conductor. Only
 *            `bind` may block.
 * Ownership: the name service allocates the resolver's state, zeroed, and frees it after `close`.
 */
#pragma once

#include "driver/names/lookups.h"
#include "driver/names/name_counters.h"
#include "protocol/strategy.h"

/* All of this outlives the resolver. */
struct resolver_params {
    const struct config *config;
    struct name_counters *counters;
    struct lookups *lookups; /* For names that the resolver itself needs. */
    struct trace *trace;
    void (*on_error)(void *context, const struct error *err); /* It writes to the error log. */
    void *context;
    int socket; /* The name service's, from `bind`; negative for a resolver without that function.
                 */
};

struct resolver_strategy {
    struct strategy header;
    size_t state_size;
    struct resolution (*resolve)(void *state, const char *name);

    /* The rest may be NULL. */

    /* Opens the UDP socket that the resolver needs, and returns its handle or a negative value. A
     * take-over passes that socket on, so a successor does not call this. */
    int (*bind)(const struct config *config, struct error *err);
    int (*open)(void *state, const struct resolver_params *params, struct error *err);
    void (*close)(void *state); /* It is called after a failed `open` too. */

    /* It is called every `poll_interval_ns`, and returns how much it did. */
    int (*poll)(void *state, int64_t now_ns);
    int64_t poll_interval_ns;
};

#define RESOLVER_HEADER(name) \
    STRATEGY_HEADER(struct resolver_strategy, STRATEGY_NAME_RESOLVER, name)
