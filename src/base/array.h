/* array.h: a growing array of values. Zeroed memory is an empty one.
 *
 *     ARRAY(struct peer) peers = {0};
 *     ARRAY_PUSH(&peers, peer);
 *     ARRAY_EACH(struct peer, peer, &peers) ...
 *
 * Threads:   one.
 * Ownership: owns `items`; a push may move them. */
#pragma once

#include "base/memory.h"

#include <string.h>

#define ARRAY(type)                                           \
    struct {                                                  \
        type *items; /* NOLINT(bugprone-macro-parentheses) */ \
        size_t count, capacity;                               \
    }

/* Returns `items`, moved if need be, with room for `count` values. */
NEVER_NULL void *array_reserve(void *items, size_t *capacity, size_t count, size_t item_size);

#define ARRAY_RESERVE(array, wanted) \
    ((array)->items =                \
         array_reserve((array)->items, &(array)->capacity, wanted, sizeof *(array)->items))

#define ARRAY_PUSH(array, ...) \
    (ARRAY_RESERVE(array, (array)->count + 1), (array)->items[(array)->count++] = (__VA_ARGS__))

/* Moves the last value into the place of the one that `item` points to. */
#define ARRAY_SWAP_REMOVE(array, item) (*(item) = (array)->items[--(array)->count])

/* Removes the first `dropped` values, and keeps the order of the rest. */
#define ARRAY_DROP_FRONT(array, dropped)                        \
    do {                                                        \
        if ((dropped) > 0) {                                    \
            (array)->count -= (dropped);                        \
            memmove((array)->items, (array)->items + (dropped), \
                    (array)->count * sizeof *(array)->items);   \
        }                                                       \
    } while (0)

#define ARRAY_FREE(array) (free((array)->items), memset(array, 0, sizeof *(array)))

/* Declares `name`, a pointer to each value in turn. Leave the loop after a push or a removal. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `type` and `name` form a declaration. */
#define ARRAY_EACH(type, name, array) \
    for (type *name = (array)->items; name && name < (array)->items + (array)->count; name++)
/* NOLINTEND(bugprone-macro-parentheses) */

struct bytes {
    unsigned char *items;
    size_t count, capacity;
};

void bytes_append(struct bytes *bytes, const void *data, size_t length);

/* As ARRAY_FREE, for bytes that hold secrets. */
void bytes_wipe(struct bytes *bytes);
