/* resolver_strategy.h: what the built-in name resolvers are handed. <skua/strategy.h> explains
 * their table.
 *
 * Threads:   conductor only.
 * Ownership: the name service allocates the resolver's state, zeroed, and frees it after `close`.
 */
#pragma once

#include "driver/names/lookups.h"
#include "driver/names/name_counters.h"
#include "protocol/strategy.h"

/* They need more of the driver than a program's own are shown. All of it outlives them. */
struct resolver_params {
    struct skua_resolver_params shown;
    struct error *err; /* During `open`, which returns its text if it fails. */
    const struct config *config;
    struct name_counters *counters;
    struct lookups *lookups; /* For names that the resolver itself needs. */
    struct trace *trace;
    void (*on_error)(void *context, const struct error *err); /* It writes to the error log. */
    void *context;
    int socket; /* The name service's, for gossip; otherwise negative. */
};

static inline const struct resolver_params *
resolver_params_of(const struct skua_resolver_params *shown)
{
    return (const struct resolver_params *)shown;
}

#define RESOLVER_HEADER(name) \
    SKUA_STRATEGY_HEADER(struct skua_name_resolver, SKUA_STRATEGY_NAME_RESOLVER, name)
