/* counter_pool.h: the driver's allocator of counters, and the keys and labels that tools expect.
 *
 * Threads:   conductor only.
 * Ownership: allocates its queue of freed ids, which counter_pool_close releases.
 * Restart:   soft state, rebuilt from the metadata. */
#pragma once

#include "base/error.h"
#include "shm/counters.h"

struct counter_pool {
    struct counters counters;
    int64_t reuse_timeout_ms;
    int32_t next_unused_id;
    int32_t *freed_ids; /* A circular queue, longest freed first. */
    int32_t freed_head, freed_count;
};

/* Works on fresh counters and on ones in use; writes nothing to them. */
void counter_pool_open(struct counter_pool *pool, const struct counters *counters,
                       int64_t reuse_timeout_ms);

/* Leaves the counters as they are. */
void counter_pool_close(struct counter_pool *pool);

struct counter_params {
    int32_t type_id;
    int64_t value, registration_id, owner_id, reference_id;
    union counter_key key; /* Unused bytes are zero. */
    int32_t label_length;
    char label[COUNTER_LABEL_CAPACITY + 1];
};

/* Returns the new counter's id, with everything in place, or a negative value if none is free.
 * Times are wall-clock, because they are stored for others to read. */
int32_t counter_pool_allocate(struct counter_pool *pool, const struct counter_params *params,
                              int64_t now_ms, struct error *err);

/* Does nothing unless `id` is allocated, so COUNTER_NONE and a repeated free are harmless. */
void counter_pool_free(struct counter_pool *pool, int32_t id, int64_t now_ms);

/* ---- Filling in params. Each sets only the key or the label or both, cut to fit. ---- */

PRINTF_LIKE(2) void counter_params_label(struct counter_params *params, const char *format, ...);
PRINTF_LIKE(2) void counter_params_append(struct counter_params *params, const char *format, ...);

/* A key and a label as a client gave them. */
void counter_params_raw(struct counter_params *params, const void *key, int32_t key_length,
                        const char *label, int32_t label_length);

/* The stream key, and "<name>: <params->registration_id> <session> <stream> <channel>". */
void counter_params_stream(struct counter_params *params, const char *name, int32_t session_id,
                           int32_t stream_id, const char *channel);

/* The channel key, and "<name>: <channel>", followed by " <address>" unless that is NULL. */
void counter_params_channel(struct counter_params *params, const char *name, const char *channel,
                            const char *address);

/* The address key, and "<name>: <status counter id> <address>". */
void counter_params_address(struct counter_params *params, const char *name,
                            int32_t status_counter_id, const char *address);

/* Fills in every field for a client's heartbeat counter. */
void counter_params_heartbeat(struct counter_params *params, int64_t client_id, int64_t now_ms);
