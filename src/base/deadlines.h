/* deadlines.h: timers ordered by when they are due, so that an agent looks only at the first. A
 * zeroed struct deadlines is empty, and a zeroed struct deadline is not set.
 *
 * Threads:   one.
 * Ownership: each deadline is embedded in its owner, who cancels it before going away. */
#pragma once

#include "base/array.h"
#include "base/bits.h"

struct deadline {
    int64_t due_ns;
    size_t place; /* Index in the heap plus one; 0 while not set. */
};

struct deadlines {
    ARRAY(struct deadline *) heap;
};

/* Sets or moves a deadline. */
void deadlines_set(struct deadlines *deadlines, struct deadline *deadline, int64_t due_ns);

/* Does nothing if it is not set. */
void deadlines_cancel(struct deadlines *deadlines, struct deadline *deadline);

void deadlines_free(struct deadlines *deadlines);

/* Sets a deadline, or moves it only if that makes it earlier. */
static inline void deadlines_hasten(struct deadlines *deadlines, struct deadline *deadline,
                                    int64_t due_ns)
{
    if (!deadline->place || due_ns < deadline->due_ns)
        deadlines_set(deadlines, deadline, due_ns);
}

static inline int64_t deadlines_next(const struct deadlines *deadlines)
{
    return deadlines->heap.count ? deadlines->heap.items[0]->due_ns : NEVER_NS;
}

/* Takes out the earliest deadline if it is due; else NULL. */
static inline struct deadline *deadlines_pop(struct deadlines *deadlines, int64_t now_ns)
{
    if (!deadlines->heap.count || deadlines_next(deadlines) > now_ns)
        return NULL;
    struct deadline *first = deadlines->heap.items[0];
    deadlines_cancel(deadlines, first);
    return first;
}
