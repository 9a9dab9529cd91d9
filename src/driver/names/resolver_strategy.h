/* resolver_strategy.h: what the built-in name resolvers are handed. <skua/strategy.h> explains
 * their table.
 *
 * Threads:   conductor only.
 * Ownership: the name service allocates the resolver's state, zeroed, and frees it after `close`.
 */
#pragma once

#include "driver/names/lookups.h"
#include "driver/names/name_counters.h"
#include "net/sealed/sealed_port.h"
#include "protocol/strategy.h"

/* The built-in resolvers need more of the driver than `shown`, which is all that a program's own
 * resolver gets. Everything here outlives the resolver. */
struct resolver_params {
    struct skua_resolver_params shown;
    /* It is valid during `open`, which records a failure here and returns `err->text`. */
    struct error *err;
    const struct config *config;
    struct name_counters *counters;
    struct lookups *lookups; /* For names that the resolver itself needs. */
    struct trace *trace;
    struct sealer_params sealing;
    void (*on_error)(void *context, const struct error *err); /* It writes to the error log. */
    void *context;
    /* The gossip socket, which the name service owns. It is negative for other resolvers. */
    int socket;
};

static inline const struct resolver_params *
resolver_params_of(const struct skua_resolver_params *shown)
{
    return (const struct resolver_params *)shown;
}

#define RESOLVER_HEADER(name) \
    SKUA_STRATEGY_HEADER(struct skua_name_resolver, SKUA_STRATEGY_NAME_RESOLVER, name)
