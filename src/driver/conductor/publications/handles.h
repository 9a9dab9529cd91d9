/* handles.h: a client's hold on a publication. Each add of a publication makes a handle, several
 * handles may share one publication, and the publication closes when the last of them goes.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/clients/clients.h"
#include "driver/conductor/publications/publication.h"

struct publication_handle {
    struct durable durable;
    struct handle_record record;
    struct publication *publication;
    struct client *client;
    struct list_node node;
};

static inline struct publication_handle *handles_find(const struct conductor *c, int64_t id)
{
    return index_get(&c->index.handles, id);
}

void handle_attach(struct conductor *c, const struct handle_record *record);
void handle_remove(struct conductor *c, struct publication_handle *handle);
