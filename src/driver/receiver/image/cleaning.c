#include "driver/receiver/image/cleaning.h"

#include "shm/counters.h"

/* The log is cleaned in steps that are long enough to be worth the fence that ends each, and short
 * enough to take under a microsecond. */
#define STEP_LENGTH (16 * KIB)
#define CATCH_UP_LENGTH (256 * KIB)

void cleaning_init(struct cleaning *cleaning, const struct image_link *link, int64_t gate_position)
{
    /* The stored position lies in memory that clients can write, so it may hold anything. */
    int64_t noted = clamp_i64(counter_get(link->clean_position), 0, gate_position);
    cleaning->position = align_down(noted, FRAME_ALIGNMENT);
}

/* The three terms are reused in turn, so one term behind the gate is two terms ahead of it. */
static int64_t due_position(const struct log *log, struct cleaning_bounds bounds)
{
    int64_t step = min_i64(STEP_LENGTH, log->term_length / 16);
    int64_t due = align_down(bounds.gate_position, step) + step - log->term_length;
    /* An untethered reader that has just been cut off may still be reading, a little behind the
     * others. */
    return min_i64(due, bounds.consumed_position - log->term_length / 2);
}

bool cleaning_follow(struct cleaning *cleaning, const struct image_link *link,
                     struct cleaning_bounds bounds, int64_t advance)
{
    const struct log *log = &link->log;
    int64_t due = due_position(log, bounds);
    if (LIKELY(due <= cleaning->position))
        return false;

    struct storage_floor *floor = link->storage_floor;
    atomic_store(&floor->is_cleaning, true);
    int64_t reused = bounds.high_position - LOG_PARTITIONS * (int64_t)log->term_length;
    int64_t position = max_i64(cleaning->position, max_i64(reused, atomic_load(&floor->position)));
    int64_t end = min_i64(due, position + advance + CATCH_UP_LENGTH);
    while (position < end)
        position = log_clean(log, position, end);
    atomic_store_explicit(&floor->is_cleaning, false, memory_order_release);

    cleaning->position = position;
    counter_set(link->clean_position, position);
    return position < due;
}
