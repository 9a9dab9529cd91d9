#include "protocol/repair_share.h"

#include <math.h>

/* This is more than one, so that repairs speed up again once the path lets them through. */
#define ASKED_PER_ARRIVED_BYTE 1.2
/* While nothing arrives, a pool asks for 500 kB/s. */
#define LEAST_BYTES_PER_NS 0.0005
/* A member starts with its share of this and saves no more, but never less than the second length.
 * Ordinary loss therefore does not have to wait. */
#define POOL_SAVINGS_LENGTH (1.0 * MIB)
#define LEAST_SAVINGS_LENGTH (16.0 * KIB)

void repair_share_join(struct repair_share *share, struct repair_pool *pool, int64_t now_ns)
{
    if (pool->member_count++ == 0)
        pool->earned_ns = now_ns;
    share->spent_length = pool->earned_length - POOL_SAVINGS_LENGTH;
}

void repair_share_leave(struct repair_pool *pool)
{
    pool->member_count--;
}

void repair_pool_on_arrival(struct repair_pool *pool, int64_t length)
{
    if (pool->member_count > 0)
        pool->earned_length += ASKED_PER_ARRIVED_BYTE * (double)length / pool->member_count;
}

int64_t repair_share_spend(struct repair_share *share, struct repair_pool *pool,
                           struct repair_wish wish, int64_t now_ns)
{
    pool->earned_length +=
        LEAST_BYTES_PER_NS * (double)(now_ns - pool->earned_ns) / pool->member_count;
    pool->earned_ns = now_ns;
    /* A stream that is alone is held in check by its window and by its sender. */
    if (pool->member_count == 1)
        return wish.length;

    double most_credit = fmax(POOL_SAVINGS_LENGTH / pool->member_count, LEAST_SAVINGS_LENGTH);
    double credit = fmin(pool->earned_length - share->spent_length, most_credit);
    /* Subscribers wait for the first gap, so the others leave half of the savings to it. */
    double usable = wish.is_first ? credit : credit - most_credit / 2;
    if (usable < 0)
        return 0;
    int64_t length = min_i64(wish.length, max_i64((int64_t)usable, wish.least_length));
    share->spent_length = pool->earned_length - credit + (double)length;
    return length;
}
