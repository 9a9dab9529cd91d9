#include "os/names.h"

#include "os/kernel.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <stdio.h>

int os_host_lookup(const char *name, struct address *address, struct error *err)
{
    struct addrinfo hints = {.ai_family = AF_UNSPEC, .ai_socktype = SOCK_DGRAM};
    struct addrinfo *found = NULL;
    int rc = getaddrinfo(name, NULL, &hints, &found);
    if (rc != 0 || !found)
        return error_refuse(err, ERROR_UNKNOWN_HOST, "looking up %s in /etc/hosts and DNS gave: %s",
                            name, gai_strerror(rc));

    const struct addrinfo *ipv4 = found;
    while (ipv4 && ipv4->ai_family != AF_INET)
        ipv4 = ipv4->ai_next;
    *address = address_of_kernel((ipv4 ? ipv4 : found)->ai_addr);
    freeaddrinfo(found);
    return 0;
}

static int32_t prefix_length_of(const struct sockaddr *netmask)
{
    struct address mask = netmask ? address_of_kernel(netmask) : (struct address){0};
    int32_t bits = 0;
    for (size_t i = 0; i < sizeof mask.bytes; i++)
        bits += __builtin_popcount(mask.bytes[i]);
    return bits;
}

int32_t os_interfaces(struct os_interface *interfaces, int32_t capacity, struct error *err)
{
    struct ifaddrs *all = NULL;
    if (getifaddrs(&all) < 0)
        return error_set(err, errno, "cannot list the network interfaces%s",
                         kernel_descriptor_remedy(errno));

    int32_t count = 0;
    for (const struct ifaddrs *one = all; one && count < capacity; one = one->ifa_next) {
        if (!one->ifa_addr || address_of_kernel(one->ifa_addr).family == ADDRESS_NONE)
            continue;
        struct os_interface *interface = &interfaces[count++];
        *interface = (struct os_interface){.index = if_nametoindex(one->ifa_name),
                                           .address = address_of_kernel(one->ifa_addr),
                                           .prefix_length = prefix_length_of(one->ifa_netmask),
                                           .up = (one->ifa_flags & IFF_UP) != 0,
                                           .multicast = (one->ifa_flags & IFF_MULTICAST) != 0,
                                           .loopback = (one->ifa_flags & IFF_LOOPBACK) != 0};
        snprintf(interface->name, sizeof interface->name, "%s", one->ifa_name);
    }
    freeifaddrs(all);
    return count;
}
