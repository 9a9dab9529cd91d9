#include "bell/wakeup.h"

#include "os/poller.h"

/* Both sides use a read-modify-write on the flag, and those are totally ordered: either the ringer
 * sees the flag raised, or the sleeper, synchronising with it, sees the work. */
void wakeup_ring(struct wakeup *wakeup)
{
    if (atomic_exchange(&wakeup->sleeping, false) && wakeup->waker >= 0)
        os_waker_ring(wakeup->waker);
}

void wakeup_arm(struct wakeup *wakeup)
{
    atomic_exchange(&wakeup->sleeping, true);
}

void wakeup_disarm(struct wakeup *wakeup)
{
    atomic_store_explicit(&wakeup->sleeping, false, memory_order_relaxed);
}
