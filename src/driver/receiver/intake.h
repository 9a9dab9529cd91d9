/* intake.h: reads a socket in batches, and hands each datagram to whatever it is for.
 *
 * Datagrams that continue one stream form a run, which costs one look-up, one copy where they lie
 * side by side, and one move of the gate.
 *
 * Threads:   receiver only.
 * Ownership: owns the buffers that all sockets share. */
#pragma once

#include "driver/receiver/state.h"

struct intake *intake_open(struct receiver *receiver);
void intake_close(struct intake *intake);

/* Returns how many messages it read. */
int intake_read(struct intake *intake, struct transport *transport);
