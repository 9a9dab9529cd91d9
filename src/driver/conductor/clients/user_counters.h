/* user_counters.h: the counters that applications add.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/clients/clients.h"

struct user_counter {
    struct durable durable;
    struct user_counter_record record;
    struct client *client; /* NULL if it is static. */
    struct list_node node;
};

static inline struct user_counter *user_counters_find(const struct conductor *c, int64_t id)
{
    return index_get(&c->index.user_counters, id);
}

void user_counter_attach(struct conductor *c, const struct user_counter_record *record);
void user_counter_remove(struct conductor *c, struct user_counter *counter);
