/* channel.h: ties an association to one channel. Without that, the network could hand a stream to
 * another socket of a driver that has the right to it, and so to the wrong subscribers. */
#pragma once

#include "net/sealed/state.h"

/* Says what this port is to the one at `remote`. Returns false if its socket cannot be described
 * just now. An association is made only after this has succeeded. */
bool sealed_channel_describe(struct sealed_port *port, const struct address *remote,
                             struct sealed_channel *channel);

/* Whether the two are the ends of one channel. */
bool sealed_channels_match(const struct sealed_channel *a, const struct sealed_channel *b);

/* Makes a secret depend on the initiator's description, so that one which was altered on its way
 * leaves the ends with different keys. */
void sealed_channel_bind(const struct sealed_channel *channel, struct sealed_secret *secret);

/* The number by which rights name the channel. */
static inline uint16_t sealed_channel_port_number(const struct sealed_port *port,
                                                  const struct address *remote)
{
    if (port->channel.listens)
        return port->bound_port_number;
    return port->channel.port_number ? port->channel.port_number : remote->port;
}
