/* sweep.h: polls many streams at the cost of the few that are busy. Zeroed memory is an empty
 * sweep.
 *
 * Nothing signals a write to shared memory, so it has to be polled. An item that did work lately is
 * hot, and is visited in every cycle. The others are cold, and are visited in turn, at a rate that
 * gets round all of them once per SWEEP_PERIOD_NS: a few in each cycle of a busy agent, and all of
 * them after a nap. With thousands of items the round takes longer, so that polling never fills
 * more than a small part of the time.
 *
 * Threads:   one.
 * Ownership: each item is embedded in its owner, who removes it before going away. */
#pragma once

#include "base/array.h"
#include "base/bits.h"

#define SWEEP_PERIOD_NS (500 * MICROSECOND_NS)
/* Each cold item beyond this number lengthens the round. Among so many items, a visit misses both
 * the cache and the TLB, and takes some 150 ns. */
#define SWEEP_ITEMS_IN_PERIOD 1000
#define SWEEP_PACE_NS (2 * MICROSECOND_NS)
#define SWEEP_COOLING_NS (20 * MILLISECOND_NS)
#define SWEEP_LEAST_COLD_VISITS 4

struct sweep_item {
    size_t place; /* Index in the sweep plus one; 0 while not in it. */
    int64_t active_ns;
};

struct sweep {
    ARRAY(struct sweep_item *) all; /* The hot ones first. */
    size_t hot_count;
    size_t cold_cursor;
    int64_t last_ns;
    bool is_hurried;
};

/* Adds the item if it is new, and makes it hot. */
void sweep_touch(struct sweep *sweep, struct sweep_item *item, int64_t now_ns);

/* Makes a hot item cold. */
void sweep_cool(struct sweep *sweep, struct sweep_item *item);

/* Does nothing if the item is not in the sweep. */
void sweep_remove(struct sweep *sweep, struct sweep_item *item);

void sweep_free(struct sweep *sweep);

/* Returns the work done. It must not change the sweep, except by removing its own item. */
typedef int sweep_visit(void *context, struct sweep_item *item, int64_t now_ns);

/* How long it takes to get round that many cold items. */
static inline int64_t sweep_round_ns(size_t cold_count)
{
    return SWEEP_PERIOD_NS +
           max_i64((int64_t)cold_count - SWEEP_ITEMS_IN_PERIOD, 0) * SWEEP_PACE_NS;
}

/* Returns how many cold items are due for a visit in this cycle. */
size_t sweep_cold_quota(struct sweep *sweep, int64_t now_ns);

/* Makes the next run visit every item, as an agent must before it sleeps for long. */
static inline void sweep_hurry(struct sweep *sweep)
{
    sweep->is_hurried = true;
}

/* One cycle. Always inlined, so that `visit` is a direct call. */
__attribute__((always_inline)) static inline int sweep_run(struct sweep *sweep, int64_t now_ns,
                                                           sweep_visit *visit, void *context)
{
    int total = 0;
    /* Backwards, because cooling or removing an item moves a later one into its place. */
    for (size_t i = sweep->hot_count; i-- > 0;) {
        struct sweep_item *item = sweep->all.items[i];
        int work = visit(context, item, now_ns);
        total += work;
        if (work > 0)
            item->active_ns = now_ns;
        else if (item->place && now_ns - item->active_ns > SWEEP_COOLING_NS)
            sweep_cool(sweep, item);
    }
    if (sweep->all.count == sweep->hot_count)
        return total;

    for (size_t quota = sweep_cold_quota(sweep, now_ns); quota > 0; quota--) {
        if (sweep->cold_cursor <= sweep->hot_count || sweep->cold_cursor > sweep->all.count)
            sweep->cold_cursor = sweep->all.count;
        struct sweep_item *item = sweep->all.items[--sweep->cold_cursor];
        int work = visit(context, item, now_ns);
        total += work;
        if (work > 0 && item->place) {
            sweep_touch(sweep, item, now_ns);
            /* Another cold item, not yet visited, has been swapped into this place. */
            sweep->cold_cursor++;
        }
    }
    return total;
}
