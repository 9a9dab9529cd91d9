/* publication_commands.h: the commands that add and remove publications.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/transactions/request.h"

/* Joins a shared publication if there is one, and otherwise makes one. May return REQUEST_WAIT. */
int publication_commands_add(struct conductor *c, struct request *request, struct error *err);

/* Removes the client's handle. The publication closes when its last handle has gone. */
int publication_commands_remove(struct conductor *c, const struct command *command,
                                struct error *err);
