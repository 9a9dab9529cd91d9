#include "base/sweep.h"

static void swap_into(struct sweep *sweep, struct sweep_item *item, size_t index)
{
    struct sweep_item *other = sweep->all.items[index];
    sweep->all.items[item->place - 1] = other;
    other->place = item->place;
    sweep->all.items[index] = item;
    item->place = index + 1;
}

void sweep_touch(struct sweep *sweep, struct sweep_item *item, int64_t now_ns)
{
    item->active_ns = now_ns;
    if (!item->place) {
        ARRAY_PUSH(&sweep->all, item);
        item->place = sweep->all.count;
    }
    if (item->place > sweep->hot_count)
        swap_into(sweep, item, sweep->hot_count++);
}

void sweep_cool(struct sweep *sweep, struct sweep_item *item)
{
    if (item->place && item->place <= sweep->hot_count)
        swap_into(sweep, item, --sweep->hot_count);
}

void sweep_remove(struct sweep *sweep, struct sweep_item *item)
{
    if (!item->place)
        return;
    sweep_cool(sweep, item);
    swap_into(sweep, item, --sweep->all.count);
    item->place = 0;
}

void sweep_free(struct sweep *sweep)
{
    ARRAY_FREE(&sweep->all);
    sweep->hot_count = 0;
}

size_t sweep_cold_quota(struct sweep *sweep, int64_t now_ns)
{
    size_t cold = sweep->all.count - sweep->hot_count;
    int64_t period_ns = sweep_round_ns(cold);
    int64_t elapsed_ns =
        sweep->is_hurried ? period_ns : clamp_i64(now_ns - sweep->last_ns, 0, period_ns);
    sweep->last_ns = now_ns;
    sweep->is_hurried = false;
    size_t quota = SWEEP_LEAST_COLD_VISITS + cold * (size_t)elapsed_ns / (size_t)period_ns;
    if (quota < cold)
        return quota;
    /* A round goes from the end of the array to its front, so that it meets each cold item once
     * even if some turn hot on the way. */
    sweep->cold_cursor = sweep->all.count;
    return cold;
}
