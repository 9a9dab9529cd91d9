/* paths.h: where an image's control frames go on each socket that carries it, kept so that a later
 * process can answer the sender before it has heard from it.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/core/state.h"

struct image_path {
    struct durable durable;
    struct path_record record;
    /* A path ends with its image or with its transport, so each of them lists it. */
    struct list *image_paths, *transport_paths;
    struct list_node image_node, transport_node;
};

/* Adds the path to both lists, or changes its address if it is in them already. */
void path_set(struct conductor *c, const struct path_record *record, struct list *image_paths,
              struct list *transport_paths);
void path_remove(struct conductor *c, struct image_path *path);
