/* transmit.h: hands the agent's batch to an endpoint's port, for all destinations in one call, and
 * deals with whatever the port does not take.
 *
 * Threads: sender only. */
#pragma once

#include "driver/sender/endpoint.h"

struct transmit_result {
    int64_t position;         /* The end of the new data that was sent; 0 if none was. */
    int32_t datagram_count;   /* How many datagrams that data made. */
    int32_t longest_datagram; /* The length of the longest of them. */
    enum os_send_stop stop;   /* Why the rest of the batch was not sent. */
};

/* Empties the agent's batch, to be filled for this endpoint. */
static inline void transmit_begin(struct sender_endpoint *endpoint)
{
    send_batch_begin(&endpoint->sender->batch, port_longest_segment(endpoint->port),
                     port_overhead(endpoint->port));
}

/* A train that has no destination counts as sent. So does one that fails for some of several
 * destinations, and one that goes into the endpoint's backlog. */
struct transmit_result transmit_flush(struct sender_endpoint *endpoint);
