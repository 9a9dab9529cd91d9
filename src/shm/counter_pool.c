#include "shm/counter_pool.h"

#include "base/bits.h"
#include "base/memory.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct freed_counter {
    int64_t reuse_time_ms;
    int32_t id;
};

static int compare_freed(const void *left, const void *right)
{
    const struct freed_counter *a = left;
    const struct freed_counter *b = right;
    if (a->reuse_time_ms != b->reuse_time_ms)
        return a->reuse_time_ms < b->reuse_time_ms ? -1 : 1;
    return a->id - b->id;
}

void counter_pool_open(struct counter_pool *pool, const struct counters *counters,
                       int64_t reuse_timeout_ms)
{
    *pool = (struct counter_pool){
        .counters = *counters,
        .reuse_timeout_ms = reuse_timeout_ms,
        .freed_ids = memory_new(((size_t)counters->capacity + 1) * sizeof *pool->freed_ids),
    };
    while (counters_state(counters, pool->next_unused_id) != COUNTER_UNUSED)
        pool->next_unused_id++;

    struct freed_counter *freed = memory_new(((size_t)pool->next_unused_id + 1) * sizeof *freed);
    for (int32_t id = 0; id < pool->next_unused_id; id++) {
        if (counters_state(counters, id) == COUNTER_RECLAIMED)
            freed[pool->freed_count++] =
                (struct freed_counter){counters->metadata[id].reuse_time_ms, id};
    }
    qsort(freed, (size_t)pool->freed_count, sizeof *freed, compare_freed);
    for (int32_t i = 0; i < pool->freed_count; i++)
        pool->freed_ids[i] = freed[i].id;
    free(freed);
}

void counter_pool_close(struct counter_pool *pool)
{
    free(pool->freed_ids);
    *pool = (struct counter_pool){0};
}

static int32_t take_id(struct counter_pool *pool, int64_t now_ms)
{
    if (pool->freed_count > 0) {
        int32_t id = pool->freed_ids[pool->freed_head];
        int64_t *reuse_time_ms = &pool->counters.metadata[id].reuse_time_ms;
        /* The stored time can lie too far ahead, if the wall clock has stepped back or a crash has
         * interrupted an allocation. The counter must not stay out of use for that long. */
        *reuse_time_ms = min_i64(*reuse_time_ms, saturating_add(now_ms, pool->reuse_timeout_ms));
        if (*reuse_time_ms <= now_ms) {
            pool->freed_head = (pool->freed_head + 1) % pool->counters.capacity;
            pool->freed_count--;
            return id;
        }
    }
    return pool->next_unused_id < pool->counters.capacity ? pool->next_unused_id++ : COUNTER_NONE;
}

int32_t counter_pool_allocate(struct counter_pool *pool, const struct counter_params *params,
                              int64_t now_ms, struct error *err)
{
    int32_t id = take_id(pool, now_ms);
    if (id == COUNTER_NONE)
        return error_set(err, 0,
                         "no counter is free: of %d, %d are in use and %d were freed too recently\n"
                         "close streams or counters, or raise aeron.counters.buffer.length",
                         pool->counters.capacity, pool->counters.capacity - pool->freed_count,
                         pool->freed_count);

    struct counter_record *record = &pool->counters.records[id];
    counter_set(&record->value, params->value);
    counter_set(&record->registration_id, params->registration_id);
    counter_set(&record->owner_id, params->owner_id);
    counter_set(&record->reference_id, params->reference_id);

    struct counter_metadata *metadata = &pool->counters.metadata[id];
    metadata->type_id = params->type_id;
    metadata->reuse_time_ms = INT64_MAX;
    memcpy(metadata->key, params->key.bytes, COUNTER_KEY_CAPACITY);
    memcpy(metadata->label, params->label, (size_t)params->label_length);
    atomic_store_explicit(&metadata->label_length, params->label_length, memory_order_release);
    atomic_store_explicit(&metadata->state, COUNTER_ALLOCATED, memory_order_release);
    return id;
}

void counter_pool_free(struct counter_pool *pool, int32_t id, int64_t now_ms)
{
    if (counters_state(&pool->counters, id) != COUNTER_ALLOCATED || id >= pool->next_unused_id ||
        pool->freed_count == pool->counters.capacity)
        return;
    struct counter_metadata *metadata = &pool->counters.metadata[id];
    metadata->reuse_time_ms = saturating_add(now_ms, pool->reuse_timeout_ms);
    /* The state is changed by an exchange, which the stores after it cannot overtake. So no tool
     * finds the key zeroed while the counter still shows as allocated. */
    atomic_exchange(&metadata->state, COUNTER_RECLAIMED);
    memset(metadata->key, 0, COUNTER_KEY_CAPACITY);
    pool->freed_ids[(pool->freed_head + pool->freed_count++) % pool->counters.capacity] = id;
}

static void append_label(struct counter_params *params, const char *format, va_list args)
{
    int32_t room = COUNTER_LABEL_CAPACITY - params->label_length;
    int length = vsnprintf(params->label + params->label_length, (size_t)room + 1, format, args);
    params->label_length += (int32_t)clamp_i64(length, 0, room);
}

void counter_params_label(struct counter_params *params, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    params->label_length = 0;
    append_label(params, format, args);
    va_end(args);
}

void counter_params_append(struct counter_params *params, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    append_label(params, format, args);
    va_end(args);
}

/* Copies what fits, zeroes the rest, and returns the length copied. */
static int32_t fill(void *out, size_t capacity, const void *bytes, size_t length)
{
    length = min_size(length, capacity);
    memset(out, 0, capacity);
    if (length > 0)
        memcpy(out, bytes, length);
    return (int32_t)length;
}

void counter_params_raw(struct counter_params *params, const void *key, int32_t key_length,
                        const char *label, int32_t label_length)
{
    fill(params->key.bytes, COUNTER_KEY_CAPACITY, key, (size_t)key_length);
    params->label_length = fill(params->label, COUNTER_LABEL_CAPACITY, label, (size_t)label_length);
}

void counter_params_stream(struct counter_params *params, const char *name, int32_t session_id,
                           int32_t stream_id, const char *channel)
{
    struct counter_stream_key *key = &params->key.stream;
    key->registration_id = params->registration_id;
    key->session_id = session_id;
    key->stream_id = stream_id;
    key->channel_length = fill(key->channel, sizeof key->channel, channel, strlen(channel));
    counter_params_label(params, "%s: %" PRId64 " %d %d %s", name, params->registration_id,
                         session_id, stream_id, channel);
}

void counter_params_channel(struct counter_params *params, const char *name, const char *channel,
                            const char *address)
{
    struct counter_channel_key *key = &params->key.channel;
    key->channel_length = fill(key->channel, sizeof key->channel, channel, strlen(channel));
    counter_params_label(params, "%s: %s", name, channel);
    if (address)
        counter_params_append(params, " %s", address);
}

void counter_params_address(struct counter_params *params, const char *name,
                            int32_t status_counter_id, const char *address)
{
    struct counter_address_key *key = &params->key.address;
    key->status_counter_id = status_counter_id;
    key->address_length = fill(key->address, sizeof key->address, address, strlen(address));
    counter_params_label(params, "%s: %d %s", name, status_counter_id, address);
}

void counter_params_heartbeat(struct counter_params *params, int64_t client_id, int64_t now_ms)
{
    *params = (struct counter_params){
        .type_id = COUNTER_TYPE_CLIENT_HEARTBEAT,
        .value = now_ms,
        .registration_id = client_id,
        .owner_id = client_id,
    };
    params->key.client_id = client_id;
    counter_params_label(params, "client-heartbeat: id=%" PRId64, client_id);
}
