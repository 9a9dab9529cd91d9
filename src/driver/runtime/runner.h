/* runner.h: runs the agents that share a thread: their cycles, the duty-cycle counters, and the
 * idle strategy in between.
 *
 * Threads:   one at a time.
 * Ownership: borrows the agents, and owns the idle strategy's state. */
#pragma once

#include "driver/runtime/idle_strategy.h"

struct runner {
    alignas(CACHE_LINE) struct agents *agents;
    const char *name;
    unsigned roles; /* Bits of enum role; 0 for a runner that this threading mode does not use. */
    const struct skua_idle_strategy *strategy;
    void *strategy_state;

    struct skua_idle_cycle cycle; /* The last one. Its `began_ns` is 0 before the first. */
    int64_t waited_ns; /* How long the strategy has chosen to sleep since the last cycle began. */
    _Atomic uint64_t cycle_count; /* Any thread may read it, to see whether this one is stuck. */
};

static inline void runner_note_cycle(struct runner *runner)
{
    uint64_t count = atomic_load_explicit(&runner->cycle_count, memory_order_relaxed);
    atomic_store_explicit(&runner->cycle_count, count + 1, memory_order_relaxed);
}

const char *runner_name(enum threading_mode mode, enum role leader);

/* Makes the runner of the thread that `leader` leads, with every role that the threading mode puts
 * on that thread. idle_strategy.h explains `is_invoked`. */
void runner_init(struct runner *runner, struct agents *agents, enum role leader, bool is_invoked);
void runner_free(struct runner *runner);

/* Runs each of its agents once, and returns how much they did. */
int runner_cycle(struct runner *runner);

/* Applies the idle strategy to the outcome of the last cycle. */
void runner_idle(struct runner *runner);

/* Tells the idle strategy that this thread will run no further cycle. */
void runner_leave(struct runner *runner);

/* Cycles and idles until `stop` is set. Whoever sets it then rings the thread's waker. */
void runner_run(struct runner *runner, const _Atomic bool *stop);
