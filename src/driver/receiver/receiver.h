/* receiver.h: the agent that reads the receive sockets, rebuilds each stream in its log, and tells
 * senders what is missing and how much more they may send.
 *
 * Threads:   one at a time. It talks to the conductor through driver/mail.h only.
 * Ownership: borrows the context, and the links that the conductor's mail brings.
 * Restart:   all of its state is soft; the conductor adds every link again. */
#pragma once

#include "driver/context.h"

struct receiver;

/* Returns NULL on failure. */
struct receiver *receiver_open(const struct driver_context *context, struct error *err);

/* Frees private state only: closes no socket, and writes no shared memory. */
void receiver_close(struct receiver *receiver);

/* Runs one cycle, and returns how much work it did. */
int receiver_do_work(struct receiver *receiver, int64_t now_ns);

int64_t receiver_next_deadline(const struct receiver *receiver);

/* Returns true while the agent must not sleep for long, because it waits for readers' positions to
 * move and nobody signals that. */
bool receiver_must_poll(const struct receiver *receiver);

/* The time of the last cycle that stored stream data. */
int64_t receiver_last_data_ns(const struct receiver *receiver);

/* Returns a handle to sleep on. Until the next cycle, it has input whenever a socket has. */
int receiver_poller(struct receiver *receiver);
