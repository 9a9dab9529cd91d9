#include "net/port.h"

#include <stdlib.h>

void port_close(struct port *port)
{
    while (port) {
        struct port *inner = port->inner;
        if (port->kind->close)
            port->kind->close(port);
        free(port);
        port = inner;
    }
}

void port_set_target(struct port *port, const struct address *target)
{
    while (!port->kind->set_target)
        port = port->inner;
    port->kind->set_target(port, target);
}

int port_tend(struct port *port, int64_t now_ns, struct error *err)
{
    while (!port->kind->tend)
        port = port->inner;
    return port->kind->tend(port, now_ns, err);
}

void port_on_black_hole(struct port *port, int64_t now_ns)
{
    while (!port->kind->on_black_hole)
        port = port->inner;
    port->kind->on_black_hole(port, now_ns);
}
