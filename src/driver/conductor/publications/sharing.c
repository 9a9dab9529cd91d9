#include "driver/conductor/publications/sharing.h"

#include "driver/conductor/sources/sources.h"

struct publication *publications_find_tagged(const struct conductor *c, int64_t tag)
{
    struct publication *latest = index_get(&c->index.tagged_publications, tag);
    if (latest)
        return latest;
    /* Tags need not be unique, and the index holds only the newest publication with each tag. That
     * one may have gone while an older one remains. */
    LIST_EACH (struct publication, publication, &c->publications, node) {
        if (publication->record.has_entity_tag && publication->record.entity_tag == tag)
            return publication;
    }
    return NULL;
}

static struct map_key sharing_key(const struct publication_record *record)
{
    const int64_t parts[] = {record->source.endpoint_id, record->source.geometry.stream_id,
                             record->response_id};
    return map_key_of_bytes(parts, sizeof parts);
}

struct publication *publications_find_shared(const struct conductor *c,
                                             const struct publication_record *wanted)
{
    return map_get(&c->index.shared_publications, sharing_key(wanted));
}

/* A driver can die between ending a log and recording that. Its successor repeats the close, and
 * must give the log to no new publisher meanwhile. */
static bool is_open(const struct publication *publication)
{
    const struct source *source = &publication->source;
    return source->record->state == SOURCE_ACTIVE && !source->record->revoked &&
           log_end_of_stream(&source->log) == INT64_MAX && !log_is_revoked(&source->log);
}

void sharing_start(struct conductor *c, struct publication *publication)
{
    const struct publication_record *record = &publication->record;
    if (!record->exclusive && is_open(publication))
        map_put(&c->index.shared_publications, sharing_key(record), publication);
    if (record->has_entity_tag && record->source.state == SOURCE_ACTIVE)
        index_put(&c->index.tagged_publications, record->entity_tag, publication);
}

void sharing_stop(struct conductor *c, const struct publication *publication)
{
    if (publications_find_shared(c, &publication->record) == publication)
        map_remove(&c->index.shared_publications, sharing_key(&publication->record));
}

void sharing_drop_tag(struct conductor *c, const struct publication *publication)
{
    index_remove(&c->index.tagged_publications, publication->record.entity_tag, publication);
}
