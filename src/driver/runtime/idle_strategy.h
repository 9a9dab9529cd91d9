/* idle_strategy.h: the table of an idle strategy, which decides what a thread does between two
 * cycles of its agents.
 *
 * Threads:   `open` runs on the thread that opens the driver, and the rest on the thread that
 * idles. Ownership: each thread has a state of its own, which its runner allocates, zeroed, and
 * frees. */
#pragma once

#include "driver/runtime/agents.h"
#include "protocol/strategy.h"

struct idle_params {
    const struct idle_config *config; /* The arguments that the settings give the strategy. */
    struct agents *agents;
    unsigned roles; /* The agents that the thread runs, as bits of enum role. */

    /* The thread is an application's, which has work of its own that wakes nobody. */
    bool is_invoked;
};

/* What the cycle that has just ended did. */
struct idle_cycle {
    int64_t began_ns;
    unsigned busy_roles;          /* The agents that found work, as bits of enum role. */
    int64_t sent_ns, received_ns; /* When this thread last sent and received stream data. */
};

struct idle_strategy {
    struct strategy header;
    size_t state_size;

    /* It is called after every cycle, busy or not. It returns how long it slept in a way that any
     * new work would have ended, which the cycle-time counters then leave out. */
    int64_t (*idle)(void *state, const struct idle_cycle *cycle);

    /* These may be NULL. A thread ends and starts again when a take-over is abandoned. */
    void (*open)(void *state, const struct idle_params *params);
    void (*on_thread_start)(void *state);
    void (*on_thread_end)(void *state);
};

/* Adds the built-in idle strategies that the registry does not have yet. */
int idle_strategies_register(struct registry *registry, struct error *err);
