/* sealing.h: the way out through a sealed port. */
#pragma once

#include "net/sealed/state.h"

/* As port_send. A datagram that is held for a handshake, or for which its destination lacks the
 * right, counts as sent, as one would that the network had lost. */
struct port_sent sealing_send(struct sealed_port *port, const struct os_train *trains,
                              int32_t count);

/* Sends what was held for an address while no association with it was known to work. */
void sealing_release_held(struct sealed_port *port, const struct address *address);

/* Knocks again for the sake of what is held for the remote, or drops that once it is too old. */
void sealing_tend_held(struct sealed_port *port, struct remote *remote);
