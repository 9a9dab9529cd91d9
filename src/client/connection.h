/* connection.h: the way to one driver: finding its cnc.dat, and getting commands into it.
 *
 * Threads:   under the client's lock; `cnc` may be read by any thread.
 * Ownership: the mapping of cnc.dat, and commands that the ring had no room for. */
#pragma once

#include "base/list.h"
#include "bell/bell.h"
#include "client/options.h"
#include "shm/cnc.h"
#include "shm/commands.h"

struct connection {
    struct os_mapping mapping;
    struct cnc cnc;
    int64_t client_id;
    struct bell bell; /* Any thread may ring it. */
    struct list backlog;
};

/* Waits up to the connect time-out for a live driver. */
int connection_open(struct connection *connection, const struct skua_client_options *options);
void connection_close(struct connection *connection);

/* Fills in the client id. Never waits: while the ring is full, commands queue up in order. */
int connection_send(struct connection *connection, struct command *command);

/* Moves queued commands into the ring, and returns how many. */
int connection_flush(struct connection *connection);

/* Whether the driver takes the commands that came with Aeron 1.49. */
bool connection_has_protocol_1(const struct connection *connection);
