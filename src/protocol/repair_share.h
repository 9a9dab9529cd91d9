/* repair_share.h: divides the repairs that a path can carry among the streams that share it.
 *
 * Each stream times its own NAKs. Hundreds of them behind one full queue would therefore ask for
 * many times what the path delivers, and their repairs would keep the queue full for ever. So the
 * streams that have to ask again form a *pool*, which asks for little more than arrives, and each
 * member has an equal share of that.
 *
 * Threads:   receiver only.
 * Ownership: the pool is embedded in its host's entry, and each share in its image.
 * Restart:   soft state. */
#pragma once

#include "base/bits.h"

/* Zeroed memory is an empty pool. */
struct repair_pool {
    int32_t member_count;
    double earned_length; /* By each member, since the pool began. */
    int64_t earned_ns;    /* When the passing of time was last added to it. */
};

struct repair_share {
    double spent_length; /* On the scale of the pool's `earned_length`. */
};

void repair_share_join(struct repair_share *share, struct repair_pool *pool, int64_t now_ns);
void repair_share_leave(struct repair_pool *pool);

/* So many bytes have arrived over the pool's path, for a member or for another stream. */
void repair_pool_on_arrival(struct repair_pool *pool, int64_t length);

/* A gap that a stream would like to ask for again. */
struct repair_wish {
    int64_t length;
    int64_t least_length; /* A shorter part of it is of no use. */
    bool is_first;        /* No gap of the stream lies before it. */
};

/* Returns how many of the gap's bytes the stream may ask for again now, and charges them to
 * its share. */
int64_t repair_share_spend(struct repair_share *share, struct repair_pool *pool,
                           struct repair_wish wish, int64_t now_ns);
