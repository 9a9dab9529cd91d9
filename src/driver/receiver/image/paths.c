#include "driver/receiver/image/paths.h"

static struct path *find(struct paths *paths, const struct receiver_transport *transport)
{
    for (size_t i = 0; i < paths->all.count; i++)
        if (paths->all.items[i].transport == transport)
            return &paths->all.items[i];
    return NULL;
}

void paths_add(struct paths *paths, const struct origin *origin, int64_t now_ns)
{
    struct path *path = find(paths, origin->transport);
    if (path)
        path->heard_ns = now_ns;
    else
        ARRAY_PUSH(&paths->all, (struct path){.transport = origin->transport,
                                              .heard_ns = now_ns,
                                              .source = *origin->source,
                                              .local = *origin->local});
}

bool paths_remove(struct paths *paths, const struct receiver_transport *transport)
{
    struct path *path = find(paths, transport);
    if (!path)
        return false;
    ARRAY_SWAP_REMOVE(&paths->all, path);
    return true;
}

void paths_free(struct paths *paths)
{
    ARRAY_FREE(&paths->all);
}

enum path_change paths_hear(struct paths *paths, const struct origin *origin, int64_t now_ns)
{
    struct path *path = find(paths, origin->transport);
    if (UNLIKELY(!path)) {
        struct origin learned = {origin->transport, origin_reply_address(origin), origin->local};
        paths_add(paths, &learned, now_ns);
        return PATH_ADDED;
    }
    path->heard_ns = now_ns;
    if (origin->local->family == ADDRESS_NONE || address_same_host(&path->local, origin->local) ||
        !address_equal(&path->source, origin->source))
        return PATH_UNCHANGED;
    path->local = *origin->local;
    return PATH_HAS_NEW_LOCAL_ADDRESS;
}

int32_t paths_active_count(const struct paths *paths, int64_t now_ns, int64_t timeout_ns)
{
    int32_t count = 0;
    ARRAY_EACH (const struct path, path, &paths->all)
        count += now_ns - path->heard_ns < timeout_ns;
    return count;
}

void paths_end(struct paths *paths, const struct receiver_transport *transport,
               struct stream_end end)
{
    struct path *path = find(paths, transport);
    if (!path)
        return;
    path->has_ended = true;
    path->end = end;
}

bool paths_agree_on_end(const struct paths *paths, struct stream_end *end)
{
    *end = (struct stream_end){0};
    ARRAY_EACH (const struct path, path, &paths->all) {
        if (!path->has_ended)
            return false;
        end->position = max_i64(end->position, path->end.position);
        end->is_revoked |= path->end.is_revoked;
    }
    return paths->all.count > 0;
}
