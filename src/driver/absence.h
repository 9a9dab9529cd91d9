/* absence.h: keeps an agent from blaming its peers for the time in which it was not listening.
 *
 * A long restore, a stopped process or a starved thread makes every liveness timer run out at once,
 * while the frames that would refute them wait in a socket or were dropped there. So an agent that
 * comes back late listens for a while before it gives up on anybody.
 *
 * Threads:   the agent's.
 * Ownership: plain data, embedded in the agent. Zeroed memory is an agent that has not run yet. */
#pragma once

#include "base/bits.h"

/* An agent counts as absent if it is later than this. Shorter delays are common on a busy host, and
 * are small beside any liveness time-out. */
#define ABSENCE_LEAST_NS (250 * MILLISECOND_NS)
/* The longest time for which a late agent listens before it times out a peer. It is enough for
 * several status messages or heartbeats. */
#define ABSENCE_GRACE_NS SECOND_NS

struct absence {
    int64_t cycle_ns;     /* When the last cycle began. */
    int64_t grace_end_ns; /* No peer times out before this. */
};

/* Call it as each cycle begins. An agent may sleep until `deadline_ns` without being absent. */
static inline void absence_on_cycle(struct absence *absence, int64_t now_ns, int64_t deadline_ns)
{
    int64_t late_ns = now_ns - max_i64(deadline_ns, absence->cycle_ns);
    /* One period of grace does not follow another at once, so that an agent which is always late
     * still notices that a peer has gone. */
    if (UNLIKELY(late_ns > ABSENCE_LEAST_NS) && absence->cycle_ns >= absence->grace_end_ns)
        absence->grace_end_ns = now_ns + min_i64(late_ns, ABSENCE_GRACE_NS);
    absence->cycle_ns = now_ns;
}

static inline bool absence_is_in_grace(const struct absence *absence)
{
    return absence->cycle_ns < absence->grace_end_ns;
}
