/* host_port.h: addresses and interfaces as people write them. Names are not looked up here.
 *
 * Threads:   none.
 * Ownership: plain data with no pointers; allocates nothing. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/address.h"
#include "base/error.h"
#include "config/chars.h"

#define HOST_CAPACITY 384
#define HOST_PORT_CAPACITY (HOST_CAPACITY + 32)
#define INTERFACE_NAME_CAPACITY 16

/* name:port, a.b.c.d:port, [v6]:port or [v6%scope]:port */
struct host_port {
    bool set;
    bool literal; /* `address` holds the host and port, so no look-up is needed. */
    uint16_t port;
    struct address address;              /* Its scope is filled in if written as a number. */
    char scope[INTERFACE_NAME_CAPACITY]; /* A scope written as an interface's name. */
    char host[HOST_CAPACITY];            /* Without brackets and scope. */
    char text[HOST_PORT_CAPACITY];       /* As written. */
};

/* host[:port][/prefix], [v6][:port][/prefix] or {name}[:port] */
struct interface_spec {
    bool set;
    char name[INTERFACE_NAME_CAPACITY]; /* The name between braces, or empty for the other forms. */
    /* With a name in braces, only the port and the text are filled in. */
    struct host_port at;
    int prefix_bits; /* -1 if not written: the whole address must match. */
};

/* `text` need not end in a NUL. Failures have ERROR_GENERIC and EINVAL. */
int host_port_parse(const char *text, size_t length, struct host_port *out, struct error *err);
int interface_spec_parse(const char *text, size_t length, struct interface_spec *out,
                         struct error *err);

/* Parses the same text for a caller that words its own error. Returns NULL, or a phrase that says
 * what is wrong. */
const char *host_port_read(struct chars text, struct host_port *out);
const char *interface_spec_read(struct chars text, struct interface_spec *out);
