/* hand_over.h: the running driver's side of a take-over.
 *
 * Threads:   the one that opened the driver. A separate thread waits for *callers*, the processes
 *            that connect to the socket, so that the agents stop only for one that is allowed to
 *            take over.
 * Ownership: owns the listening socket. */
#pragma once

#include "driver/runtime/driver.h"
#include "driver/takeover/protocol.h"

struct hand_over {
    struct driver *driver;
    int listener, waker;
    struct os_thread *thread;
    _Atomic int caller;            /* A connection whose greeting was accepted, or negative. */
    enum takeover_version version; /* The one in which that caller is answered. */
};

/* Opens the socket. Call it before driver_start, so that whoever sees the ready line can connect. A
 * failure is only logged. */
void hand_over_listen(struct hand_over *hand_over, struct driver *driver);

/* Call it after driver_start. When a successor connects, the driver pauses and driver_run returns.
 */
void hand_over_watch(struct hand_over *hand_over);

enum hand_over_result {
    HAND_OVER_NOBODY,    /* The driver stopped for another reason. */
    HAND_OVER_ABANDONED, /* Start the driver again. `err` says why. */
    HAND_OVER_DONE,      /* Detach the driver. */
    HAND_OVER_LOST,      /* Detach it too. The successor failed after the switch; see `err`. */
};

/* Call it when driver_run has returned. It stops listening, and serves the caller if there is one.
 */
enum hand_over_result hand_over_serve(struct hand_over *hand_over, struct error *err);
