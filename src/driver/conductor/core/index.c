#include "driver/conductor/core/index.h"

#include "base/bits.h"

void indexes_free(struct indexes *index)
{
    struct map *maps[] = {&index->clients,
                          &index->user_counters,
                          &index->endpoints,
                          &index->transports,
                          &index->destinations,
                          &index->subscriptions,
                          &index->images,
                          &index->publications,
                          &index->handles,
                          &index->lanes,
                          &index->relookups,
                          &index->releases,
                          &index->canonical_forms,
                          &index->tagged_endpoints[0],
                          &index->tagged_endpoints[1],
                          &index->port_numbers[0],
                          &index->port_numbers[1],
                          &index->tagged_publications,
                          &index->shared_publications,
                          &index->sessions,
                          &index->topics};
    _Static_assert(COUNT_OF(maps) == sizeof *index / sizeof(struct map), "every map is listed");
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_free(maps[i]);
}
