#include "watchdog.h"

#include "notify.h"

#include "os/poller.h"
#include "os/process.h"

/* Often enough for any watchdog of a second or more. */
#define INTERVAL_NS (250 * MILLISECOND_NS)

static void feed(void *argument)
{
    const struct watchdog *watchdog = argument;
    struct driver_progress progress = {0};
    do {
        if (driver_has_cycled(watchdog->driver, &progress))
            notify_alive();
    } while (!os_wait(&watchdog->waker, 1, INTERVAL_NS));
}

void watchdog_start(struct watchdog *watchdog, const struct driver *driver, bool is_reload)
{
    *watchdog = (struct watchdog){.driver = driver, .waker = -1};
    /* systemd names its watchdog only to the process that starts the service, not to a reload. */
    if (!os_env("WATCHDOG_USEC") && !is_reload)
        return;

    struct error err;
    struct os_thread_params params = {"watchdog", &driver->affinity.worker_cpus, feed, watchdog};
    watchdog->waker = os_waker_open(&err);
    if (watchdog->waker < 0 || os_thread_start(&params, &watchdog->thread, &err) < 0) {
        watchdog->thread = NULL;
        hooks_log(&driver->params.hooks, "warning: the service's watchdog is not fed: %s",
                  err.text);
    }
}

void watchdog_stop(struct watchdog *watchdog)
{
    if (watchdog->thread) {
        os_waker_ring(watchdog->waker);
        os_thread_join(watchdog->thread);
    }
    os_close(watchdog->waker);
}
