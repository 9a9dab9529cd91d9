/* sharing.h: how a later add finds a publication that exists: to join it as a further publisher,
 * or to copy its session by `session-id=tag:`.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/publications/publication.h"

/* Finds a publication by the entity tag in its URI. */
struct publication *publications_find_tagged(const struct conductor *c, int64_t tag);

/* Finds the publication that a non-exclusive add of `wanted` would join, or returns NULL. */
struct publication *publications_find_shared(const struct conductor *c,
                                             const struct publication_record *wanted);

/* Lets later adds find the publication, in the ways that its record allows. */
void sharing_start(struct conductor *c, struct publication *publication);

/* Lets no further publisher join it. */
void sharing_stop(struct conductor *c, const struct publication *publication);

/* Takes the publication out of the index of entity tags. */
void sharing_drop_tag(struct conductor *c, const struct publication *publication);
