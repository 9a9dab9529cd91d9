/* names.h: host names and network interfaces.
 *
 * Threads: any. A look-up can block for many seconds, so agents leave it to a worker. */
#pragma once

#include "base/address.h"
#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

/* Finds the host's first IPv4 address, or else its first IPv6 one, with port 0. Literals are
 * accepted. Fails with ERROR_UNKNOWN_HOST. */
int os_host_lookup(const char *name, struct address *address, struct error *err);

#define OS_INTERFACE_NAME_CAPACITY 16

/* One address of one interface. */
struct os_interface {
    char name[OS_INTERFACE_NAME_CAPACITY];
    uint32_t index;
    struct address address;
    int32_t prefix_length;
    bool up, multicast, loopback;
};

/* Stores the first `capacity` and returns how many it stored, or a negative value. */
int32_t os_interfaces(struct os_interface *interfaces, int32_t capacity, struct error *err);
