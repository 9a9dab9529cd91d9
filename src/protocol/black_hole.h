/* black_hole.h: notices that a stream's trains vanish, from one repair being asked for again and
 * again.
 *
 * Routers may not fragment the datagrams of a train. Where the sender also never learns the path's
 * MTU, no system call fails, and the only sign is that a receiver keeps asking for the same bytes.
 *
 * Threads:   sender only.
 * Ownership: embedded in its stream. Zeroed memory suspects nothing.
 * Restart:   soft state. */
#pragma once

#include "base/bits.h"

/* A black hole is suspected only after both this many repairs and this much time. Random loss
 * almost never takes so many in a row, and a repair that is merely late seldom takes so long. */
#define BLACK_HOLE_REPAIRS 5
#define BLACK_HOLE_NS (40 * MILLISECOND_NS)

struct black_hole {
    int64_t position; /* Where the suspected repair begins. */
    int64_t repair_count;
    int64_t first_ns, last_ns;
};

/* Notes a repair of several datagrams. Returns true if such repairs seem never to arrive. */
static inline bool black_hole_on_repair(struct black_hole *hole, int64_t position, int64_t now_ns)
{
    if (hole->repair_count == 0 || position != hole->position) {
        /* Only one repair is watched at a time. It keeps its place for as long as it is asked for.
         */
        if (hole->repair_count > 0 && now_ns - hole->last_ns < BLACK_HOLE_NS)
            return false;
        *hole = (struct black_hole){.position = position, .first_ns = now_ns};
    }
    hole->last_ns = now_ns;
    return ++hole->repair_count >= BLACK_HOLE_REPAIRS && now_ns - hole->first_ns >= BLACK_HOLE_NS;
}
