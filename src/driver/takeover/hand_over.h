/* hand_over.h: the running driver's side of a take-over.
 *
 * Threads:   the one that opened the host. A thread of its own waits for callers, so that the
 * agents stop only for one that has proved who it is. Ownership: owns the listening socket. */
#pragma once

#include "driver/runtime/driver.h"

struct hand_over {
    struct driver *host;
    int listener, waker;
    struct os_thread *thread;
    _Atomic int caller; /* A connection that has been greeted, or negative. */
};

/* Before driver_start, so that whoever sees the ready line can call. A failure is only logged. */
void hand_over_listen(struct hand_over *hand_over, struct driver *host);

/* After it. When a successor calls, the host's threads stop, and driver_run returns. */
void hand_over_watch(struct hand_over *hand_over);

enum hand_over_result {
    HAND_OVER_NOBODY,    /* The host stopped for another reason. */
    HAND_OVER_ABANDONED, /* Start the host again. `err` says why. */
    HAND_OVER_DONE,      /* Detach the host. */
    HAND_OVER_LOST,      /* The same, but the successor failed after the switch; see `err`. */
};

/* After driver_run has returned. Stops listening, and serves the caller if there is one. */
enum hand_over_result hand_over_serve(struct hand_over *hand_over, struct error *err);

/* With the host's threads joined: lets what is in flight land, and fills a zeroed bequest. */
void hand_over_settle(struct driver *host, struct hand_over_payload *payload);
