#include "driver/map_ahead.h"

#include "os/file.h"

void map_ahead_step(struct map_ahead *ahead, const struct log *log, int64_t front,
                    int64_t reserved_position, struct map_ahead_turn *turn, int64_t now_ns)
{
    if (turn->taken_ns == now_ns || !map_ahead_is_due(ahead, front, reserved_position))
        return;
    turn->taken_ns = now_ns;
    if (ahead->end_position == 0)
        ahead->end_position = front + LOG_PARTITIONS * (int64_t)log->term_length;
    /* A step ends on a multiple of its length, and so never crosses the end of a term. */
    int64_t from = max_i64(ahead->position, front);
    ahead->position = align_down(from, MAP_AHEAD_STEP) + MAP_AHEAD_STEP;
    /* If this fails, the stream meets the cause itself when it gets there. */
    os_prefault(log_at(log, from), (size_t)(ahead->position - from));
}
