/* map.h: a hash table from a pair of 64-bit numbers to a pointer. Zeroed memory is an empty map.
 *
 * Threads:   one.
 * Ownership: owns its slots, never the values. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct map_key {
    int64_t a, b;
};

struct map_slot {
    struct map_key key;
    void *value; /* NULL in a free slot. */
};

struct map {
    struct map_slot *slots;
    size_t count, capacity;
    uint64_t seed; /* Set it at random, before the first put, where peers choose the keys. */
};

static inline struct map_key map_key(int64_t a, int64_t b)
{
    return (struct map_key){a, b};
}

/* Two 32-bit ids, such as stream and session, as one half of a key. */
static inline int64_t map_pair(int32_t high, int32_t low)
{
    return (int64_t)((uint64_t)(uint32_t)high << 32 | (uint32_t)low);
}

/* A 128-bit digest, for text as a key. It is not proof against chosen collisions. */
struct map_key map_key_of_bytes(const void *bytes, size_t length);

void *map_get(const struct map *map, struct map_key key);

/* Adds or replaces. `value` is not NULL. */
void map_put(struct map *map, struct map_key key, void *value);

/* Returns the value that was there, or NULL. */
void *map_remove(struct map *map, struct map_key key);

/* Walks the values, from a cursor of 0 until NULL. The map must not change meanwhile. */
void *map_next(const struct map *map, size_t *cursor);

void map_free(struct map *map);
