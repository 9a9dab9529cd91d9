/* Stands in for ISA-L in a build without it. Such a driver refuses `fec`, and ignores parity. */
#include "protocol/galois.h"

#include <stdlib.h>

bool galois_is_available(void)
{
    return false;
}

uint8_t galois_multiply(uint8_t a, uint8_t b)
{
    (void)a, (void)b;
    abort();
}

uint8_t galois_inverse(uint8_t a)
{
    (void)a;
    abort();
}

void galois_add_multiple(uint8_t *sum, uint8_t factor, const uint8_t *bytes, size_t length)
{
    (void)sum, (void)factor, (void)bytes, (void)length;
    abort();
}

uint32_t galois_checksum(uint32_t so_far, const uint8_t *bytes, size_t length)
{
    (void)so_far, (void)bytes, (void)length;
    abort();
}
