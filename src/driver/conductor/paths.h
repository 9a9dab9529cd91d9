/* paths.h: where an image's control frames go on each socket that carries it, kept so that a later
 * process can answer the sender before it has heard from it.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/state.h"

struct path {
    struct durable durable;
    struct path_record record;
    struct image *image;
    struct transport *transport;
    struct list_node image_node, transport_node;
};

/* Adds a path or moves it. Unless the receiver `knows` it, it is told. */
void path_set(struct conductor *c, const struct path_record *record, bool knows);
void path_remove(struct conductor *c, struct path *path);
