/* intake.h: reads a batch from a transport's port, and hands each datagram to its image, or to
 * setups.h if its session has none.
 *
 * Threads:   receiver only.
 * Ownership: embedded in the receiver; allocates nothing. */
#pragma once

#include "driver/receiver/image/arrivals.h"
#include "driver/receiver/setups.h"

struct intake {
    struct receiver_agent *agent;
    struct setups *setups;
    struct origin origin; /* This and the kernel's timestamp describe the datagram in hand. */
    int64_t media_ns;
    struct arrival_run run; /* It is empty between two reads. */
};

/* Reads once, and returns how many trains of datagrams that brought. */
int intake_read(struct intake *intake, struct receiver_transport *transport);
