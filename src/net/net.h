/* net.h: what all the ports of one agent share, and the place where their kinds are stacked.
 *
 * An agent reads one port at a time, so one set of receive buffers serves all its ports.
 *
 * Threads:   one. The sender, the receiver and gossip each open a net of their own.
 * Ownership: it owns the buffers and the state of deliberate loss. Close its ports before it. */
#pragma once

#include "config/config.h"
#include "net/port.h"
#include "net/sealed/sealed_port.h"

struct net;
struct trace;

struct net_params {
    int32_t slot_count;        /* The most trains that one port_receive brings. */
    int32_t slot_length;       /* A longer train is truncated; OS_GRO_LENGTH takes any. */
    bool may_segment;          /* Trains may be handed to the kernel's segmentation offload. */
    const struct trace *trace; /* May be NULL. */

    struct sealer_params sealing; /* Its ports are sealed if this has a `security`. */

    /* Loss on purpose. Each may be NULL for none, and need not outlive the call. */
    const struct config *interceptors; /* The settings that name them. */
    const struct loss_config *incoming_loss, *outgoing_loss;
    uint64_t seed; /* For a loss whose settings give none. */
};

struct net *net_open(const struct net_params *params);

/* NULL is ignored. */
void net_close(struct net *net);

/* Does what has fallen due at its ports, such as their handshakes. Call it in each cycle that
 * begins at or after the deadline, which any send or receive may bring forward. */
void net_tend(struct net *net, int64_t now_ns);
int64_t net_next_deadline(const struct net *net);

/* The two sockets are the same one, except where a multicast sender hears its control group. */
struct port *net_open_port(struct net *net, int send_socket, int receive_socket,
                           const struct port_channel *channel);

/* The same, but never sealed. */
struct port *net_open_plain_port(struct net *net, int send_socket, int receive_socket);
