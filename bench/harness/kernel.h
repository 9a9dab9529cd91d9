/* kernel.h: a job's throughput or round trips over bare sockets, with no driver, log or protocol:
 * the limit that the host sets for any driver.
 *
 * Threads: one process per side. */
#pragma once

#include "harness/job.h"

struct kernel_path {
    int port;                       /* Side B's port number. Side A has the next. */
    _Atomic int64_t arrived_length; /* Stands in for flow control, so that nothing is dropped. */
};

void kernel_run(struct bench_job *job, struct kernel_path *path, enum side side);
