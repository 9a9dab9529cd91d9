/* release.h: delays freeing a resource until the sender or the receiver has stopped using its
 * link. The resource is gone from the records by then, so nothing else can find it.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/core/state.h"

/* A resource that is gone from the records, and waits for an agent to let go of its link. */
struct release {
    void (*finish)(struct conductor *c, struct release *release);
};

void release_await(struct conductor *c, const void *link, struct release *release);

void release_finish(struct conductor *c, const void *link);

/* Finishes every release without waiting. Call it only once the agents have stopped. */
void release_finish_all(struct conductor *c);
