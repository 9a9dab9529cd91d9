/* user_counters.h: the counters that applications add.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/clients.h"
#include "shm/commands.h"

struct user_counter {
    struct durable durable;
    struct user_counter_record record;
    struct client *client; /* NULL if it is static. */
    struct list_node node;
};

int user_counters_add(struct conductor *c, const struct command *command, struct error *err);
int user_counters_add_static(struct conductor *c, const struct command *command, struct error *err);
int user_counters_remove(struct conductor *c, const struct command *command, struct error *err);

void user_counter_attach(struct conductor *c, const struct user_counter_record *record);
void user_counter_remove(struct conductor *c, struct user_counter *counter);
