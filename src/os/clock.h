/* clock.h: the clocks, and the seed from which all of the driver's random numbers follow.
 *
 * Threads: any. */
#pragma once

#include <stdint.h>

/* The clock for time-outs. It is the same for all processes of a host, and never steps. */
int64_t os_monotonic_ns(void);

/* The wall clock, for times that other programs read. It may step either way. */
int64_t os_epoch_ns(void);
int64_t os_epoch_ms(void);

uint64_t os_random_seed(void);
