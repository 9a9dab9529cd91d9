/* withheld.h: words of a stream that have arrived, and are kept out of its log for now.
 *
 * A subscriber takes a positive word at any multiple of the frame alignment for the length of a
 * whole frame. A slice may bring a frame's header before its other bytes, so such words wait here.
 *
 * Threads:   receiver only.
 * Ownership: embedded in its rebuild. Allocates at the first slice: a ring with a place for each
 *            multiple of the frame alignment from the gate to the furthest word that is withheld.
 * Restart:   soft state; a new process asks again for everything beyond the gate. */
#pragma once

#include "shm/frame.h"

#include <stdbool.h>

struct withheld {
    int32_t *words;       /* 0 where nothing is withheld. */
    int64_t capacity;     /* In words; a power of two, or 0. */
    int64_t end_position; /* Nothing is withheld from here on. */
};

static inline int32_t *withheld_place(const struct withheld *withheld, int64_t position)
{
    return &withheld
                ->words[(uint64_t)position / FRAME_ALIGNMENT & (uint64_t)(withheld->capacity - 1)];
}

/* Makes places for the positions from `gate` to `end`. Nothing before `gate` may be withheld. */
void withheld_make_room(struct withheld *withheld, int64_t gate, int64_t end);

/* Removes and returns the word at `position`, or 0. Nothing before it may be withheld. */
static inline int32_t withheld_take(struct withheld *withheld, int64_t position)
{
    if (position >= withheld->end_position)
        return 0;
    int32_t *place = withheld_place(withheld, position);
    int32_t word = *place;
    *place = 0;
    return word;
}

/* Forgets every word; it may be used again afterwards. */
void withheld_free(struct withheld *withheld);
