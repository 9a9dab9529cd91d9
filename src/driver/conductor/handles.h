/* handles.h: each client's hold on a publication, which closes when the last of them goes.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/publications.h"
#include "shm/commands.h"

struct handle {
    struct durable durable;
    struct handle_record record;
    struct publication *publication;
    struct client *client;
    struct list_node node;
};

void handle_attach(struct conductor *c, const struct handle_record *record);
void handle_remove(struct conductor *c, struct handle *handle);
int handles_remove(struct conductor *c, const struct command *command, struct error *err);
