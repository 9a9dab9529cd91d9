/* port.h: the one way to the network. Whatever the driver sends or receives passes through a port.
 *
 * The `udp` port is the only one that touches a socket. Every other kind wraps a port, and adds one
 * thing to it: `sealed` encrypts datagrams, `lossy` drops them on purpose, and `traced` writes them
 * to the frame trace. net.h stacks them as the settings ask. A port works on batches, so it costs
 * one indirect call for each batch and none for a datagram.
 *
 * Threads:   the one that owns its `struct net`.
 * Ownership: it borrows its sockets, which the conductor opens and closes.
 * Restart:   soft state. A take-over passes the sockets, and new ports are opened on them. */
#pragma once

#include "os/socket.h"

struct port;

struct port_sent {
    int32_t count;          /* The first so many trains went out whole. */
    int32_t partial_length; /* So many bytes of the next one went too, as whole datagrams. */
    enum os_send_stop stop; /* Why the rest did not. It is never OS_SEND_OFFLOAD_REFUSED. */
    int os_errno;
};

/* The slots and their bytes may be changed, and last until any port of the net receives again. */
struct port_received {
    struct os_slot *slots; /* Each holds one train, in its one span. */
    int32_t count;
    bool is_full; /* The socket gave as many as were asked for, so more may be waiting. */
    int os_errno; /* 0, or why nothing was read. ECONNREFUSED is a peer's "port unreachable". */
};

/* What a kind of port does. It leaves out a function to have the port that it wraps do the job. */
struct port_kind {
    struct port_sent (*send)(struct port *port, const struct os_train *trains, int32_t count,
                             int64_t now_ns);
    struct port_received (*receive)(struct port *port, int32_t most_trains);
    void (*close)(struct port *port); /* Frees what the port owns beside itself. */
    void (*set_target)(struct port *port, const struct address *target);
    int (*tend)(struct port *port, int64_t now_ns, struct error *err);
    void (*on_black_hole)(struct port *port, int64_t now_ns);
    int32_t overhead; /* The bytes that it adds to each datagram. */
};

/* Each kind's own state begins with this, and is one allocation. */
struct port {
    const struct port_kind *kind;
    struct port *inner; /* The port that it wraps; NULL for `udp`. */
    /* See port_longest_segment. It may point into the wrapped port. */
    const int32_t *longest_segment;
};

/* Frees the port and those that it wraps, and leaves the sockets open. NULL is ignored. */
void port_close(struct port *port);

/* The longest datagrams that are worth gathering into a train now; 0 without segmentation offload.
 * The port takes a train of longer ones too, but then makes a system call for each datagram. */
static inline int32_t port_longest_segment(const struct port *port)
{
    return *port->longest_segment;
}

/* The bytes that are added to each datagram on its way. A train that leaves room for them within
 * OS_MAX_SEND_LENGTH does not have to be split. */
static inline int32_t port_overhead(const struct port *port)
{
    int32_t overhead = 0;
    for (; port; port = port->inner)
        overhead += port->kind->overhead;
    return overhead;
}

/* Sends trains in order, until one fails or has to wait. Each names its destination. None of their
 * bytes is needed once the call returns. */
static inline struct port_sent port_send(struct port *port, const struct os_train *trains,
                                         int32_t count, int64_t now_ns)
{
    while (!port->kind->send)
        port = port->inner;
    return port->kind->send(port, trains, count, now_ns);
}

/* Takes up to `most_trains` of what has arrived, and never waits. */
static inline struct port_received port_receive(struct port *port, int32_t most_trains)
{
    while (!port->kind->receive)
        port = port->inner;
    return port->kind->receive(port, most_trains);
}

/* Says that all trains go to this address from now on. The port then connects its socket when it
 * is next tended, which makes sending cheaper and keeps the datagrams of strangers out. */
void port_set_target(struct port *port, const struct address *target);

/* Does what has to be tried again or falls due with time. Call it after port_set_target, and then
 * about ten times a second. A failure leaves the port usable. */
int port_tend(struct port *port, int64_t now_ns, struct error *err);

/* Says that trains seem to vanish on their way, so that long datagrams travel alone for a while. */
void port_on_black_hole(struct port *port, int64_t now_ns);
