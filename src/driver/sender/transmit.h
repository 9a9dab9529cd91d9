/* transmit.h: hands the agent's batch to the kernel, for all destinations in one system call, and
 * deals with whatever the kernel does not take.
 *
 * Threads: sender only. */
#pragma once

#include "driver/sender/endpoint.h"

struct transmit_result {
    int64_t position;       /* The end of the new data that was taken; 0 if none was. */
    int32_t datagram_count; /* Of that data. */
    enum os_send_stop stop; /* Why the rest of the batch was not. */
};

static inline void transmit_begin(struct sender_endpoint *endpoint)
{
    send_batch_begin(&endpoint->sender->batch, endpoint->longest_segment);
}

/* A message with no destination counts as sent. So does one that fails for some of several, and
 * one that goes into the endpoint's debt. */
struct transmit_result transmit_flush(struct sender_endpoint *endpoint);

/* For a while, datagrams of this length or more travel alone. The kernel may refuse any segments,
 * or only those above the path's MTU, and a few refusals settle on the truth. */
void transmit_distrust_offload(struct sender_endpoint *endpoint, int32_t segment_length);

static inline bool transmit_is_in_debt(const struct sender_endpoint *endpoint)
{
    return endpoint->debt.owed.count > 0;
}

/* Returns the work done. */
int transmit_pay_debt(struct sender_endpoint *endpoint);
