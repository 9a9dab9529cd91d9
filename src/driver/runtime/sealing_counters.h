/* sealing_counters.h: shows the counts of a driver that seals among its counters, for the tools.
 *
 * Threads:   conductor only, since it alone may allocate counters.
 * Ownership: plain data, which starts as zeroes.
 * Restart:   a successor frees these counters, and counts from zero again. */
#pragma once

#include "security/security.h"
#include "shm/counter_pool.h"

struct sealing_counters {
    _Atomic int64_t *values[SECURITY_COUNT_LIMIT]; /* NULL while no counter was free. */
    int64_t due_ns;
};

/* Copies the counts ten times a second. Call it in every cycle. */
void sealing_counters_show(struct sealing_counters *shown, const struct security *security,
                           struct counter_pool *pool, int64_t now_ns);
