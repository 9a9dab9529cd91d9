/* notify.h: tells a service manager such as systemd how the daemon is doing. */
#pragma once

/* All do nothing unless NOTIFY_SOCKET is set. */

/* Also names this process as the service's main one, which it is anew after a take-over. */
void notify_ready(void);

void notify_alive(void);

/* Not for a process that was taken over: the manager would stop its successor. */
void notify_stopping(void);
