#include "protocol/parity_solver.h"

#include "base/bits.h"

/* The equations that some neighbouring columns share. */
struct parity_system {
    int32_t column, width;
    int32_t unknown_count;
    int64_t positions[PARITY_EQUATIONS_MAX]; /* Of each unknown, in the first of the columns. */
    uint8_t weights[PARITY_EQUATIONS_MAX][PARITY_EQUATIONS_MAX]; /* By equation, then unknown. */
    int32_t pivots[PARITY_EQUATIONS_MAX]; /* The equation that ends up holding each unknown. */
};

static void end_before(struct parity_system *system, int32_t row_length, int64_t position)
{
    int32_t distance = (int32_t)(position % row_length) - system->column;
    if (distance > 0)
        system->width = min_i32(system->width, distance);
}

/* Returns false if the column has more unknowns than there are equations. */
static bool set_up(struct parity_system *system, const struct parity_problem *problem,
                   int32_t column)
{
    int32_t row_length = problem->windows[0].row_length;
    system->column = column;
    system->width = row_length - column;
    system->unknown_count = 0;
    for (int32_t i = 0; i < problem->hole_count; i++) {
        const struct parity_range *hole = &problem->holes[i];
        end_before(system, row_length, hole->start);
        end_before(system, row_length, hole->end);
        int64_t position =
            hole->start + (column - hole->start % row_length + row_length) % row_length;
        for (; position < hole->end; position += row_length) {
            if (system->unknown_count == problem->window_count)
                return false;
            system->positions[system->unknown_count++] = position;
        }
    }
    for (int32_t i = 0; i < problem->window_count; i++) {
        const struct parity_window *window = &problem->windows[i];
        end_before(system, row_length, window->start_position);
        end_before(system, row_length, window->end_position);
        for (int32_t unknown = 0; unknown < system->unknown_count; unknown++)
            system->weights[i][unknown] = parity_weight(window, system->positions[unknown]);
    }
    return true;
}

/* Gauss-Jordan elimination. It does to the sums what it does to the weights, unless they are NULL.
 * Returns false if the equations do not determine all the unknowns. */
static bool eliminate(struct parity_system *system, const struct parity_problem *problem,
                      uint8_t *sums)
{
    size_t row_length = (size_t)problem->windows[0].row_length;
    bool is_pivot[PARITY_EQUATIONS_MAX] = {false};
    for (int32_t unknown = 0; unknown < system->unknown_count; unknown++) {
        int32_t pivot = 0;
        while (pivot < problem->window_count &&
               (is_pivot[pivot] || system->weights[pivot][unknown] == 0))
            pivot++;
        if (pivot == problem->window_count)
            return false;
        is_pivot[pivot] = true;
        system->pivots[unknown] = pivot;

        uint8_t inverse = galois_inverse(system->weights[pivot][unknown]);
        for (int32_t other = 0; other < problem->window_count; other++) {
            uint8_t factor = galois_multiply(system->weights[other][unknown], inverse);
            if (other == pivot || factor == 0)
                continue;
            for (int32_t i = unknown; i < system->unknown_count; i++)
                system->weights[other][i] ^= galois_multiply(system->weights[pivot][i], factor);
            if (sums)
                galois_add_multiple(sums + (size_t)other * row_length + system->column, factor,
                                    sums + (size_t)pivot * row_length + system->column,
                                    (size_t)system->width);
        }
    }
    return true;
}

bool parity_can_solve(const struct parity_problem *problem)
{
    struct parity_system system = {0};
    for (int32_t column = 0; column < problem->windows[0].row_length; column += system.width)
        if (!set_up(&system, problem, column) || !eliminate(&system, problem, NULL))
            return false;
    return true;
}

void parity_solve(const struct parity_problem *problem, uint8_t *sums, uint8_t *ring,
                  size_t ring_length)
{
    int32_t row_length = problem->windows[0].row_length;
    struct parity_system system = {0};
    for (int32_t column = 0; column < row_length; column += system.width) {
        if (!set_up(&system, problem, column) || !eliminate(&system, problem, sums))
            return;
        for (int32_t unknown = 0; unknown < system.unknown_count; unknown++) {
            int32_t pivot = system.pivots[unknown];
            uint8_t inverse = galois_inverse(system.weights[pivot][unknown]);
            const uint8_t *sum = sums + (size_t)pivot * (size_t)row_length + column;
            size_t offset = (size_t)system.positions[unknown] % ring_length;
            size_t first = min_size((size_t)system.width, ring_length - offset);
            galois_add_multiple(ring + offset, inverse, sum, first);
            if (first < (size_t)system.width)
                galois_add_multiple(ring, inverse, sum + first, (size_t)system.width - first);
        }
    }
}
