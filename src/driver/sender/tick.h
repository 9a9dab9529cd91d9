/* tick.h: an endpoint's regular work: heartbeats, repeats of SETUP frames, and time-outs.
 *
 * A *round* serves each of the endpoint's publications once, and takes SEND_TICK_NS. With many
 * publications it is made of several *steps*.
 *
 * Threads: sender only. */
#pragma once

#include "driver/sender/endpoint.h"

/* Plans the first step of a new endpoint. */
void tick_start(struct sender_endpoint *endpoint);

/* Does one step, and plans the next. */
void tick_step(struct sender_endpoint *endpoint);
