/* channel_parameters.h: fills a channel's fields, one group of parameters at a time. Private to
 * this folder. Failures are left in the reader. */
#pragma once

#include "config/channel_reader.h"

#define CHANNEL_MIN_MTU 64
#define CHANNEL_MAX_TERM_LENGTH (1 << 30)

/* What identifies and shapes a UDP endpoint, on either side. */
void parameters_read_udp(struct channel_reader *reader, struct channel *channel);

/* For UDP, these two come after parameters_read_udp. */
void parameters_read_publication(struct channel_reader *reader, struct channel *channel);
void parameters_read_subscription(struct channel_reader *reader, struct channel *channel);

/* The part of parameters_read_udp that reads `endpoint` and `control`. */
void parameters_read_addresses(struct channel_reader *reader, struct channel *channel);
