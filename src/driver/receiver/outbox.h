/* outbox.h: gathers the control frames of one cycle, and hands them to their port in few batches.
 *
 * Each frame is a datagram of its own, since a stock sender reads only the first frame of one.
 * Frames of equal length for one peer form a train. A frame that the port does not take is counted
 * and dropped, because every kind of control frame is repeated by a timer of its own.
 *
 * Threads:   receiver only.
 * Ownership: embedded in the agent. Flush it before closing a port. */
#pragma once

#include "driver/context.h"
#include "net/port.h"

#define OUTBOX_LENGTH 8192

struct outbox {
    const struct driver_context *context;
    struct port *port; /* All the trains that wait are for this one. */
    int32_t count;
    size_t used_length;
    struct os_train trains[OS_BATCH_CAPACITY];
    struct os_span spans[OS_BATCH_CAPACITY];
    struct address destinations[OS_BATCH_CAPACITY];
    struct address locals[OS_BATCH_CAPACITY];
    uint8_t bytes[OUTBOX_LENGTH];

    /* The last failure that was more than a full queue. The owner reports it and clears it. */
    int failed_errno;
    struct address failed_destination;
};

/* Where a control frame goes, and from where. */
struct outbox_route {
    struct port *port;
    const struct address *destination;
    const struct address *local; /* With ADDRESS_NONE, the system chooses. */
};

/* Copies the frame. It may first flush those that wait, to make room. */
void outbox_add(struct outbox *outbox, struct outbox_route route, const void *frame, size_t length,
                int64_t now_ns);

void outbox_flush(struct outbox *outbox, int64_t now_ns);
