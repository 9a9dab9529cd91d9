#include "driver/conductor/sessions.h"

static struct map_key key_of(const struct source_record *record)
{
    return map_key(record->endpoint_id,
                   map_pair(record->geometry.stream_id, record->geometry.session_id));
}

struct publication *sessions_find(const struct conductor *c, const struct source_record *record)
{
    return map_get(&c->by_session, key_of(record));
}

void sessions_hold(struct conductor *c, struct publication *publication)
{
    map_put(&c->by_session, key_of(&publication->record.source), publication);
}

void sessions_drop(struct conductor *c, const struct publication *publication)
{
    if (sessions_find(c, &publication->record.source) == publication)
        map_remove(&c->by_session, key_of(&publication->record.source));
}

static int32_t draw(struct conductor *c)
{
    int32_t id = c->next_session_id;
    if (id >= c->config->reserved_session_id_low && id <= c->config->reserved_session_id_high)
        id = wrapping_add((int32_t)c->config->reserved_session_id_high, 1);
    c->next_session_id = wrapping_add(id, 1);
    return id;
}

void sessions_assign(struct conductor *c, struct source_record *record)
{
    do
        record->geometry.session_id = draw(c);
    while (sessions_find(c, record));
}

static bool topic_has(const struct topic *topic, int32_t session_id)
{
    if (!topic)
        return false;
    LIST_EACH (struct source, source, &topic->sources, topic_node) {
        if (source->log.session_id == session_id)
            return true;
    }
    return false;
}

int32_t sessions_next_for_stream(struct conductor *c, int32_t stream_id)
{
    int32_t id;
    do
        id = draw(c);
    while (topic_has(topic_find(c, SCOPE_IPC, stream_id), id) ||
           topic_has(topic_find(c, SCOPE_SPY, stream_id), id));
    return id;
}
