/* no_rejoin.h: the list of sessions that were lost while their subscriptions had `rejoin=false`.
 * The receiver ignores such a session, and this list makes it go on doing so after a take-over. An
 * entry lasts for as long as some subscription would want its session.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/sources/topics.h"

struct no_rejoin_entry {
    struct durable durable;
    struct no_rejoin_record record;
    struct list_node node;
};

void no_rejoin_add(struct conductor *c, const struct no_rejoin_record *record);
void no_rejoin_drop_unwanted(struct conductor *c, struct topic *topic);
