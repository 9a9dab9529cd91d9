/* intake.h: reads a socket in batches, and hands each datagram to its image, or to setups.h if its
 * session has none.
 *
 * Threads:   receiver only.
 * Ownership: owns the buffers that all sockets share. */
#pragma once

#include "driver/receiver/setups.h"

struct intake;

struct intake *intake_open(struct receiver_agent *agent, struct setups *setups);
void intake_close(struct intake *intake);

/* Reads once, and returns how many trains of datagrams that brought. */
int intake_read(struct intake *intake, struct receiver_transport *transport);
