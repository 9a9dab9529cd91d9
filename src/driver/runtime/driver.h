/* driver.h: one whole driver: its directory, its agents and the threads that run them. skuad, the
 * embedding API and the simulator are each a thin layer over this.
 *
 * An open host has no threads yet. Either start them, or step the agents by hand: runner_cycle on
 * `runners[ROLE_CONDUCTOR]` in the shared modes, or agent_do_work on `agents` for one role at a
 * time, with workers_run_one on `agents.workers` if those are manual.
 *
 * Threads:   one, except for driver_stop, driver_is_stopping and host_has_cycled.
 * Ownership: borrows the config, which must outlive it. */
#pragma once

#include "driver/runtime/affinity.h"
#include "driver/runtime/runner.h"
#include "driver/takeover/protocol.h"

struct driver_params {
    struct config *config; /* Finished. Its automatic fields are filled in. */
    struct hooks hooks;
    bool has_manual_workers;
    bool will_lend_thread; /* To driver_start. A successor can then make the others beforehand. */
    bool takes_over;       /* See take_over.h. */
    bool keeps_settings;   /* A successor takes its predecessor's in place of `config`'s. */
    bool is_reload;        /* With takes_over: fail unless a driver is running there. */
    const struct predecessor *predecessor; /* NULL: whoever listens in the directory. */
};

struct driver_thread {
    struct driver *host;
    enum role leader;
    struct os_thread *thread;
};

struct driver {
    struct driver_params params;
    struct directory directory;
    struct affinity affinity;
    struct agents agents;
    struct runner runners[ROLE_COUNT]; /* By the role that leads the thread. */
    struct driver_thread threads[ROLE_COUNT];
    int thread_gate; /* A waker at which threads that were made beforehand wait, or negative. */
    struct predecessor predecessor; /* Until it has been told how the take-over ended. */
    struct takeover_client succession;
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
struct driver *driver_open(const struct driver_params *params, struct error *err);

/* For take_over.c: fits the settings to this host's CPUs and storage, again if they have changed.
 */
int host_fit_settings(struct driver *host, struct error *err);

/* For take_over.c: the part of opening that writes nothing. `estate` may be NULL. */
int driver_open_agents(struct driver *host, struct inherited_state *inherited, struct error *err);

/* For take_over.c: makes the threads that driver_start will need, so that it cannot fail. */
int host_make_threads(struct driver *host, struct error *err);

/* Tells the driver that was taken over, if there is one, that it may exit. */
void driver_release_predecessor(struct driver *host, bool is_running);

/* Starts the threads of the threading mode, and logs the ready line. With `lends_thread` the
 * conductor's is left out, and the caller is to be that thread: in driver_run, or by hand. */
int driver_start(struct driver *host, bool lends_thread, struct error *err);

/* Runs the conductor's share of the agents until the host is stopped. */
void driver_run(struct driver *host);

/* Asks every thread to end after its cycle, for good. Safe in a signal handler. */
void driver_stop(struct driver *host);

/* The same, but driver_start undoes it. */
void driver_pause(struct driver *host);

static inline bool driver_is_stopping(const struct driver *host)
{
    return atomic_load(&host->is_stopping);
}

struct host_progress {
    uint64_t cycle_counts[ROLE_COUNT];
};

/* Whether every agent has cycled since `progress`, which is then brought up to date. */
bool host_has_cycled(const struct driver *host, struct host_progress *progress);

/* Stops the threads and waits for them. The agents stay as they are, and can be started again. */
void driver_join(struct driver *host);

/* The orderly shutdown. NULL is ignored. */
void driver_close(struct driver *host);

/* Frees a host that could not start. Clients that came with the directory are left for the next
 * start to save. */
void host_abort(struct driver *host);

/* Frees the host after a hand-over, and leaves the directory as it is. */
void driver_detach(struct driver *host);
