/* counter_commands.h: the commands that add and remove the counters of applications.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/core/state.h"
#include "shm/commands.h"

int counter_commands_add(struct conductor *c, const struct command *command, struct error *err);

int counter_commands_add_static(struct conductor *c, const struct command *command,
                                struct error *err);

int counter_commands_remove(struct conductor *c, const struct command *command, struct error *err);
