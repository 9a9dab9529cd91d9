/* outbox.h: gathers the control frames of one cycle, and sends them in few system calls.
 *
 * Each frame is a datagram of its own, since a stock sender reads only the first frame of one.
 * Frames of equal length for one peer leave as one offloaded message. A frame that the socket does
 * not take is counted and dropped: each kind is repeated by its own timer.
 *
 * Threads:   receiver only.
 * Ownership: embedded in the receiver. Flush it before giving back a socket. */
#pragma once

#include "driver/context.h"
#include "net/random_loss.h"
#include "os/socket.h"

#define OUTBOX_LENGTH 8192

struct outbox {
    const struct driver_context *context;
    struct random_loss loss;
    int socket; /* Of all that is waiting. */
    int32_t count;
    size_t used_length;
    struct os_message messages[OS_BATCH_CAPACITY];
    struct os_span spans[OS_BATCH_CAPACITY];
    struct address destinations[OS_BATCH_CAPACITY];
    struct address locals[OS_BATCH_CAPACITY];
    uint8_t bytes[OUTBOX_LENGTH];

    /* The last lasting failure, for the owner to report and clear. */
    int failed_errno;
    struct address failed_destination;
};

void outbox_init(struct outbox *outbox, const struct driver_context *context);

/* Where a control frame goes, and from where. */
struct outbox_route {
    int socket;
    const struct address *destination;
    const struct address *local; /* With ADDRESS_NONE, the system chooses. */
};

void outbox_add(struct outbox *outbox, struct outbox_route route, const void *frame, size_t length);

/* Returns how many messages were waiting. */
int outbox_flush(struct outbox *outbox);
