/* clock.h: the clocks, and the one source of chance.
 *
 * Threads: any. */
#pragma once

#include <stdint.h>

/* For time-outs. The same for all processes of a host, and never steps. */
int64_t os_monotonic_ns(void);

/* The wall clock, for what others read. It may step either way. */
int64_t os_epoch_ns(void);
int64_t os_epoch_ms(void);

uint64_t os_random_seed(void);
