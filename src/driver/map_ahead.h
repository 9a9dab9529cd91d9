/* map_ahead.h: brings a log's pages into the driver's mapping just before a stream's first lap
 * reaches them, so that no message waits for the kernel to zero and map a page.
 *
 * Clients gain too. A read fault maps its neighbours as well, 16 pages in all, but only those that
 * have been zeroed already; storage that is merely reserved has not.
 *
 * Threads:   the agent that embeds it, when the stream pauses.
 * Ownership: keeps no pointers; zeroed memory has mapped nothing.
 * Restart:   soft state; a new process has a new mapping, and so a first lap of its own. */
#pragma once

#include "base/bits.h"
#include "shm/log.h"

/* The lead is twice what one read fault maps. A step takes a few microseconds. */
#define MAP_AHEAD_LEAD (128 * KIB)
#define MAP_AHEAD_STEP (16 * KIB)

struct map_ahead {
    int64_t position;     /* What lies before it is mapped, or the stream has passed it. */
    int64_t end_position; /* Of the first lap; 0 until the first step. */
};

/* Whether a step is due for a stream that has reached `front`. Only pages below `reserved_position`
 * are touched, so that this takes no storage. */
static inline bool map_ahead_is_due(const struct map_ahead *ahead, int64_t front,
                                    int64_t reserved_position)
{
    int64_t from = max_i64(ahead->position, front);
    return (ahead->end_position == 0 || from < ahead->end_position) &&
           from < front + MAP_AHEAD_LEAD &&
           align_down(from, MAP_AHEAD_STEP) + MAP_AHEAD_STEP <= reserved_position;
}

/* An agent takes one step in a cycle at most, however many of its streams pause. After a take-over
 * they all want steps at once, which would keep the messages of each waiting behind the others. */
struct map_ahead_turn {
    int64_t taken_ns; /* When the last cycle that took a step began. */
};

/* Takes one step, if one is due and the cycle that began at `now_ns` has taken none. */
void map_ahead_step(struct map_ahead *ahead, const struct log *log, int64_t front,
                    int64_t reserved_position, struct map_ahead_turn *turn, int64_t now_ns);
