/* port_numbers.h: opens the sockets of endpoints, and chooses their UDP port numbers from the
 * configured range where the channel leaves that to the driver.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/core/state.h"

/* Returns the socket, or a negative value. With `use_range`, a port number of 0 is replaced by one
 * from that side's range. Warns if the kernel grants a smaller buffer than a URI or a setting asked
 * for. */
int port_numbers_open(struct conductor *c, const struct endpoint_record *endpoint,
                      const struct os_socket_params *params, bool use_range, struct address *bound,
                      struct error *err);

/* These mark a port number as in use by `holder`, and as free again. The choice from a range skips
 * those in use. */
void port_numbers_hold(struct conductor *c, enum endpoint_side side, uint16_t port, void *holder);
void port_numbers_drop(struct conductor *c, enum endpoint_side side, uint16_t port,
                       const void *holder);
