/* publications.h: the life of a publication, over IPC or UDP.
 *
 *   active -> draining:    its last handle goes
 *   draining -> lingering: all is read and sent; subscribers and spies are told
 *   active or draining -> lingering: it is revoked, or its log is damaged
 *   lingering -> gone:     after a tick (IPC) or its linger time (UDP), once no handle is left
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/readers.h"
#include "driver/conductor/transaction.h"

struct publication {
    /* What a visit to an idle publication reads; limits.c's. */
    struct sweep_item sweep_item;
    int64_t position; /* Of its publishers, as last seen. */
    bool settled;     /* Nothing will change until they move. */
    struct source source;

    _Atomic int64_t *position_counter, *limit_counter;
    int64_t limit, highest_limit, trip_limit;
    bool backlogged;
    bool connected;

    struct durable durable;
    struct publication_record record;
    char *uri;
    struct list_node node;
    size_t handle_count;
    int64_t blocked_position, blocked_ns;
    int64_t rejected_ns;

    /* UDP. */
    struct publication_link link;
    struct list peers;
    bool has_receivers; /* As many as flow control needs. */
    bool end_confirmed;
    struct release release;
};

static inline bool publication_is_ipc(const struct publication *publication)
{
    return publication->source.endpoint == NULL;
}

/* By its original registration id. */
struct publication *publications_find(const struct conductor *c, int64_t id);

/* By its entity tag. */
struct publication *publications_find_tagged(const struct conductor *c, int64_t tag);

/* The one that a non-exclusive add with these would join, or NULL. */
struct publication *publications_find_shared(const struct conductor *c,
                                             const struct publication_record *wanted);

/* Takes over `file`. */
struct publication *publication_attach(struct conductor *c, const struct publication_record *record,
                                       const char *uri, struct log_file *file);

/* Its last handle has gone. */
void publication_close(struct conductor *c, struct publication *publication);

/* It is cut off at the next tick. */
void publication_mark_revoked(struct conductor *c, struct publication *publication);

/* Ends a publication whose log can no longer be trusted. */
void publication_abandon(struct conductor *c, struct publication *publication, const char *damage);

void publications_tick(struct conductor *c);

/* Frees its memory alone. */
void publication_free(struct publication *publication);
