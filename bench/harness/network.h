/* network.h: the benchmark's own network namespace, and the conditions on its loopback device.
 *
 * Threads: the main one, before any other exists. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

struct network_conditions {
    bool no_offload;  /* Each datagram crosses the device alone. */
    int loss_percent; /* Of the datagrams to `lossy_port`. */
    int lossy_port;
};

/* Moves this process into a new namespace that has a loopback device and nothing else. */
int network_enter_namespace(struct error *err);

/* Only after network_enter_namespace has succeeded: elsewhere they would change the host. */
int network_impose(const struct network_conditions *conditions, struct error *err);
int network_lift(const struct network_conditions *conditions, struct error *err);
