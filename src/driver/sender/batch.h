/* batch.h: datagrams that wait for one system call. It points to their bytes in the log.
 *
 * Datagrams of equal length are gathered into one *train*, which the kernel or the network card
 * cuts up again. The last datagram of a train may be shorter, and then closes it.
 *
 * Threads:   sender only.
 * Ownership: the agent has one, which it fills and flushes for one endpoint at a time. */
#pragma once

#include "driver/sender/destinations.h"
#include "os/socket.h"
#include "wire/control.h"

#define BATCH_TRAINS 128
#define BATCH_SPANS 2560
#define BATCH_HEADERS (BATCH_SPANS / 2)
#define BATCH_SEGMENTS OS_MAX_SEGMENTS /* The most datagrams in one train. */

enum send_kind {
    SEND_NEW_DATA,
    SEND_REPAIR,
    SEND_PARITY,
    SEND_HEARTBEAT,
    SEND_CONTROL,
    SEND_KIND_COUNT
};

struct send_budget {
    int32_t trains;
    int32_t length; /* Once this many bytes have been added, no further train is begun. */
};

struct send_train {
    const struct send_destinations *targets;
    enum send_kind kind;
    int32_t first_span, span_count;
    int32_t length, segment_length, datagram_count;
    int64_t end_position; /* Where its new data ends, which is always a frame boundary. */
};

struct send_batch {
    int32_t longest_segment; /* Longer datagrams travel alone. */
    int32_t overhead;        /* What the port adds to each datagram. */

    /* These describe the datagrams that are being added. */
    const struct send_destinations *targets;
    enum send_kind kind;
    struct send_budget budget; /* Its limits are totals for the whole batch. */
    bool is_open;              /* The last train may take more datagrams. */

    int64_t padding_end_position; /* Where the last padding in the batch ends; 0 for none. */
    int32_t length;
    int32_t train_count, span_count, header_count;
    struct send_train trains[BATCH_TRAINS];
    struct os_span spans[BATCH_SPANS];
    struct wire_data headers[BATCH_HEADERS];
    int32_t controls_length;
    uint8_t controls[BATCH_SEGMENTS * WIRE_CONTROL_CAPACITY];

    /* `addressed` lists each train once for each of its targets. `originals` has, for each of those
     * entries, the train's index in `trains`. */
    ARRAY(struct os_train) addressed;
    ARRAY(int32_t) originals;
};

void send_batch_free(struct send_batch *batch);

/* Empties the batch. */
void send_batch_begin(struct send_batch *batch, int32_t longest_segment, int32_t overhead);

/* Says who gets the datagrams that follow, of what kind they are, and how many there may be. */
void send_batch_aim(struct send_batch *batch, const struct send_destinations *targets,
                    enum send_kind kind, struct send_budget budget);

/* Whether another train may be begun, however many datagrams it gets. */
static inline bool send_batch_has_room(const struct send_batch *batch)
{
    return batch->train_count < batch->budget.trains && batch->length < batch->budget.length &&
           batch->span_count <= BATCH_SPANS - 2 * BATCH_SEGMENTS &&
           batch->header_count <= BATCH_HEADERS - BATCH_SEGMENTS;
}

/* Makes the next datagram begin a train. */
static inline void send_batch_break(struct send_batch *batch)
{
    batch->is_open = false;
}

/* Adds one datagram: a copy of `header`, unless that is NULL, and then `length` bytes, which must
 * stay where they are until the flush. False if there is no room. */
bool send_batch_add(struct send_batch *batch, const struct wire_data *header, const void *bytes,
                    int32_t length);

/* Adds a copy of a control frame. A batch has room for BATCH_SEGMENTS of them. */
void send_batch_add_control(struct send_batch *batch, const struct send_destinations *targets,
                            const void *bytes, size_t length);

/* Says how far the publication will have come once the last train is sent. */
static inline void send_batch_mark(struct send_batch *batch, int64_t end_position)
{
    batch->trains[batch->train_count - 1].end_position = end_position;
}

/* Fills `addressed` and `originals`. `turn` picks the target that is listed first, so that a caller
 * can have them take turns. A target whose name does not resolve is left out. */
void send_batch_address(struct send_batch *batch, size_t turn, bool reports_drops);

/* How many datagrams of this length fit in one train. */
static inline int32_t send_batch_segments(int32_t segment_length)
{
    return (int32_t)clamp_i64(OS_MAX_SEND_LENGTH / segment_length, 1, BATCH_SEGMENTS);
}
