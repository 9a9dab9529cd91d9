/* host.h: one whole driver: its directory, its agents and the threads that run them. skuad, the
 * embedding API and the simulator are each a thin layer over this.
 *
 * An open host has no threads yet. Either start them, or step the agents by hand: runner_cycle on
 * `runners[ROLE_CONDUCTOR]` in the shared modes, or agent_do_work on `agents` for one role at a
 * time, with workers_run_one on `agents.workers` if those are manual.
 *
 * Threads:   one, except for host_stop, host_is_stopping and host_has_cycled.
 * Ownership: borrows the config, which must outlive it. */
#pragma once

#include "driver/host/affinity.h"
#include "driver/host/runner.h"
#include "driver/host/succession.h"

struct host_params {
    struct config *config; /* Finished. Its automatic fields are filled in. */
    struct hooks hooks;
    bool has_manual_workers;
    bool will_lend_thread; /* To host_start. A successor can then make the others beforehand. */
    bool takes_over;       /* See take_over.h. */
    bool keeps_settings;   /* A successor takes its predecessor's in place of `config`'s. */
    bool is_reload;        /* With takes_over: fail unless a driver is running there. */
    const struct predecessor *predecessor; /* NULL: whoever listens in the directory. */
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
    int thread_gate; /* A waker at which threads that were made beforehand wait, or negative. */
    struct predecessor predecessor; /* Until it has been told how the take-over ended. */
    struct succession_client succession;
    struct config *previous_config; /* The predecessor's settings, or NULL if they are not known. */
    bool has_recovered;
    _Atomic bool is_ending;
    alignas(CACHE_LINE) _Atomic bool is_stopping;
};

/* Reads a properties file, named as on the command line, into settings that are not yet finished.
 */
int host_read_properties(struct config *config, const char *argument, struct error *err);

/* Creates the directory, or takes it over, and the agents; clients can connect from then on. NULL
 * on failure. */
struct host *host_open(const struct host_params *params, struct error *err);

/* For take_over.c: fits the settings to this host's CPUs and storage, again if they have changed.
 */
int host_fit_settings(struct host *host, struct error *err);

/* For take_over.c: the part of opening that writes nothing. `estate` may be NULL. */
int host_open_agents(struct host *host, struct estate *estate, struct error *err);

/* For take_over.c: makes the threads that host_start will need, so that it cannot fail. */
int host_make_threads(struct host *host, struct error *err);

/* Tells the driver that was taken over, if there is one, that it may exit. */
void host_release_predecessor(struct host *host, bool is_running);

/* Starts the threads of the threading mode, and logs the ready line. With `lends_thread` the
 * conductor's is left out, and the caller is to be that thread: in host_run, or by hand. */
int host_start(struct host *host, bool lends_thread, struct error *err);

/* Runs the conductor's share of the agents until the host is stopped. */
void host_run(struct host *host);

/* Asks every thread to end after its cycle, for good. Safe in a signal handler. */
void host_stop(struct host *host);

/* The same, but host_start undoes it. */
void host_pause(struct host *host);

static inline bool host_is_stopping(const struct host *host)
{
    return atomic_load(&host->is_stopping);
}

struct host_progress {
    uint64_t cycle_counts[ROLE_COUNT];
};

/* Whether every agent has cycled since `progress`, which is then brought up to date. */
bool host_has_cycled(const struct host *host, struct host_progress *progress);

/* Stops the threads and waits for them. The agents stay as they are, and can be started again. */
void host_join(struct host *host);

/* The orderly shutdown. NULL is ignored. */
void host_close(struct host *host);

/* Frees a host that could not start. Clients that came with the directory are left for the next
 * start to save. */
void host_abort(struct host *host);

/* Frees the host after a hand-over, and leaves the directory as it is. */
void host_detach(struct host *host);
