/* parity.h: the datagram that carries one parity of forward error correction (docs/fec.md).
 *
 * It has the type of a NAK, and travels the other way: from a sender to its receivers. Every
 * receiver that does not know it, a stock one too, ignores a NAK without counting it as invalid.
 *
 * Threads:   any; these are pure functions.
 * Ownership: allocates nothing and keeps no pointers. */
#pragma once

#include "wire/frames.h"

#include <stdbool.h>
#include <string.h>

#define WIRE_PARITY_VERSION_1 \
    0x80U /* In the flags. The other seven bits are the parity's number. */
#define WIRE_PARITY_NUMBERS 128
#define WIRE_PARITY_ROW_MAX (32 * 1024)
#define WIRE_PARITY_WINDOW_MAX (128 * 1024)
#define WIRE_PARITY_ROWS_MAX 127 /* A window is at most this many rows long. */

/* The parity's sums follow this header, and are one row long. `frame.length` is the length of the
 * window that they cover. protocol/parity_code.h explains rows and windows. */
struct wire_parity {
    struct wire_nak frame;
    uint32_t checksum; /* The CRC-32 of the window's bytes. */
};
_Static_assert(sizeof(struct wire_parity) == WIRE_DATA_HEADER_LENGTH, "parity header size");

/* Copies out the header of a datagram whose wire_type_of is WIRE_NAK. Returns false if it is no
 * valid parity of this version. The window has yet to be checked against the term's length. */
static inline bool wire_parity_decode(const uint8_t *bytes, size_t length,
                                      struct wire_parity *parity)
{
    if (length <= sizeof(*parity) || length - sizeof(*parity) > WIRE_PARITY_ROW_MAX ||
        length % WIRE_ALIGNMENT != 0)
        return false;
    memcpy(parity, bytes, sizeof(*parity));
    const struct wire_nak *frame = &parity->frame;
    return (frame->header.flags & WIRE_PARITY_VERSION_1) && frame->term_offset >= 0 &&
           frame->term_offset % WIRE_ALIGNMENT == 0 && frame->length > 0 &&
           frame->length % WIRE_ALIGNMENT == 0 && frame->length <= WIRE_PARITY_WINDOW_MAX &&
           (size_t)frame->length <= WIRE_PARITY_ROWS_MAX * (length - sizeof(*parity));
}
