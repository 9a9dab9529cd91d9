/* shares.h: divides a bounded table among peers, so that none can fill it for the others.
 *
 * A peer may add an entry only while it has fewer than are still free. So one peer gets at most
 * half of the table, the next at most half of the rest, and so on.
 *
 * Threads:   one.
 * Ownership: zeroed memory is an empty one. Peers are known by their tags, and 0 stands for all who
 *            send plain text. */
#pragma once

#include "base/map.h"

#include <stdbool.h>

struct shares {
    size_t total;
    struct map counts; /* A size_t for each peer that has any entry. */
};

/* `capacity` is that of the whole table. */
bool shares_have_room(const struct shares *shares, uint64_t peer_tag, size_t capacity);

void shares_add(struct shares *shares, uint64_t peer_tag);
void shares_remove(struct shares *shares, uint64_t peer_tag);

/* Every entry must have been removed. */
void shares_free(struct shares *shares);
