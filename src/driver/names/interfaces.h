/* interfaces.h: picks the local network interface that a channel's `interface` parameter means.
 *
 * Threads:   any. It asks the kernel for the list of interfaces, which does not block.
 * Ownership: keeps nothing. */
#pragma once

#include "base/address.h"
#include "base/error.h"

struct interface_query {
    enum address_family family; /* Of the channel's endpoint, group or control address. */
    bool is_multicast;
    const char *name; /* From `{name}`; else NULL or empty. */
    struct address
        address; /* Family ADDRESS_NONE if no address is given. The port always counts. */
    int prefix;  /* Bits of `address` that must match. */
};

struct interface_choice {
    struct address address; /* The interface's own, or the wildcard, with the query's port. */
    uint32_t index;         /* 0 with the wildcard. */
};

/* With neither name nor address, unicast gets the wildcard and multicast the best interface. */
int interface_choose(const struct interface_query *query, struct interface_choice *choice,
                     struct error *err);
