/* sender.h: the agent that puts publications on the wire.
 *
 * Threads:   one runs it. It talks to the conductor through the context's mailboxes.
 * Ownership: borrows sockets, logs and counters through the links in links.h.
 * Restart:   all its state is soft, or comes back in the conductor's mail. */
#pragma once

#include "base/error.h"
#include "driver/context.h"

struct sender;

/* NULL on failure. */
struct sender *sender_open(const struct driver_context *context, struct error *err);

/* Frees private state only: it closes no socket and writes no shared memory. NULL is ignored. */
void sender_close(struct sender *sender);

/* One cycle. Returns how much it did, and 0 if there was nothing to do. */
int sender_do_work(struct sender *sender, int64_t now_ns);

int64_t sender_next_deadline(const struct sender *sender);

/* True while the sender waits for something that would not wake it: room in a socket, or a spy
 * that moves on. Watching for clients that publish is left to the caller. */
bool sender_must_poll(const struct sender *sender);

/* False if no client's write could give it anything to send. */
bool sender_watches_logs(const struct sender *sender);

/* The time of the last cycle that sent new data; 0 before the first. */
int64_t sender_last_data_ns(const struct sender *sender);

/* A handle that is readable while a control frame waits. */
int sender_poller(const struct sender *sender);

/* Makes the next cycle look at every socket and every log, idle ones too. Call it after a wake-up
 * that does not say who has published, and before a long sleep. */
void sender_hurry(struct sender *sender);
