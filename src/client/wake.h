/* wake.h: a request from another thread to end a wait.
 *
 * A request ends every wait that is in progress, or the next one if none is. A flag that a waiter
 * clears would not do, since several threads may wait on a shared publication.
 *
 * Threads: any. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct wake {
    _Atomic uint64_t request_count;
    _Atomic uint64_t answered_count; /* The requests that have ended some wait. */
};

static inline void wake_request(struct wake *wake)
{
    atomic_fetch_add(&wake->request_count, 1);
}

/* At the start of a wait: returns the mark for wake_take. */
static inline uint64_t wake_mark(const struct wake *wake)
{
    return atomic_load(&wake->answered_count);
}

static inline bool wake_is_requested(const struct wake *wake, uint64_t mark)
{
    return atomic_load(&wake->request_count) != mark;
}

/* True if the wait has to end. */
static inline bool wake_take(struct wake *wake, uint64_t mark)
{
    uint64_t count = atomic_load(&wake->request_count);
    if (count != mark)
        atomic_store(&wake->answered_count, count);
    return count != mark;
}
