/* workload.h: the client's part of a measurement, over whichever library link.h is bound to.
 *
 * Threads: one per side. */
#pragma once

#include "harness/job.h"

/* Plays one side of the job. A failure is recorded in the job, which ends the other side too. */
void workload_run(struct bench_job *job, enum side side);

/* The same in a thread that also runs the driver, by calling `run_driver` whenever it waits. */
void workload_run_with_driver(struct bench_job *job, enum side side,
                              void (*run_driver)(void *driver), void *driver);
