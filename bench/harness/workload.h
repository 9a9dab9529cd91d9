/* workload.h: the client's part of a measurement, over whichever library link.h is bound to.
 *
 * Threads: one per side. */
#pragma once

#include "harness/job.h"

/* Plays one side of the job. A failure is recorded in the job, which ends the other side too. */
void workload_run(struct bench_job *job, enum side side);
