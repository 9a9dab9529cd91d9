/* notify.h: tells a service manager such as systemd how the daemon is doing. */
#pragma once

/* Sends "READY=1" or the like to $NOTIFY_SOCKET. Does nothing if that is not set. */
void notify_service_manager(const char *state);
