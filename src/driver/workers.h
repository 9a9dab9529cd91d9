/* workers.h: runs what may block (files, name look-ups) away from the conductor.
 *
 * Jobs run in no particular order and at the same time, on a pool that grows on demand, so that a
 * hung look-up or the making of a huge file holds up nothing else. If one job depends on another,
 * submit it from the other's `finish`.
 *
 * Threads:   every function is the conductor's; only a job's `run` and `abandon` are not.
 * Ownership: a job is embedded in its owner, who leaves it alone from submitting to `finish`. */
#pragma once

#include "base/list.h"
#include "os/thread.h"

/* Each kind has a queue and a share of the threads, so that no kind holds up another. */
enum job_kind {
    JOB_MAKE_FILE,
    JOB_GROW_FILE,
    JOB_GROW_FILE_URGENTLY, /* A stream is about to wait for it. */
    JOB_DELETE_FILE,
    JOB_MAY_HANG, /* Closing does not wait for such a job. */
    JOB_KIND_COUNT,
};

struct job {
    enum job_kind kind;
    void (*run)(struct job *job);    /* On a worker: touches nothing but the job's own fields. */
    void (*finish)(struct job *job); /* In workers_poll. It may free or resubmit the job. */

    /* Only for JOB_MAY_HANG. Closing calls this in place of `finish`, from any thread, to free the
     * job. */
    void (*abandon)(struct job *job);

    /* Only the pool uses these. */
    struct list_node node;
    bool is_queued;
};

struct wakeup;

struct workers_params {
    struct wakeup *wakeup; /* The conductor's: rung when a job is ready to finish. May be NULL. */
    const struct os_cpus
        *cpus; /* Where the threads may run; NULL for wherever the conductor may. */
    struct os_thread_factory thread_factory;
    bool is_manual;                         /* No threads: jobs run only in workers_run_one. */
    void (*on_thread_start)(void *context); /* May be NULL. */
    void *context;
};

struct workers;

struct workers *workers_new(const struct workers_params *params);

/* Never blocks, never fails and never calls the job. */
void workers_submit(struct workers *workers, struct job *job);

/* Changes the kind of a submitted job, unless a worker has begun it. It is not for jobs that can
 * hang. */
void workers_promote(struct workers *workers, struct job *job, enum job_kind kind);

/* Takes back the jobs of that kind which no worker has begun, and appends them to `withdrawn` in
 * their order. They may be submitted again. It is not for jobs that can hang. */
void workers_withdraw(struct workers *workers, enum job_kind kind, struct list *withdrawn);

/* Finishes the jobs that have run, and returns how many. It costs one atomic load when there are
 * none. */
int workers_poll(struct workers *workers);

/* Jobs submitted and not yet finished, leaving out those that can hang. */
size_t workers_pending(const struct workers *workers);

/* Waits for and finishes every job that cannot hang, and those that they submit in turn. */
void workers_drain(struct workers *workers);

/* Takes one short step of workers_drain, for a caller that must keep its heartbeat going
 * meanwhile. */
void workers_drain_step(struct workers *workers);

/* Drains, abandons the rest and frees the pool. */
void workers_close(struct workers *workers);

/* These two are for manual mode. The first counts the jobs that wait to run. The second runs the
 * one with that index, which the next workers_poll then finishes. */
size_t workers_queued(const struct workers *workers);
void workers_run_one(struct workers *workers, size_t index);
