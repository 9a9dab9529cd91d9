#include "net/sealed/shares.h"

#include "base/memory.h"

static struct map_key key_of(uint64_t peer_tag)
{
    return map_key((int64_t)peer_tag, 0);
}

bool shares_have_room(const struct shares *shares, uint64_t peer_tag, size_t capacity)
{
    const size_t *count = map_get(&shares->counts, key_of(peer_tag));
    return (count ? *count : 0) + shares->total < capacity;
}

void shares_add(struct shares *shares, uint64_t peer_tag)
{
    size_t *count = map_get(&shares->counts, key_of(peer_tag));
    if (!count) {
        count = NEW(size_t);
        map_put(&shares->counts, key_of(peer_tag), count);
    }
    (*count)++;
    shares->total++;
}

void shares_remove(struct shares *shares, uint64_t peer_tag)
{
    size_t *count = map_get(&shares->counts, key_of(peer_tag));
    shares->total--;
    if (--*count == 0)
        free(map_remove(&shares->counts, key_of(peer_tag)));
}

void shares_free(struct shares *shares)
{
    map_free(&shares->counts);
}
