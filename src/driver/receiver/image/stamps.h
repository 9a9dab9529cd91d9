/* stamps.h: writes the receive timestamps that a channel's URI asks for into arriving messages.
 *
 * Threads: receiver only. */
#pragma once

#include "driver/links.h"

/* Stamps each message that begins in a validated datagram of whole frames, if it has the room.
 * `media_ns` is the kernel's stamp, or 0 if it gave none. */
void stamps_apply(const struct receive_endpoint_link *endpoint, uint8_t *bytes, size_t length,
                  int64_t media_ns);
