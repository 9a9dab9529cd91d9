/* galois.h: arithmetic in GF(256), and a checksum, for forward error correction.
 *
 * src/os/parity has them from ISA-L, or a stand-in for a build without that library.
 *
 * Threads: any; these are pure functions. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* If this returns false, none of the others may be called. */
bool galois_is_available(void);

uint8_t galois_multiply(uint8_t a, uint8_t b);
uint8_t galois_inverse(uint8_t a);

/* Adds `factor` times each of the bytes to the sum. */
void galois_add_multiple(uint8_t *sum, uint8_t factor, const uint8_t *bytes, size_t length);

/* Continues a CRC-32, which starts as 0. */
uint32_t galois_checksum(uint32_t so_far, const uint8_t *bytes, size_t length);
