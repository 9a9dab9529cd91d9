#include "driver/receiver/paths.h"

#include "driver/receiver/image.h"
#include "driver/receiver/transports.h"

static struct path *find(struct paths *paths, const struct transport *transport)
{
    for (size_t i = 0; i < paths->all.count; i++)
        if (paths->all.items[i].transport == transport)
            return &paths->all.items[i];
    return NULL;
}

struct path *paths_add(struct receiver *receiver, struct image *image, struct transport *transport,
                       const struct address *source)
{
    struct paths *paths = &image->paths;
    struct path *path = find(paths, transport);
    if (!path) {
        ARRAY_PUSH(&paths->all, (struct path){.transport = transport, .source = *source});
        path = &paths->all.items[paths->all.count - 1];
        if (image->session)
            path->local = image->session->local;
    }
    path->heard_ns = receiver->now_ns;
    paths_publish_count(receiver, image);
    window_report_soon(receiver, image);
    return path;
}

void paths_remove(struct receiver *receiver, struct image *image, const struct transport *transport)
{
    struct path *path = find(&image->paths, transport);
    if (!path)
        return;
    ARRAY_SWAP_REMOVE(&image->paths.all, path);
    paths_publish_count(receiver, image);
}

void paths_free(struct paths *paths)
{
    ARRAY_FREE(&paths->all);
}

static void learn_local_address(struct receiver *receiver, struct image *image, struct path *path,
                                const struct origin *origin)
{
    if (address_same_host(&path->local, origin->local) ||
        !address_equal(&path->source, origin->source))
        return;
    path->local = *origin->local;
    window_report_soon(receiver, image);
}

struct path *paths_hear(struct receiver *receiver, struct image *image, const struct origin *origin)
{
    struct path *path = find(&image->paths, origin->transport);
    if (LIKELY(path)) {
        path->heard_ns = receiver->now_ns;
        if (origin->local->family != ADDRESS_NONE)
            learn_local_address(receiver, image, path, origin);
        return path;
    }
    const struct address *reply = transport_reply_address(origin->transport, origin->source);
    receiver_tell(receiver, &(struct conductor_message){.kind = CONDUCTOR_PATH_LEARNED,
                                                        .id = image->link->id,
                                                        .other_id = origin->transport->link->id,
                                                        .address = *reply});
    path = paths_add(receiver, image, origin->transport, reply);
    path->local = *origin->local;
    return path;
}

int paths_send(struct receiver *receiver, const struct image *image, const void *frame,
               size_t length)
{
    int count = 0;
    if (image->is_silent)
        return count;
    ARRAY_EACH (const struct path, path, &image->paths.all) {
        if (image->endpoint->link->manual && receiver->now_ns - path->heard_ns > SOURCE_SILENCE_NS)
            continue;
        outbox_add(&receiver->outbox,
                   transport_reply_route(path->transport, &path->source, &path->local), frame,
                   length);
        count++;
    }
    return count;
}

void paths_publish_count(struct receiver *receiver, struct image *image)
{
    int32_t count = 0;
    ARRAY_EACH (const struct path, path, &image->paths.all)
        count += receiver->now_ns - path->heard_ns < receiver->config->image_liveness_timeout_ns;
    if (count != image->paths.published_count)
        log_set_active_source_count(&image->link->log, count);
    image->paths.published_count = count;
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
