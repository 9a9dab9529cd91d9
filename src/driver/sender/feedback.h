/* feedback.h: takes the control frames that receivers send to an endpoint.
 *
 * Threads: sender only.
 * Trust:   every byte comes from the network: checked, counted and refused. */
#pragma once

#include "driver/sender/endpoint.h"

void feedback_on_datagram(struct sender_endpoint *endpoint, const uint8_t *bytes, size_t length,
                          const struct address *source);
