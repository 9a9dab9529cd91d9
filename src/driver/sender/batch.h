/* batch.h: datagrams that wait for one system call, as descriptors that point into the term.
 *
 * Datagrams of equal length are gathered into one message, which the kernel or the network card
 * cuts up again. The last of a message may be shorter, and then closes it.
 *
 * Threads:   sender only.
 * Ownership: the agent has one, which it fills and flushes for one endpoint at a time. */
#pragma once

#include "driver/sender/destinations.h"
#include "os/socket.h"
#include "wire/control.h"

#define BATCH_MESSAGES 128
#define BATCH_SPANS 2560
#define BATCH_HEADERS (BATCH_SPANS / 2)
#define BATCH_SEGMENTS OS_MAX_SEGMENTS

enum send_kind { SEND_NEW_DATA, SEND_REPAIR, SEND_HEARTBEAT, SEND_SIGNAL, SEND_KIND_COUNT };

struct send_budget {
    int32_t messages;
    int32_t length; /* No message is begun beyond it. */
};

struct send_message {
    const struct send_destinations *to;
    enum send_kind kind;
    int32_t first_span, span_count;
    int32_t length, segment_length, datagram_count;
    int64_t end_position; /* Of new data; always a frame boundary. */
};

struct send_batch {
    int32_t longest_segment; /* Longer datagrams travel alone. */

    /* Of the datagrams that are being added. */
    const struct send_destinations *to;
    enum send_kind kind;
    struct send_budget budget; /* Counts from the start of the batch. */
    bool is_open;              /* The last message may take more. */

    int32_t length;
    int32_t message_count, span_count, header_count;
    struct send_message messages[BATCH_MESSAGES];
    struct os_span spans[BATCH_SPANS];
    struct wire_data headers[BATCH_HEADERS];
    int32_t signals_length;
    uint8_t signals[BATCH_SEGMENTS * WIRE_CONTROL_CAPACITY];

    /* Each message once for each of its destinations, and the index of that message. */
    ARRAY(struct os_train) copies;
    ARRAY(int32_t) originals;
};

void send_batch_free(struct send_batch *batch);

/* Empties it. */
void send_batch_begin(struct send_batch *batch, int32_t longest_segment);

/* Says what follows, and how much of it there may be. */
void send_batch_aim(struct send_batch *batch, const struct send_destinations *to,
                    enum send_kind kind, struct send_budget budget);

/* Whether another message may be begun, however many datagrams it gets. */
static inline bool send_batch_has_room(const struct send_batch *batch)
{
    return batch->message_count < batch->budget.messages && batch->length < batch->budget.length &&
           batch->span_count <= BATCH_SPANS - 2 * BATCH_SEGMENTS &&
           batch->header_count <= BATCH_HEADERS - BATCH_SEGMENTS;
}

/* Makes the next datagram begin a message. */
static inline void send_batch_break(struct send_batch *batch)
{
    batch->is_open = false;
}

/* Adds one datagram: a copy of `header`, unless that is NULL, and then `length` bytes, which must
 * stay where they are until the flush. False if there is no room. */
bool send_batch_add(struct send_batch *batch, const struct wire_data *header, const void *bytes,
                    int32_t length);

/* Adds a copy of a control frame. A batch has room for BATCH_SEGMENTS of them. */
void send_batch_add_signal(struct send_batch *batch, const struct send_destinations *to,
                           const void *bytes, size_t length);

/* Says how far the stream has come once the last message is sent. */
static inline void send_batch_mark(struct send_batch *batch, int64_t end_position)
{
    batch->messages[batch->message_count - 1].end_position = end_position;
}

/* How many datagrams of this length fit in one message. */
static inline int32_t send_batch_segments(int32_t segment_length)
{
    return (int32_t)clamp_i64(OS_MAX_SEND_LENGTH / segment_length, 1, BATCH_SEGMENTS);
}
