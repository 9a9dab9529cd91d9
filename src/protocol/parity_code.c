#include "protocol/parity_code.h"

#include "base/bits.h"
#include "wire/parity.h"

/* Rows take the lower half of the field and parities the upper half, so the weights form a Cauchy
 * matrix. Every square part of such a matrix can be inverted. */
uint8_t parity_weight(const struct parity_window *window, int64_t position)
{
    if (position < window->start_position || position >= window->end_position)
        return 0;
    int64_t row = position / window->row_length % WIRE_PARITY_NUMBERS;
    return galois_inverse((uint8_t)(row ^ (WIRE_PARITY_NUMBERS + window->number)));
}

void parity_add(const struct parity_window *window, uint8_t *sum, int64_t position,
                const uint8_t *bytes, size_t length)
{
    while (length > 0) {
        size_t column = (size_t)(position % window->row_length);
        size_t part = min_size(length, (size_t)window->row_length - column);
        galois_add_multiple(sum + column, parity_weight(window, position), bytes, part);
        position += (int64_t)part;
        bytes += part;
        length -= part;
    }
}
