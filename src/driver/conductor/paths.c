#include "driver/conductor/paths.h"

#include "driver/conductor/images.h"
#include "driver/conductor/receive_endpoints.h"

static struct path *path_attach(struct conductor *c, struct image *image,
                                struct transport *transport)
{
    LIST_EACH (struct path, path, &image->paths, image_node) {
        if (path->transport == transport)
            return path;
    }
    struct path *path = NEW(struct path);
    path->image = image;
    path->transport = transport;
    JOURNAL_ADD(&c->journal, path, RECORD_PATH, NULL);
    list_append(&image->paths, &path->image_node);
    list_append(&transport->paths, &path->transport_node);
    return path;
}

void path_set(struct conductor *c, const struct path_record *record, bool knows)
{
    struct image *image = images_find(c, record->image_id);
    struct transport *transport = index_get(c, INDEX_TRANSPORT, record->transport_id);
    if (!image || !transport || !image_is_receiving(image))
        return;
    struct path *path = path_attach(c, image, transport);
    path->record = *record;
    journal_touch(&c->journal, &path->durable);
    if (!knows)
        tell_receiver(c, (struct receiver_message){.kind = RECEIVER_ADD_PATH,
                                                   .image = &image->link,
                                                   .transport = &transport->link,
                                                   .address = record->address});
}

void path_remove(struct conductor *c, struct path *path)
{
    journal_forget(&c->journal, &path->durable);
    list_remove(&path->image->paths, &path->image_node);
    list_remove(&path->transport->paths, &path->transport_node);
    free(path);
}
