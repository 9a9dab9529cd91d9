/* parity_solver.h: finds the bytes of some holes in a stream from parities that cover them.
 *
 * Each column of parity_code.h is a system of linear equations of its own. Neighbouring columns
 * have the same system until a hole or a window begins or ends, so they are solved together.
 *
 * Threads:   any; it keeps nothing. */
#pragma once

#include "protocol/parity_code.h"

#define PARITY_EQUATIONS_MAX 24

struct parity_range {
    int64_t start, end;
};

struct parity_problem {
    const struct parity_window *windows; /* All have the same length of row. */
    int32_t window_count;
    const struct parity_range *holes;
    int32_t hole_count;
};

/* Whether these parities determine every byte of the holes. It is cheap, as it touches no data. */
bool parity_can_solve(const struct parity_problem *problem);

/* Solves a problem that can be solved. `sums` has a row for each window, from which all the known
 * bytes have been taken out, and is overwritten. Each byte that is found is added to the one at
 * `position % ring_length` in `ring`, so the holes there must be zero. */
void parity_solve(const struct parity_problem *problem, uint8_t *sums, uint8_t *ring,
                  size_t ring_length);
