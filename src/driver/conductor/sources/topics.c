#include "driver/conductor/sources/topics.h"

struct topic *topic_find(const struct conductor *c, int64_t scope, int32_t stream_id)
{
    return map_get(&c->index.topics, map_key(scope, stream_id));
}

struct topic *topic_open(struct conductor *c, int64_t scope, int32_t stream_id)
{
    struct topic *topic = topic_find(c, scope, stream_id);
    if (!topic) {
        topic = NEW(struct topic);
        topic->key = map_key(scope, stream_id);
        map_put(&c->index.topics, topic->key, topic);
    }
    return topic;
}

void topic_close_if_empty(struct conductor *c, struct topic *topic)
{
    if (topic->sources.count == 0 && topic->subscriptions.count == 0 && topic->no_rejoin.count == 0)
        free(map_remove(&c->index.topics, topic->key));
}
