/* destination_commands.h: the commands that add and remove the destinations of channels with
 * `control-mode=manual`. Each may return REQUEST_WAIT while a name is looked up.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/transactions/request.h"

int destination_commands_add_send(struct conductor *c, struct request *request, struct error *err);

/* The command names the destination by its URI or by its id. */
int destination_commands_remove_send(struct conductor *c, struct request *request,
                                     struct error *err);

int destination_commands_add_receive(struct conductor *c, struct request *request,
                                     struct error *err);
int destination_commands_remove_receive(struct conductor *c, struct request *request,
                                        struct error *err);
