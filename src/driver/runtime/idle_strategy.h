/* idle_strategy.h: the built-in idle strategies. <skua/strategy.h> explains their table.
 *
 * Ownership: each thread has a state of its own, which its runner allocates and frees. */
#pragma once

#include "driver/runtime/agents.h"
#include "protocol/strategy.h"

/* The built-in strategies need more of the driver than `shown`, which is all that a program's own
 * strategy gets. */
struct idle_params {
    struct skua_idle_params shown;
    const struct idle_config *config; /* The arguments that the settings give the strategy. */
    struct agents *agents;
    unsigned roles; /* The agents that the thread runs, as bits of enum role. */

    /* The thread is an application's, which has work of its own that wakes nobody. */
    bool is_invoked;
};

static inline const struct idle_params *idle_params_of(const struct skua_idle_params *shown)
{
    return (const struct idle_params *)shown;
}

/* Adds the built-in idle strategies that the registry does not have yet. */
int idle_strategies_register(struct registry *registry, struct error *err);
