/* server.h: /metrics and /healthz over HTTP. Each request looks at the directory afresh, so the
 * server outlives any driver.
 *
 * Threads: the main one; requests are answered one at a time. */
#pragma once

#include "metrics/exposition.h"

/* `listen` is PORT, which is on the loopback address, or HOST:PORT. Serves until a signal comes. */
int server_run(const struct exposition *exposition, const char *listen, struct error *err);
