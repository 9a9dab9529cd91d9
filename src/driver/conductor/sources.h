/* sources.h: what IPC publications, network publications and images have in common: a log, and the
 * subscriptions that read it.
 *
 * Threads: conductor only. */
#pragma once

#include "config/channel.h"
#include "driver/conductor/log_file.h"
#include "shm/field.h"

struct endpoint;
struct reader;
struct source;
struct subscription;

/* The sources and subscriptions of one stream id that can meet: those over IPC, network
 * publications with their spies, or those of one receive endpoint. */
struct topic {
    struct map_key key;
    struct list sources, subscriptions;
    struct list blocks;
};

/* Scopes of topics. A receive endpoint's is its id. */
#define SCOPE_IPC (-1)
#define SCOPE_SPY (-2)

struct topic *topic_find(const struct conductor *c, int64_t scope, int32_t stream_id);
struct topic *topic_open(struct conductor *c, int64_t scope, int32_t stream_id);
void topic_close_if_empty(struct conductor *c, struct topic *topic);

/* Where the three kinds differ. */
struct source_behaviour {
    bool (*accepts_readers)(const struct conductor *c, const struct source *source);

    /* The reader is about to count. Unless it is `restored`, this sets its position. */
    void (*admit)(struct conductor *c, struct source *source, struct reader *reader, bool restored);

    /* The reader counts no longer. May be NULL. */
    void (*dismiss)(struct conductor *c, struct source *source, struct reader *reader);

    /* After either, and after any reader is removed. It may remove the source. */
    void (*readers_changed)(struct conductor *c, struct source *source);

    /* NULL if subscribers cannot reject it. */
    void (*reject)(struct conductor *c, struct source *source, struct field reason);
};

struct source {
    const struct source_behaviour *behaviour;
    struct source_record *record; /* Inside the owner's record, */
    struct durable *durable;      /* which this keeps. */
    const char *identity;         /* As subscribers are told it. */
    struct log log;
    struct log_file *file;
    struct source_notes *notes;
    struct endpoint *endpoint; /* NULL for IPC. */
    struct topic *topic;
    struct list_node topic_node;
    struct list readers;
    int64_t state_ns; /* When it entered its state. */
};

/* The caller has set the fields down to `identity`, and `file`. */
void source_attach(struct conductor *c, struct source *source, int64_t scope,
                   int32_t first_counter_id);

/* Drops its readers without a word, and makes it unknown. The file is still the owner's. */
void source_detach(struct conductor *c, struct source *source);
void source_enter(struct conductor *c, struct source *source, enum source_state state);

struct untether_timeouts untether_timeouts_of(const struct config *config,
                                              const struct channel *channel);

/* Leaves `sparse` and the storage to the caller. */
static inline struct log_file_params source_file_params(const struct source_record *record,
                                                        bool is_image)
{
    return (struct log_file_params){.is_image = is_image,
                                    .id = record->id,
                                    .geometry = record->geometry,
                                    .window = record->window};
}

/* The fields of a log's metadata that come from the record and the endpoint, which may be NULL. */
struct log_params source_log_params(const struct conductor *c, const struct source_record *record,
                                    const struct endpoint *endpoint);

/* One of a stream's counters. */
struct stream_counter {
    const char *name;
    int32_t type_id;
    int64_t value, owner_id;
    const char *uri;
};

/* Creates those that have a name, and sets the other ids to COUNTER_NONE. Leaves none if it fails.
 */
int source_create_counters(struct conductor *c, const struct source_record *record,
                           const struct stream_counter *counters, size_t count, int32_t *ids,
                           struct error *err);
