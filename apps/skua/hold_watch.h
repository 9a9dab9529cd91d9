/* hold_watch.h: tells the user of `skua sub` when that subscription is what holds a stream up.
 *
 * The command's main thread may be stuck in a write to a pager, so a thread of its own watches.
 *
 * Threads: started and stopped by the main one. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

struct hold_watch {
    const char *directory;
    int64_t subscription_id;
    atomic_bool has_caught_up; /* The poller sets it whenever it finds no message. */
    int waker;
    struct os_thread *thread;
};

/* Without a thread to be had, nothing is watched. */
void hold_watch_start(struct hold_watch *watch, const char *directory, int64_t subscription_id);
void hold_watch_stop(struct hold_watch *watch);
