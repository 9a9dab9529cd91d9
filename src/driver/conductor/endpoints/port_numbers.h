/* port_numbers.h: opens an endpoint's socket, on a port from the configured range if it asks for
 * any.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/core/state.h"

/* With `use_range`, port 0 is filled from that side's range. Returns the handle, or a negative
 * value. Warns if the kernel grants a smaller buffer than somebody set. */
int port_numbers_open(struct conductor *c, const struct endpoint_record *endpoint,
                      const struct os_socket_params *params, bool use_range, struct address *bound,
                      struct error *err);

/* The range skips ports that are held. */
void port_numbers_hold(struct conductor *c, enum endpoint_side side, uint16_t port, void *holder);
void port_numbers_drop(struct conductor *c, enum endpoint_side side, uint16_t port,
                       const void *holder);
