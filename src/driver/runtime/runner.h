/* runner.h: runs the agents that share a thread: their cycles, the duty-cycle counters, and the
 * idle strategy in between.
 *
 * Threads:   one at a time.
 * Ownership: borrows the agents. */
#pragma once

#include "driver/runtime/sleeper.h"
#include "driver/runtime/turns.h"

struct runner {
    alignas(CACHE_LINE) struct agents *agents;
    const char *name;
    unsigned roles; /* Bits of enum role; 0 for a runner that this threading mode does not use. */
    const struct idle_config *idle;
    struct sleeper sleeper;
    struct turns turns;

    unsigned busy_roles;          /* In the last cycle. */
    int64_t cycle_ns;             /* When that began; 0 before the first. */
    int64_t waited_ns;            /* Since then, in the kernel and on purpose. */
    _Atomic uint64_t cycle_count; /* Any thread may read it. */
};

static inline void runner_note_cycle(struct runner *runner)
{
    uint64_t count = atomic_load_explicit(&runner->cycle_count, memory_order_relaxed);
    atomic_store_explicit(&runner->cycle_count, count + 1, memory_order_relaxed);
}

const char *runner_name(enum threading_mode mode, enum role leader);

/* For the thread that `leader` has, with all roles that the threading mode puts on it. */
void runner_init(struct runner *runner, struct agents *agents, enum role leader);

/* Returns the work done. */
int runner_cycle(struct runner *runner);

/* Idles if the last cycle found nothing to do. */
void runner_idle(struct runner *runner);

/* Cycles and idles until `stop` is set. Whoever sets it then rings the thread's waker. */
void runner_run(struct runner *runner, const _Atomic bool *stop);
