/* sources.h: what IPC publications, network publications and images have in common. Each is a
 * source: a log that subscriptions can read.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/endpoints/endpoints.h"
#include "driver/conductor/sources/topics.h"
#include "driver/conductor/storage/log_file.h"
#include "shm/field.h"

struct source {
    bool is_image; /* Otherwise it is part of a publication. */
    /* The common part of the publication's or the image's record. */
    struct source_record *record;
    /* The journal's entry for the publication's or the image's whole record. */
    struct durable *durable;
    const char *identity; /* Where the stream comes from, as subscribers are told. */
    struct log log;
    struct log_file *file;
    struct durable_positions *positions;
    struct endpoint *endpoint; /* NULL for IPC. */
    struct topic *topic;
    struct list_node topic_node;
    struct list readers;
    int64_t state_ns; /* When it entered its state. */
};

/* Whether an image or a publication has that id. They draw their ids from one sequence. */
bool source_id_is_taken(const struct conductor *c, int64_t id);

/* The caller has set the fields from `is_image` to `identity`, and `file`. */
void source_attach(struct conductor *c, struct source *source, int64_t scope,
                   int32_t first_counter_id);

/* Takes a source without readers out of its topic and the journal. The caller still owns the
 * file. */
void source_detach(struct conductor *c, struct source *source);
void source_enter(struct conductor *c, struct source *source, enum source_state state);

/* Returns the parameters of a source's file, as far as its record gives them. The caller fills in
 * `sparse` and the plan for its storage. */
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

/* Creates the counters that have a name, and sets the ids of the others to COUNTER_NONE. If it
 * fails, none is left. */
int source_create_counters(struct conductor *c, const struct source_record *record,
                           const struct stream_counter *counters, size_t count, int32_t *ids,
                           struct error *err);
