#include "net/sealed/channel.h"

#include "base/random.h"

static uint16_t group_digest(const struct port_channel *channel)
{
    /* A member sends to the control group, whose last byte is one above that of the data group. */
    struct address group = channel->group;
    if (channel->role == CHANNEL_RECEIVER)
        group.bytes[group.family == ADDRESS_IPV4 ? 3 : 15]--;
    uint64_t halves[2];
    memcpy(halves, group.bytes, sizeof halves);
    return (uint16_t)random_mix(halves[0] ^ random_mix(halves[1]));
}

static bool learn_bound_port_number(struct sealed_port *port)
{
    struct os_socket_info info;
    struct error ignored;
    if (port->bound_port_number == 0 &&
        os_socket_describe(port->channel.socket, &info, &ignored) == 0)
        port->bound_port_number = info.local.port;
    return port->bound_port_number != 0;
}

bool sealed_channel_describe(struct sealed_port *port, const struct address *remote,
                             struct sealed_channel *channel)
{
    const struct port_channel *own = &port->channel;
    *channel = (struct sealed_channel){.role = (uint8_t)own->role,
                                       .is_multicast = sealed_port_is_multicast(port)};
    if (own->role == CHANNEL_GOSSIP)
        return true;
    if (channel->is_multicast) {
        channel->endpoint_port = own->port_number;
        channel->group_digest = group_digest(own);
        return true;
    }
    if (own->role == CHANNEL_SENDER && !own->listens) {
        channel->endpoint_port = sealed_channel_port_number(port, remote);
        return true;
    }
    if (!learn_bound_port_number(port))
        return false;
    if (own->role == CHANNEL_SENDER) {
        channel->control_port = port->bound_port_number;
    } else {
        channel->endpoint_port = port->bound_port_number;
        channel->control_port = own->listens ? 0 : own->port_number;
    }
    return true;
}

bool sealed_channels_match(const struct sealed_channel *a, const struct sealed_channel *b)
{
    if (a->role == CHANNEL_GOSSIP || b->role == CHANNEL_GOSSIP)
        return a->role == b->role;
    /* A sender names only one of the two ports. */
    return a->role != b->role && a->is_multicast == b->is_multicast &&
           a->group_digest == b->group_digest &&
           ((a->endpoint_port != 0 && a->endpoint_port == b->endpoint_port) ||
            (a->control_port != 0 && a->control_port == b->control_port));
}

void sealed_channel_bind(const struct sealed_channel *channel, struct sealed_secret *secret)
{
    uint8_t bound[OS_SECRET_LENGTH];
    os_hmac(secret->bytes, channel, sizeof *channel, bound);
    memcpy(secret->bytes, bound, sizeof bound);
    explicit_bzero(bound, sizeof bound);
}
