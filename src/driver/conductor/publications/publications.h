/* publications.h: the life of a publication, over IPC or UDP.
 *
 *   active -> draining:    its last handle goes
 *   draining -> lingering: all is read and sent; subscribers and spies are told
 *   active or draining -> lingering: it is revoked, or its log is damaged
 *   lingering -> gone:     after a tick (IPC) or its linger time (UDP), once no handle is left
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/publications/publication.h"

/* Builds a publication from its record, and takes over `file`. */
struct publication *publication_attach(struct conductor *c, const struct publication_record *record,
                                       const char *uri, struct log_file *file);

/* Ends the stream and starts to drain it. Call it when its last handle has gone. */
void publication_close(struct conductor *c, struct publication *publication);

/* Ends a publication whose log can no longer be trusted. */
void publication_abandon(struct conductor *c, struct publication *publication, const char *damage);

void publications_tick(struct conductor *c);

/* Frees its memory, and nothing that it refers to. */
void publication_free(struct publication *publication);
