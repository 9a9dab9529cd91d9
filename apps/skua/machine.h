/* machine.h: facts about this machine, from /proc. */
#pragma once

#include "base/address.h"

#include <stddef.h>
#include <stdint.h>

/* The number in a sysctl such as "net.core.rmem_max", or -1 if it cannot be read. */
int64_t machine_sysctl(const char *name);

void machine_cpu_model(char *model, size_t capacity);

/* How many CPUs' worth of time the container may use, or 0 if that is not limited. */
double machine_cpu_quota(void);

struct port_drops {
    int64_t by_port_number[UINT16_MAX + 1];
};

/* Adds the datagrams that UDP sockets have dropped for want of buffer space, in the network of the
 * process `pid`, or in this one's if that is 0. */
void machine_udp_drops(int64_t pid, struct port_drops *drops);

/* False only if that process is known to be in another network namespace. */
bool machine_shares_network(int64_t pid);

/* How this host would reach an address. It is zeroed if there is no route. */
struct machine_route {
    struct address local;
    int32_t mtu; /* The link's, or a lower one that the kernel has learnt from the path. */
};

/* Sends nothing. */
struct machine_route machine_route(const struct address *to);

/* 0 if it cannot be found. */
int32_t machine_interface_mtu(const char *name);

/* What the IP and UDP headers add to a datagram. */
static inline int32_t machine_ip_overhead(const struct address *address)
{
    return address->family == ADDRESS_IPV6 ? 48 : 28;
}
