#include "base/deadlines.h"

static void put(struct deadlines *deadlines, size_t index, struct deadline *deadline)
{
    deadlines->heap.items[index] = deadline;
    deadline->place = index + 1;
}

/* Moves `deadline` up or down the binary heap, from the hole at `index` to where it belongs. */
static void settle(struct deadlines *deadlines, size_t index, struct deadline *deadline)
{
    struct deadline **heap = deadlines->heap.items;
    while (index > 0 && heap[(index - 1) / 2]->due_ns > deadline->due_ns) {
        put(deadlines, index, heap[(index - 1) / 2]);
        index = (index - 1) / 2;
    }
    for (size_t child; (child = 2 * index + 1) < deadlines->heap.count; index = child) {
        if (child + 1 < deadlines->heap.count && heap[child + 1]->due_ns < heap[child]->due_ns)
            child++;
        if (heap[child]->due_ns >= deadline->due_ns)
            break;
        put(deadlines, index, heap[child]);
    }
    put(deadlines, index, deadline);
}

void deadlines_set(struct deadlines *deadlines, struct deadline *deadline, int64_t due_ns)
{
    deadline->due_ns = due_ns;
    if (!deadline->place) {
        ARRAY_PUSH(&deadlines->heap, deadline);
        deadline->place = deadlines->heap.count;
    }
    settle(deadlines, deadline->place - 1, deadline);
}

void deadlines_cancel(struct deadlines *deadlines, struct deadline *deadline)
{
    if (!deadline->place)
        return;
    struct deadline *last = deadlines->heap.items[--deadlines->heap.count];
    if (last != deadline)
        settle(deadlines, deadline->place - 1, last);
    deadline->place = 0;
}

void deadlines_free(struct deadlines *deadlines)
{
    ARRAY_FREE(&deadlines->heap);
}
