/* orders.h: skua-orders.dat, through which an operator tells a running driver to act.
 *
 * Only the driver's user and root can open the file, and that is the whole of the access check. A
 * tool takes the file's lock, writes an order with the next serial number, and waits for the answer
 * that has the same number.
 *
 * Threads:   the holder of the lock writes the order, and the conductor the answer.
 * Ownership: a view of memory that the caller has mapped.
 * Restart:   each driver makes a new file, so an order that was not answered is lost. */
#pragma once

#include "shm/slot.h"

#define ORDERS_FILE_NAME "skua-orders.dat"

enum { ORDERS_MAGIC = 0x7264724F, ORDERS_VERSION = 1 };

enum order_kind {
    ORDER_EVICT = 1,     /* source_id, subscription_id */
    ORDER_TRACE_ON = 2,  /* stream_id */
    ORDER_TRACE_OFF = 3, /* nothing */
};

struct order {
    uint64_t serial;
    /* On the wall clock. After it the order is void, since the tool has given up. */
    int64_t expiry_ms;
    int32_t kind, stream_id;
    int64_t source_id, subscription_id; /* Registration ids. */
};

struct order_answer {
    uint64_t serial;
    int64_t is_done;
    char text[496]; /* Why it was not done, or what there is to know. Terminated. */
};

struct orders_file {
    uint32_t magic, version;
    uint64_t order_slot[1 + sizeof(struct order) / 8];
    uint64_t unused_56[9];
    uint64_t answer_slot[1 + sizeof(struct order_answer) / 8];
};
_Static_assert(sizeof(struct orders_file) == 648, "read by other releases");

static inline bool orders_are_readable(const struct orders_file *file, size_t length)
{
    return length >= sizeof *file && file->magic == ORDERS_MAGIC && file->version == ORDERS_VERSION;
}

static inline struct slot *orders_order(struct orders_file *file)
{
    return (struct slot *)file->order_slot;
}

static inline struct slot *orders_answer(struct orders_file *file)
{
    return (struct slot *)file->answer_slot;
}
