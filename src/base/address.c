#include "base/address.h"

#include <arpa/inet.h>
#include <stdio.h>

struct address_text address_host_text(const struct address *address)
{
    struct address_text out = {""};
    if (address->family != ADDRESS_NONE)
        inet_ntop(address->family == ADDRESS_IPV6 ? AF_INET6 : AF_INET, address->bytes, out.text,
                  sizeof out.text);
    return out;
}

struct address_text address_text(const struct address *address)
{
    struct address_text out = {""};
    if (address->family != ADDRESS_NONE)
        snprintf(out.text, sizeof out.text,
                 address->family == ADDRESS_IPV6 ? "[%.46s]:%d" : "%.46s:%d",
                 address_host_text(address).text, address->port);
    return out;
}

bool address_parse_host(const char *host, struct address *address)
{
    *address = (struct address){0};
    if (inet_pton(AF_INET, host, address->bytes) == 1)
        address->family = ADDRESS_IPV4;
    else if (inet_pton(AF_INET6, host, address->bytes) == 1)
        address->family = ADDRESS_IPV6;
    return address->family != ADDRESS_NONE;
}

bool address_is_wildcard(const struct address *address)
{
    return address_same_host(address, &(struct address){.family = address->family});
}

bool address_is_multicast(const struct address *address)
{
    if (address->family == ADDRESS_IPV6)
        return address->bytes[0] == 0xFF;
    return (address->bytes[0] & 0xF0) == 0xE0;
}

bool address_is_loopback(const struct address *address)
{
    if (address->family == ADDRESS_IPV6)
        return address_same_host(address,
                                 &(struct address){.family = ADDRESS_IPV6, .bytes[15] = 1});
    return address->bytes[0] == 127;
}

bool address_in_subnet(const struct address *address, const struct address *subnet, int prefix)
{
    if (address->family != subnet->family)
        return false;
    for (int i = 0; i < address_length(address) && prefix > 0; i++, prefix -= 8) {
        int mask = prefix >= 8 ? 0xFF : 0xFF << (8 - prefix);
        if ((address->bytes[i] ^ subnet->bytes[i]) & mask)
            return false;
    }
    return true;
}
