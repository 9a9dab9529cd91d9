/* gaps.h: which bytes of a stream have not arrived: a bounded, ordered set of ranges below the
 * highest position heard of. At the bound it forgets arrivals, which are then asked for again; it
 * never claims a byte that has not come.
 *
 * Threads:   receiver only.
 * Ownership: embedded in its image. Allocates at the first loss, never for a stream without any.
 * Restart:   soft state; a new process asks again for everything beyond the complete position. */
#pragma once

#include "base/array.h"

#include <stdbool.h>
#include <stdint.h>

#define GAPS_MAX 2048

struct gap {
    int64_t start, end;
    /* The fields below are the gap's NAK timer, which nak.c keeps. They are zero in a new gap, and
     * both halves of a split gap inherit them. */
    int64_t due_ns;
    int64_t asked_ns;
    int64_t serial; /* The number of its latest NAK, counted over the whole image. */
    int32_t asked_count;
    bool is_scheduled;
};

struct gaps {
    ARRAY(struct gap) open; /* Ascending, disjoint and not empty. */
    /* The highest position heard of. The owner starts it at the join position. */
    int64_t high_position;
    int64_t served_serial; /* The serial of the latest NAK that is known to have been answered. */
};

/* Records that the sender has reached `position`. */
void gaps_hear(struct gaps *gaps, int64_t position);

/* Records that the bytes from `start` to `end` have arrived. */
void gaps_fill(struct gaps *gaps, int64_t start, int64_t end);

/* Marks everything from `position` on as missing. Nothing before it may be missing. */
void gaps_forget(struct gaps *gaps, int64_t position);

void gaps_free(struct gaps *gaps);

int64_t gaps_missing_length(const struct gaps *gaps);

static inline bool gaps_any(const struct gaps *gaps)
{
    return gaps->open.count > 0;
}

/* Everything before this position has arrived. */
static inline int64_t gaps_complete_position(const struct gaps *gaps)
{
    return gaps_any(gaps) ? gaps->open.items[0].start : gaps->high_position;
}
