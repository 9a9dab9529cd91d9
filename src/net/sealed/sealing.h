/* sealing.h: the way out through a sealed port. */
#pragma once

#include "net/sealed/state.h"

/* As port_send. A datagram that is held for a handshake, or for which its destination lacks the
 * right, counts as sent, as one would that the network had lost. */
struct port_sent sealing_send(struct sealed_port *port, const struct os_train *trains,
                              int32_t count);

/* Sends what was held for an address while the port had no association with it. */
void sealing_release_held(struct sealed_port *port, const struct address *address);
