/* invoker.h: one side of a job, in a thread that also runs its driver, in INVOKER mode.
 *
 * Threads: one per side. */
#pragma once

#include "harness/job.h"

/* Starts a driver from a properties file, plays the side, and closes the driver. A failure is
 * recorded in the job. */
void invoker_run(struct bench_job *job, enum side side, const char *properties_path);
