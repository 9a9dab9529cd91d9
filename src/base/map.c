#include "base/map.h"

#include "base/bits.h"
#include "base/memory.h"
#include "base/random.h"

#include <string.h>

static size_t home_of(const struct map *map, struct map_key key)
{
    uint64_t hash = random_mix(random_mix((uint64_t)key.a ^ map->seed) + (uint64_t)key.b);
    return (size_t)hash & (map->capacity - 1);
}

/* The slot that holds the key, or the free one where it belongs. */
static struct map_slot *find_slot(const struct map *map, struct map_key key)
{
    for (size_t i = home_of(map, key);; i = (i + 1) & (map->capacity - 1)) {
        struct map_slot *slot = &map->slots[i];
        if (!slot->value || (slot->key.a == key.a && slot->key.b == key.b))
            return slot;
    }
}

static void grow(struct map *map)
{
    struct map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : 8;
    map->slots = memory_new(map->capacity * sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++) {
        if (old.slots[i].value)
            *find_slot(map, old.slots[i].key) = old.slots[i];
    }
    free(old.slots);
}

struct map_key map_key_of_bytes(const void *bytes, size_t length)
{
    uint64_t a = length, b = ~(uint64_t)length;
    for (size_t at = 0; at < length; at += 8) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at, min_size(8, length - at));
        a = random_mix(a ^ word);
        b = random_mix(b + word) ^ a;
    }
    return map_key((int64_t)a, (int64_t)b);
}

void *map_get(const struct map *map, struct map_key key)
{
    return map->count ? find_slot(map, key)->value : NULL;
}

void map_put(struct map *map, struct map_key key, void *value)
{
    if (2 * (map->count + 1) > map->capacity)
        grow(map);
    struct map_slot *slot = find_slot(map, key);
    map->count += !slot->value;
    *slot = (struct map_slot){key, value};
}

void *map_remove(struct map *map, struct map_key key)
{
    struct map_slot *slot = map->count ? find_slot(map, key) : NULL;
    if (!slot || !slot->value)
        return NULL;
    void *value = slot->value;

    /* Later entries that had collided are moved up into the hole, so that the table needs no
     * markers for removed entries. */
    size_t mask = map->capacity - 1, hole = (size_t)(slot - map->slots);
    for (size_t i = (hole + 1) & mask; map->slots[i].value; i = (i + 1) & mask) {
        if (((i - home_of(map, map->slots[i].key)) & mask) >= ((i - hole) & mask)) {
            map->slots[hole] = map->slots[i];
            hole = i;
        }
    }
    map->slots[hole].value = NULL;
    map->count--;
    return value;
}

void *map_next(const struct map *map, size_t *cursor)
{
    while (*cursor < map->capacity) {
        void *value = map->slots[(*cursor)++].value;
        if (value)
            return value;
    }
    return NULL;
}

void map_free(struct map *map)
{
    free(map->slots);
    *map = (struct map){.seed = map->seed};
}
