/* The arithmetic of parity, from ISA-L. */
#include "protocol/galois.h"

#include <isa-l/crc.h>
#include <isa-l/erasure_code.h>

bool galois_is_available(void)
{
    return true;
}

uint8_t galois_multiply(uint8_t a, uint8_t b)
{
    return gf_mul(a, b);
}

uint8_t galois_inverse(uint8_t a)
{
    return gf_inv(a);
}

/* ISA-L declares its inputs without const, and does not write to them. */
void galois_add_multiple(uint8_t *sum, uint8_t factor, const uint8_t *bytes, size_t length)
{
    uint8_t table[32];
    ec_init_tables(1, 1, &factor, table);
    ec_encode_data_update((int)length, 1, 1, 0, table, (uint8_t *)bytes, &sum);
}

uint32_t galois_checksum(uint32_t so_far, const uint8_t *bytes, size_t length)
{
    return crc32_gzip_refl(so_far, bytes, length);
}
