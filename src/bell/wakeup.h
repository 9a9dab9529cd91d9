/* wakeup.h: lets one thread of the driver wake another, at no cost while that one is awake.
 *
 * Threads: one sleeper, and any number that ring. */
#pragma once

#include "base/bits.h"

#include <stdalign.h>
#include <stdatomic.h>

/* How others wake the thread that runs an agent. Agents that share a thread share one. */
struct wakeup {
    alignas(CACHE_LINE) _Atomic bool sleeping;
    int waker; /* From os_waker_open; negative if nobody ever sleeps on it. */
};

/* Call it after making work visible. It is a system call only if the thread sleeps. */
void wakeup_ring(struct wakeup *wakeup);

/* The sleeper calls this, then looks for work once more, sleeps on the waker if there is none, and
 * calls wakeup_disarm. */
void wakeup_arm(struct wakeup *wakeup);
void wakeup_disarm(struct wakeup *wakeup);
