/* publication.h: what the files of this folder know about a publication: a stream that clients of
 * this machine write, over IPC or UDP.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/core/release.h"
#include "driver/conductor/sources/readers.h"

struct publication {
    /* These come first, because they are all that limits.c reads of an idle publication. */
    struct sweep_item sweep_item;
    int64_t position; /* Where its publishers were when the conductor last looked. */
    bool settled;     /* Nothing about it will change until its publishers move. */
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
    /* Where the slowest consumer was last seen, and since when it has stood there. */
    int64_t still_position, still_ns;
    int64_t rejected_ns;
    /* The previous process died between telling publishers of a reader and committing that reader.
     * They stay connected until the next tick, by when its command has run again. */
    bool awaits_reader;

    /* Only a network publication uses these. */
    struct publication_link link;
    struct list peers;
    bool has_receivers; /* It has as many receivers as its flow control requires. */
    bool end_confirmed;
    struct release release;
};

static inline bool publication_is_ipc(const struct publication *publication)
{
    return publication->source.endpoint == NULL;
}

/* Finds a publication by the registration id of the add that created it. */
static inline struct publication *publications_find(const struct conductor *c, int64_t id)
{
    return index_get(&c->index.publications, id);
}

static inline struct publication *publication_of(const struct source *source)
{
    return CONTAINER_OF(source->record, struct publication, record.source);
}

/* Stages mail of that kind about the publication, for the sender. Does nothing for IPC. */
void publication_tell(struct conductor *c, struct publication *publication,
                      enum sender_mail_kind kind);
