#include "driver/conductor/sources/sources.h"

#include "driver/conductor/core/staging.h"
#include "driver/conductor/storage/storage.h"

void source_attach(struct conductor *c, struct source *source, int64_t scope,
                   int32_t first_counter_id)
{
    const struct source_record *record = source->record;
    log_view(&source->log, source->file->mapping.bytes, &record->geometry);
    source->positions = durable_positions_in(&c->cnc->counters, first_counter_id);
    storage_keep_positions(source->file, source->positions);
    source->endpoint = endpoints_find(c, record->endpoint_id);
    source->topic = topic_open(c, scope, record->geometry.stream_id);
    source->state_ns = c->now_ns;
    list_append(&source->topic->sources, &source->topic_node);
}

void source_detach(struct conductor *c, struct source *source)
{
    source->file->callback = NULL;
    journal_forget(&c->journal, source->durable);
    list_remove(&source->topic->sources, &source->topic_node);
    topic_close_if_empty(c, source->topic);
}

void source_enter(struct conductor *c, struct source *source, enum source_state state)
{
    source->record->state = (uint8_t)state;
    source->state_ns = c->now_ns;
    journal_touch(&c->journal, source->durable);
}

struct log_params source_log_params(const struct conductor *c, const struct source_record *record,
                                    const struct endpoint *endpoint)
{
    return (struct log_params){
        .geometry = record->geometry,
        .correlation_id = record->id,
        .socket_sndbuf_length = endpoint ? endpoint->record.nominal.send : 0,
        .socket_rcvbuf_length = endpoint ? endpoint->record.nominal.receive : 0,
        .os_default_sndbuf_length = c->socket_limits.send_default,
        .os_max_sndbuf_length = c->socket_limits.send_max,
        .os_default_rcvbuf_length = c->socket_limits.receive_default,
        .os_max_rcvbuf_length = c->socket_limits.receive_max,
        .untethered_window_limit_timeout_ns = record->untether.window_limit_ns,
        .untethered_linger_timeout_ns = record->untether.linger_ns,
        .untethered_resting_timeout_ns = record->untether.resting_ns};
}

int source_create_counters(struct conductor *c, const struct source_record *record,
                           const struct stream_counter *counters, size_t count, int32_t *ids,
                           struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        const struct stream_counter *counter = &counters[i];
        ids[i] = COUNTER_NONE;
        if (!counter->name)
            continue;
        struct counter_params params = {.type_id = counter->type_id,
                                        .value = counter->value,
                                        .registration_id = record->id,
                                        .owner_id = counter->owner_id};
        counter_params_stream(&params, counter->name, record->geometry.session_id,
                              record->geometry.stream_id, counter->uri);
        ids[i] = counter_create(c, &params, err);
        if (ids[i] < 0) {
            counters_retire(c, ids, i);
            return -1;
        }
    }
    return 0;
}

bool source_id_is_taken(const struct conductor *c, int64_t id)
{
    return index_get(&c->index.images, id) || index_get(&c->index.publications, id);
}
