/* feedback.h: takes the control frames that receivers send to an endpoint.
 *
 * Threads: sender only.
 * Trust:   every byte comes from the network. An invalid frame is counted and ignored. */
#pragma once

#include "driver/sender/endpoint.h"

/* Reads the endpoint's port once, and acts on each frame. Returns what the port brought. */
struct port_received feedback_read(struct sender_endpoint *endpoint);
