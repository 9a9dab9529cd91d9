/* spelling.h: how far a typed name is from a known one, for "did you mean". Pure functions. */
#pragma once

#include "config/chars.h"

/* The number of characters to insert, delete, replace or swap. Case does not count, nor does the
 * choice among '.', '_' and '-'. */
int spelling_distance(struct chars typed, const char *known);

/* The greatest distance at which a word of this length is taken for a misspelling. */
static inline int spelling_tolerance(size_t length)
{
    return (length >= 3) + (length >= 6);
}
