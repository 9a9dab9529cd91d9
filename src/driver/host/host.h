/* host.h: one whole driver: its directory, its agents and the threads that run them. skuad, the
 * embedding API and the simulator are each a thin layer over this.
 *
 * An open host has no threads yet. Either start them, or step the agents by hand: runner_cycle on
 * `runners[ROLE_CONDUCTOR]` in the shared modes, or agent_do_work on `agents` for one role at a
 * time, with workers_run_one on `agents.workers` if those are manual.
 *
 * Threads:   one, except for host_stop and host_is_stopping.
 * Ownership: borrows the config, which must outlive it. */
#pragma once

#include "driver/host/affinity.h"
#include "driver/host/runner.h"

struct host_params {
    struct config *config; /* Finished. Its automatic fields are filled in. */
    struct hooks hooks;
    bool has_manual_workers;
};

struct host_thread {
    struct host *host;
    enum role leader;
    struct os_thread *thread;
};

struct host {
    struct host_params params;
    struct directory directory;
    struct affinity affinity;
    struct agents agents;
    struct runner runners[ROLE_COUNT]; /* By the role that leads the thread. */
    struct host_thread threads[ROLE_COUNT];
    alignas(CACHE_LINE) _Atomic bool is_stopping;
};

/* Reads a properties file, named as on the command line, into settings that are not yet finished.
 */
int host_read_properties(struct config *config, const char *argument, struct error *err);

/* Creates the directory and the agents; clients can connect from then on. NULL on failure. */
struct host *host_open(const struct host_params *params, struct error *err);

/* Starts the threads of the threading mode, and logs the ready line. With `lends_thread` the
 * conductor's is left out, and the caller is to be that thread: in host_run, or by hand. */
int host_start(struct host *host, bool lends_thread, struct error *err);

/* Runs the conductor's share of the agents until the host is stopped. */
void host_run(struct host *host);

/* Asks every thread to end after its cycle. Safe in a signal handler. */
void host_stop(struct host *host);

static inline bool host_is_stopping(const struct host *host)
{
    return atomic_load(&host->is_stopping);
}

/* Stops the threads and waits for them. The agents stay as they are, and can be started again. */
void host_join(struct host *host);

/* The orderly shutdown. NULL is ignored. */
void host_close(struct host *host);
