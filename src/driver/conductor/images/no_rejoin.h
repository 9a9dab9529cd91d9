/* no_rejoin.h: remembers the sessions that were lost and that `rejoin=false` does not take back, so
 * that they stay ignored after a take-over. A block lasts while some subscription wants its
 * session.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/sources/topics.h"

struct no_rejoin_entry {
    struct durable durable;
    struct block_record record;
    struct list_node node;
};

void no_rejoin_add(struct conductor *c, const struct block_record *record);
void no_rejoin_drop_unwanted(struct conductor *c, struct topic *topic);
