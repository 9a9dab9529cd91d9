/* subscription_commands.h: the commands that add and remove subscriptions.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/sources/matching.h"
#include "driver/conductor/transactions/request.h"

/* May return REQUEST_WAIT. */
int subscription_commands_add(struct conductor *c, struct request *request, struct error *err);

/* Adds an IPC or spy destination, which is a subscription of its own below the manual one. */
int subscription_commands_add_local_destination(struct conductor *c,
                                                const struct subscription *parent,
                                                struct request *request,
                                                const struct channel *channel, struct error *err);

int subscription_commands_remove(struct conductor *c, const struct command *command,
                                 struct error *err);
