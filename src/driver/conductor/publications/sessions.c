#include "driver/conductor/publications/sessions.h"

#include "driver/conductor/sources/sources.h"
#include "driver/conductor/sources/topics.h"

static struct map_key key_of(const struct source_record *record)
{
    return map_key(record->endpoint_id,
                   map_pair(record->geometry.stream_id, record->geometry.session_id));
}

struct publication *sessions_find(const struct conductor *c, const struct source_record *record)
{
    return map_get(&c->index.sessions, key_of(record));
}

void sessions_hold(struct conductor *c, struct publication *publication)
{
    map_put(&c->index.sessions, key_of(&publication->record.source), publication);
}

void sessions_drop(struct conductor *c, const struct publication *publication)
{
    if (sessions_find(c, &publication->record.source) == publication)
        map_remove(&c->index.sessions, key_of(&publication->record.source));
}

static bool is_reserved(const struct conductor *c, int32_t id)
{
    return id >= c->config->reserved_session_id_low && id <= c->config->reserved_session_id_high;
}

/* Returns the next id outside the reserved range, unless that range holds every id. */
static int32_t draw(struct conductor *c)
{
    int32_t id = c->next_session_id;
    if (is_reserved(c, id))
        id = wrapping_add((int32_t)c->config->reserved_session_id_high, 1);
    c->next_session_id = wrapping_add(id, 1);
    return id;
}

static int refuse(int32_t stream_id, struct error *err)
{
    return error_set(err, 0,
                     "no session id is free for stream %d; give session-id, or narrow the range "
                     "from aeron.publication.reserved.session.id.low to .high",
                     stream_id);
}

int sessions_assign(struct conductor *c, struct source_record *record, struct error *err)
{
    /* More clashes than there are publications mean that every id outside the reserved range has
     * been tried. */
    for (size_t clashes = 0; clashes <= c->publications.count; clashes++) {
        record->geometry.session_id = draw(c);
        if (!is_reserved(c, record->geometry.session_id) && !sessions_find(c, record))
            return 0;
    }
    return refuse(record->geometry.stream_id, err);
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

int sessions_next_for_stream(struct conductor *c, int32_t stream_id, int32_t *session_id,
                             struct error *err)
{
    const struct topic *ipc = topic_find(c, SCOPE_IPC, stream_id);
    const struct topic *network = topic_find(c, SCOPE_SPY, stream_id);
    for (size_t clashes = 0; clashes <= c->publications.count; clashes++) {
        int32_t id = *session_id = draw(c);
        if (!is_reserved(c, id) && !topic_has(ipc, id) && !topic_has(network, id))
            return 0;
    }
    return refuse(stream_id, err);
}
