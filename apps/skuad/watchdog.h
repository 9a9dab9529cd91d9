/* watchdog.h: tells a service manager that the driver is alive, for as long as every agent cycles.
 *
 * Threads:   the main one. The feeding has a thread of its own, so that no agent waits for it.
 * Ownership: borrows the driver until watchdog_stop. */
#pragma once

#include "driver/runtime/driver.h"

struct watchdog {
    const struct driver *driver;
    int waker;
    struct os_thread *thread;
};

/* Does nothing unless the manager may have a watchdog. A failure is only logged. */
void watchdog_start(struct watchdog *watchdog, const struct driver *driver, bool is_reload);
void watchdog_stop(struct watchdog *watchdog);
