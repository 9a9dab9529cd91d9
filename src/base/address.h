/* address.h: an IPv4 or IPv6 address with a port, as a plain value that can be compared and
 * stored. Pure functions. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum address_family { ADDRESS_NONE = 0, ADDRESS_IPV4 = 1, ADDRESS_IPV6 = 2 };

struct address {
    uint16_t family;
    uint16_t port;     /* Host order. */
    uint32_t scope;    /* Interface index of a link-local IPv6 address, else 0. */
    uint8_t bytes[16]; /* Network order. IPv4 uses the first four, and the rest are zero. */
};
_Static_assert(sizeof(struct address) == 24, "stored in durable records");

/* Returned by value, so that `address_text(&a).text` can be an argument of a format. */
struct address_text {
    char text[64];
};

/* "127.0.0.1:80" or "[::1]:80"; empty for ADDRESS_NONE. */
struct address_text address_text(const struct address *address);

/* "127.0.0.1" or "::1". */
struct address_text address_host_text(const struct address *address);

/* Reads a numeric host without brackets, scope or port. False if it is not one. */
bool address_parse_host(const char *host, struct address *address);

bool address_is_wildcard(const struct address *address);
bool address_is_multicast(const struct address *address);
bool address_is_loopback(const struct address *address);

/* True if the families are equal, and so are the first `prefix` bits. */
bool address_in_subnet(const struct address *address, const struct address *subnet, int prefix);

static inline int address_length(const struct address *address)
{
    return address->family == ADDRESS_IPV6 ? 16 : 4;
}

static inline bool address_same_host(const struct address *a, const struct address *b)
{
    return a->family == b->family && memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}

/* The scope is left out: the kernel reports one where a URI may give none. */
static inline bool address_equal(const struct address *a, const struct address *b)
{
    return a->port == b->port && address_same_host(a, b);
}
