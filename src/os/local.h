/* local.h: talk between processes of one host through the driver directory: a stream socket that
 * carries handles, for take-over, and doorbells.
 *
 * Threads:   any.
 * Ownership: handles are closed with os_close (os/process.h), names removed with os_file_unlink.
 * Functions that open return the handle, or a negative value. Paths may be of any length. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Replaces whatever has that name. Only this user and root can connect. The handle has input
 * (os/poller.h) while a connection waits. */
int os_local_listen(const char *path, struct error *err);

/* Never waits: fails with EAGAIN if nobody is there. */
int os_local_accept(int listener, struct error *err);

/* Fails with ENOENT or ECONNREFUSED if nobody listens. */
int os_local_connect(const char *path, struct error *err);

struct os_peer {
    int64_t pid; /* 0 if it is in another pid namespace. */
    uint32_t uid;
};
int os_local_peer(int connection, struct os_peer *peer, struct error *err);

/* Each of these moves exactly the amount asked for, or fails: with ETIMEDOUT, or with EPIPE when
 * the peer is gone. The two sides must agree on the order and the amounts. */
int os_local_send(int connection, const void *bytes, size_t length, int64_t timeout_ns,
                  struct error *err);
int os_local_receive(int connection, void *bytes, size_t length, int64_t timeout_ns,
                     struct error *err);

/* The sender keeps its copies. A receiver that fails is left with none. */
int os_local_send_handles(int connection, const int *handles, size_t count, int64_t timeout_ns,
                          struct error *err);
int os_local_receive_handles(int connection, int *handles, size_t count, int64_t timeout_ns,
                             struct error *err);

/* A doorbell is a datagram socket that has input from a ring until the next drain. It is not a
 * named pipe, on which a program that copies the directory would hang. */

/* Opens a doorbell for the thread that will sleep on it, in place of whatever has that name. The
 * umask says who may ring. */
int os_doorbell_open(const char *path, struct error *err);
void os_doorbell_drain(int doorbell);

/* A ringer is the socket from which doorbells are rung, and one serves any number of doorbells and
 * threads. A ring never blocks, and is lost if nobody has that doorbell open. */
int os_ringer_open(struct error *err);
void os_doorbell_ring(int ringer, const char *path);
