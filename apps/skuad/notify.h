/* notify.h: tells a service manager such as systemd how the daemon is doing. */
#pragma once

/* All do nothing unless NOTIFY_SOCKET is set. */

/* Says that the driver is ready, and that this process is now the service's main one, which changes
 * with each take-over. */
void notify_ready(void);

/* Feeds the watchdog. */
void notify_alive(void);

/* A process that was taken over must not call this, since the manager would stop its successor. */
void notify_stopping(void);
