/* parity_code.h: the code of forward error correction.
 *
 * Think of a stream as written in *rows* of equal length, so that the byte at a position lies in
 * column `position % row_length`. A *parity* covers a *window* of the stream. For each column, it
 * holds the sum of the window's bytes in that column, each weighted by its row, in GF(256).
 *
 * A row is as long as a typical datagram. Losing one of that length leaves at most one byte unknown
 * in each column, wherever it begins. Any n parities that cover n lost datagrams therefore bring
 * them back, and no parity has to list the datagrams in its window.
 *
 * Threads: any; these are pure functions. */
#pragma once

#include "protocol/galois.h"

struct parity_window {
    int64_t start_position, end_position;
    int32_t row_length;
    uint8_t number; /* Chooses the weights. Successive parities have successive numbers. */
};

/* The weight of the byte at `position` in that parity, which is 0 outside its window. */
uint8_t parity_weight(const struct parity_window *window, int64_t position);

/* Adds the bytes from `position` on, which lie in the window, to the `row_length` bytes of `sum`.
 * Adding them a second time takes them out again. */
void parity_add(const struct parity_window *window, uint8_t *sum, int64_t position,
                const uint8_t *bytes, size_t length);
