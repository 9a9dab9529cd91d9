/* lossy_port.h: a port that drops datagrams on purpose, so that users can test their recovery.
 *
 * Ownership: the port owns the one that it wraps, and borrows its losses. */
#pragma once

#include "net/interceptors.h"
#include "net/port.h"
#include "net/random_loss.h"

/* An agent's ports share these, so that one seed gives one sequence of losses. */
struct port_losses {
    struct interceptors interceptors; /* They see incoming datagrams only. */
    struct random_loss incoming, outgoing;
};

/* Returns `inner` itself if nothing is to be lost. */
struct port *lossy_port_wrap(struct port *inner, struct port_losses *losses);
