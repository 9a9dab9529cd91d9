/* poller.h: finds the handles that have input, and sleeps until one has.
 *
 * Threads:   a poller belongs to one thread; any thread may ring a waker.
 * Ownership: pollers and wakers are int handles, closed with os_close (os/process.h). */
#pragma once

#include "base/error.h"

#include <stdint.h>

#define OS_POLL_CAPACITY 64
#define OS_WAIT_CAPACITY 16
#define OS_WAIT_FOREVER (-1)

/* Returns the handle, or a negative value. */
int os_poller_open(struct error *err);

/* `handle` is a socket, waker, doorbell, listener or another poller. Remove it before closing. */
int os_poller_add(int poller, int handle, void *user, struct error *err);
void os_poller_remove(int poller, int handle);

/* Without waiting, stores the user pointers of handles that have input, and returns how many (at
 * most OS_POLL_CAPACITY). A handle is reported for as long as input remains; when more are ready
 * than fit, they take turns. */
int32_t os_poller_poll(int poller, void **ready, int32_t capacity);

/* A waker lets one thread end another's os_wait: it has input from a ring until the next drain.
 * This returns its handle, or a negative value. */
int os_waker_open(struct error *err);
void os_waker_ring(int waker);
void os_waker_drain(int waker);

/* Sleeps until one of at most OS_WAIT_CAPACITY handles has input, or a signal or the time-out
 * comes. Bit i of the result says that handles[i] has input. It consumes nothing, and skips
 * negative handles. */
uint32_t os_wait(const int *handles, int32_t count, int64_t timeout_ns);
