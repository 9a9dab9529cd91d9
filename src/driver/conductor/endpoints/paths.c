#include "driver/conductor/endpoints/paths.h"

static struct image_path *find(const struct list *image_paths, int64_t transport_id)
{
    LIST_EACH (struct image_path, path, image_paths, image_node) {
        if (path->record.transport_id == transport_id)
            return path;
    }
    return NULL;
}

void path_set(struct conductor *c, const struct path_record *record, struct list *image_paths,
              struct list *transport_paths)
{
    struct image_path *path = find(image_paths, record->transport_id);
    if (!path) {
        path = NEW(struct image_path);
        path->image_paths = image_paths;
        path->transport_paths = transport_paths;
        JOURNAL_ADD(&c->journal, path, RECORD_PATH, NULL);
        list_append(image_paths, &path->image_node);
        list_append(transport_paths, &path->transport_node);
    }
    path->record = *record;
    journal_touch(&c->journal, &path->durable);
}

void path_remove(struct conductor *c, struct image_path *path)
{
    journal_forget(&c->journal, &path->durable);
    list_remove(path->image_paths, &path->image_node);
    list_remove(path->transport_paths, &path->transport_node);
    free(path);
}
