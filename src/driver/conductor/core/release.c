#include "driver/conductor/core/release.h"

static int64_t id_of(const void *link)
{
    return (int64_t)(intptr_t)link;
}

void release_await(struct conductor *c, const void *link, struct release *release)
{
    index_put(&c->index.releases, id_of(link), release);
}

void release_finish(struct conductor *c, const void *link)
{
    struct release *release = index_get(&c->index.releases, id_of(link));
    if (!release)
        return;
    index_remove(&c->index.releases, id_of(link), release);
    release->finish(c, release);
}

void release_finish_all(struct conductor *c)
{
    struct map releases = c->index.releases;
    c->index.releases = (struct map){0};
    size_t cursor = 0;
    for (struct release *release; (release = map_next(&releases, &cursor));)
        release->finish(c, release);
    map_free(&releases);
}
