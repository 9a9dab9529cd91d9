/* receiver.h: the agent that reads the receive sockets, rebuilds each stream in its log, and tells
 * senders what is missing and how much more they may send.
 *
 * Threads:   one at a time. It talks to the conductor through driver/messages.h only.
 * Ownership: borrows the context, and the links that messages bring.
 * Restart:   all of its state is soft; the conductor adds every link again. */
#pragma once

#include "driver/context.h"

struct receiver;

/* NULL on failure. */
struct receiver *receiver_open(const struct driver_context *context, struct error *err);

/* Frees private state only: closes no socket, and writes no shared memory. */
void receiver_close(struct receiver *receiver);

/* One cycle. Returns how much it did. */
int receiver_do_work(struct receiver *receiver, int64_t now_ns);

int64_t receiver_next_deadline(const struct receiver *receiver);

/* True while progress depends on shared memory that nobody signals. */
bool receiver_must_poll(const struct receiver *receiver);

/* The time of the last cycle that stored stream data. */
int64_t receiver_last_data_ns(const struct receiver *receiver);

/* A handle that has input when one of the sockets has, until the next cycle. */
int receiver_poller(struct receiver *receiver);
