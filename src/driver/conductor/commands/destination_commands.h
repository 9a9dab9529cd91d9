/* destination_commands.h: the commands that add and remove the destinations of manual channels.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/transactions/request.h"

int destination_commands_add_send(struct conductor *c, struct request *request, struct error *err);

/* By address, or by id. */
int destination_commands_remove_send(struct conductor *c, struct request *request,
                                     struct error *err);

int destination_commands_add_receive(struct conductor *c, struct request *request,
                                     struct error *err);
int destination_commands_remove_receive(struct conductor *c, struct request *request,
                                        struct error *err);
