/* channel_parameters.h: fills a channel's fields, one group of parameters at a time. Private to
 * this folder. Failures are left in the parser. */
#pragma once

#include "config/channel_parser.h"

#define CHANNEL_MIN_MTU 64
#define CHANNEL_MAX_TERM_LENGTH (1 << 30)

/* Reads the parameters that identify a UDP endpoint and set up its socket, on either side. */
void parameters_read_udp(struct channel_parser *parser, struct channel *channel);

/* For a UDP channel, call parameters_read_udp before either of these two. */
void parameters_read_publication(struct channel_parser *parser, struct channel *channel);
void parameters_read_subscription(struct channel_parser *parser, struct channel *channel);

/* The part of parameters_read_udp that reads `endpoint` and `control`. */
void parameters_read_addresses(struct channel_parser *parser, struct channel *channel);
