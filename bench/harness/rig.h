/* rig.h: two one-core hosts on one machine, each with a driver started from a command line.
 *
 * Threads:   the main one.
 * Ownership: owns the driver processes and their directories until rig_stop. */
#pragma once

#include "common/scratch.h"
#include "common/text_list.h"
#include "harness/job.h"

#include <sys/types.h>

struct rig_driver {
    pid_t child;
    pid_t pid;         /* The driver itself, which a wrapper such as a profiler may have started. */
    pid_t predecessor; /* The child that is being taken over, until it has ended. */
    char directory[SCRATCH_PATH_CAPACITY + 8];
    char properties_path[SCRATCH_PATH_CAPACITY + 32];
    char log_path[SCRATCH_PATH_CAPACITY + 32];
};

/* How a row wants its drivers. */
struct rig_setup {
    bool tuned;
    bool spins;   /* Tuned, but with the `spin` idle strategy. */
    bool invoked; /* The clients start the drivers; the rig only writes their settings. */
    const int *far_namespace; /* Unless NULL, B's driver runs in this network namespace. */
};

struct rig {
    const char *commands[SIDES]; /* For the shell; each gets a properties file as an argument. */
    bool has_other_driver;       /* The user has named one. */
    struct text_list settings;   /* name=value, on top of the row's own. */
    int cpus[SIDES];
    int64_t warmup_ns, duration_ns;
    bool isolated; /* In a network namespace of its own. */

    bool running;
    struct rig_setup setup;
    int next_port;
    char scratch[SCRATCH_PATH_CAPACITY];
    struct rig_driver drivers[SIDES];
};

/* Takes the first two CPUs that this process may use, or the only one twice. */
void rig_choose_cpus(struct rig *rig);

/* Returns when both drivers take clients. Call rig_stop even if it fails. */
int rig_start(struct rig *rig, struct rig_setup setup, struct error *err);
void rig_stop(struct rig *rig);

/* Runs the side's command again with --take-over. It is complete when rig_check has cleared
 * `predecessor`. */
int rig_begin_take_over(struct rig *rig, enum side side, struct error *err);

/* Fails, with what it printed, if a driver has ended other than by handing over. */
int rig_check(struct rig *rig, struct error *err);

/* A driver that a row does not use must not spin on that row's CPU. */
void rig_pause_driver(const struct rig *rig, enum side side, bool paused);
