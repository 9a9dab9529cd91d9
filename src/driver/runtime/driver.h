/* driver.h: one whole driver: its directory, its agents and the threads that run them.
 *
 * takeover/startup.h brings a driver into its directory, by way of the functions under "Opening".
 * That driver has no threads yet. Either start them, or step the agents by hand as the simulator
 * does: with runner_cycle on a runner, or with agent_do_work for one role at a time.
 *
 * Threads:   one, except for driver_stop, driver_pause, driver_is_stopping and driver_has_cycled.
 * Ownership: borrows the config, which must outlive it. */
#pragma once

#include "driver/runtime/affinity.h"
#include "driver/runtime/runner.h"

struct driver_params {
    /* config_finish has run on it. The driver fills in its automatic fields. */
    struct config *config;
    struct hooks hooks;
    bool has_manual_workers; /* Jobs run only in workers_run_one, on the caller's thread. */
    bool conducts_on_caller; /* The conductor gets no thread: the caller runs it. */
    bool is_invoked;         /* That caller is an application, in INVOKER mode. */
};

struct driver_thread {
    struct driver *driver;
    enum role leader; /* See agents_leader. */
    struct os_thread *thread;
};

struct driver {
    struct driver_params params;
    struct directory directory;
    struct affinity affinity;
    int64_t reduced_to_fit_length; /* The capacity for which unset lengths were reduced, or 0. */
    struct agents agents;
    struct runner runners[ROLE_COUNT]; /* Indexed by the role that leads the thread. */
    struct driver_thread threads[ROLE_COUNT];
    int start_signal; /* The waker that the threads of driver_make_threads wait for, or negative. */
    _Atomic bool is_ending; /* It has been asked to stop for good. */
    alignas(CACHE_LINE) _Atomic bool is_stopping;
};

/* Reads a properties file, named as on the command line, into a config that is not yet finished. */
int driver_read_properties(struct config *config, const char *argument, struct error *err);

/* ---- Opening. ---- */

/* Returns a driver that has found or made its folder and has nothing else yet, or NULL. */
struct driver *driver_new(const struct driver_params *params, struct error *err);

/* Fits the settings to this host's CPUs and storage. Call it again whenever they have changed. */
int driver_fit_settings(struct driver *driver, struct error *err);

/* Says what that has reduced, if anything. Call it once the settings are final. */
void driver_warn_of_reduced_lengths(struct driver *driver);

/* Makes the agents, which writes nothing to the directory. `inherited` is NULL on a cold start. */
int driver_open_agents(struct driver *driver, struct inherited_state *inherited, struct error *err);

/* Makes the threads ahead of driver_start, which then cannot fail. They wait until that call. */
int driver_make_threads(struct driver *driver, struct error *err);

/* The last step of opening, once the agents are in charge. It has clients ring this process from
 * now on, and gives each thread its runner. */
void driver_assign_runners(struct driver *driver);

/* ---- Running. ---- */

/* Starts the threads of the threading mode, and logs the line that says that the driver is ready.
 */
int driver_start(struct driver *driver, struct error *err);

/* With `conducts_on_caller`: runs the conductor, and the agents that share its thread, until the
 * driver is stopped or paused. */
void driver_run(struct driver *driver);

/* Asks every thread to end after its cycle, for good. It is safe in a signal handler. */
void driver_stop(struct driver *driver);

/* Asks every thread to end after its cycle, until the next driver_start. */
void driver_pause(struct driver *driver);

static inline bool driver_is_stopping(const struct driver *driver)
{
    return atomic_load(&driver->is_stopping);
}

/* Pauses the threads and waits for them. The agents stay as they are, and can be started again. */
void driver_join(struct driver *driver);

struct driver_progress {
    uint64_t cycle_counts[ROLE_COUNT];
};

/* Whether every agent has cycled since `progress`. If so, `progress` is brought up to date. */
bool driver_has_cycled(const struct driver *driver, struct driver_progress *progress);

/* ---- Ending. Both free the driver. ---- */

/* The orderly shutdown, which deletes the logs and ends every client. NULL is ignored. */
void driver_close(struct driver *driver);

/* Leaves the directory as it is, for another process to carry on with. No agent may be running. */
void driver_detach(struct driver *driver);
