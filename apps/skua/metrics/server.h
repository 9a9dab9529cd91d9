/* server.h: /metrics and /healthz over HTTP. Each request looks at the directory afresh, so the
 * server outlives any driver.
 *
 * Threads: the main one; requests are answered one at a time. */
#pragma once

#include "metrics/exposition.h"

/* Whether `listen` is PORT, which is on the loopback address, or HOST:PORT. */
bool server_address_is_valid(const char *listen);

/* Serves on a valid address until a signal comes. */
int server_run(const struct exposition *exposition, const char *listen, struct error *err);
