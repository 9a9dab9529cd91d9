/* warming.h: brings in the pages of a sparse log just ahead of its stream, on the first lap.
 *
 * Otherwise every page faults in each process that touches it, which with small messages delays
 * more than one in a hundred. One call here serves many pages, and lets the kernel map them to
 * readers in groups. A stream that stays near its start never causes one.
 *
 * Threads:   the agent that moves the stream.
 * Ownership: embedded in that agent's stream; allocates nothing.
 * Restart:   soft state; a new process has its own pages to map. */
#pragma once

#include "base/bits.h"
#include "shm/log.h"

struct warming {
    int64_t due_position; /* INT64_MAX once the whole log has been covered. */
    int64_t warm_position, end_position;
};

void warming_init(struct warming *warming, const struct log *log, int64_t position);

static inline bool warming_is_due(const struct warming *warming, int64_t position)
{
    return UNLIKELY(position >= warming->due_position);
}

/* Stays below `limit`, the end of the storage that is reserved. */
void warming_advance(struct warming *warming, const struct log *log, int64_t position,
                     int64_t limit);
