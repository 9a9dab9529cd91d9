/* id_table.h: finds a handle or a log by the id that events name. Zeroed memory is an empty table.
 *
 * Threads:   under the client's lock.
 * Ownership: entries are embedded in their elements, so that adding one cannot fail. */
#pragma once

#include "base/random.h"

#include <stddef.h>

enum { ID_TABLE_BUCKETS = 2048 };

struct id_entry {
    int64_t id;
    struct id_entry *next;
};

struct id_table {
    struct id_entry *buckets[ID_TABLE_BUCKETS];
};

/* The link that points to the entry with that id, or the NULL at the end of its chain. */
static inline struct id_entry **id_table_link(struct id_table *table, int64_t id)
{
    struct id_entry **link = &table->buckets[random_mix((uint64_t)id) % ID_TABLE_BUCKETS];
    while (*link && (*link)->id != id)
        link = &(*link)->next;
    return link;
}

static inline struct id_entry *id_table_find(struct id_table *table, int64_t id)
{
    return *id_table_link(table, id);
}

/* No other entry may have the same id. */
static inline void id_table_add(struct id_table *table, struct id_entry *entry)
{
    entry->next = NULL;
    *id_table_link(table, entry->id) = entry;
}

static inline void id_table_remove(struct id_table *table, struct id_entry *entry)
{
    struct id_entry **link = id_table_link(table, entry->id);
    if (*link == entry)
        *link = entry->next;
}
