/* feedback.h: takes the control frames that receivers send to a channel.
 *
 * Threads: sender only.
 * Trust:   every byte comes from the network: checked, counted and refused. */
#pragma once

#include "driver/sender/channel.h"

void feedback_on_datagram(struct send_channel *channel, const uint8_t *bytes, size_t length,
                          const struct address *source);
