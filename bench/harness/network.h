/* network.h: the benchmark's own network namespace, the conditions on its device, and a second
 * namespace behind a veth pair.
 *
 * Threads: the main one, before any other exists. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

#define NETWORK_NEAR_ADDRESS "10.0.0.1"
#define NETWORK_FAR_ADDRESS "10.0.0.2"

struct network_conditions {
    bool veth;        /* The device is a veth pair to a second namespace, and not the loopback. */
    bool no_offload;  /* Each datagram crosses the device alone. */
    int loss_percent; /* Of the datagrams to `lossy_port`. */
    int lossy_port;
    int far_namespace; /* With `veth`: a descriptor, from network_impose until network_lift. */
};

/* Moves this process into a new namespace that has a loopback device and nothing else. */
int network_enter_namespace(struct error *err);

/* Only after network_enter_namespace has succeeded: elsewhere they would change the host. */
int network_impose(struct network_conditions *conditions, struct error *err);
int network_lift(const struct network_conditions *conditions, struct error *err);

/* Moves this process into the namespace that the descriptor names. */
int network_join(int namespace, struct error *err);
