/* recovery.h: what an image does with parity: it fills gaps without waiting for a repair.
 *
 * Threads: receiver only. */
#pragma once

#include "driver/receiver/image/image.h"
#include "wire/parity.h"

/* Takes a parity that wire_parity_decode has accepted. `sum` and `row_length` are the rest of its
 * datagram. Returns false if it is invalid. */
bool recovery_on_parity(struct receiver_image *image, const struct wire_parity *header,
                        const uint8_t *sum, int32_t row_length);
