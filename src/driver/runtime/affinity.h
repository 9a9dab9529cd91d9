/* affinity.h: turns the CPU settings into the CPUs that the driver's threads may use.
 *
 * Threads: the one that opens the driver, before anything is pinned. */
#pragma once

#include "driver/runtime/agents.h"
#include "os/thread.h"

struct affinity {
    int32_t cpus[ROLE_COUNT]; /* The CPU of the thread that each role leads, or -1 for any. */
    struct os_cpus worker_cpus;
};

/* Fails, blaming the setting, for a CPU that this process cannot have. */
int affinity_choose(struct affinity *affinity, const struct config *config, struct error *err);
