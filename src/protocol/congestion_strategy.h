/* congestion_strategy.h: the built-in congestion control strategies. <skua/strategy.h> explains
 * their table, and congestion.h runs one for an image.
 *
 * Threads: any; the tables are constant. */
#pragma once

#include "protocol/registry.h"

#include <stdbool.h>

/* cc=static always grants the greatest window. cc=cubic follows RFC 8312. cc=adaptive follows
 * the path's rate and round trip. */
extern const struct skua_congestion_control static_congestion_strategy, cubic_congestion_strategy,
    adaptive_congestion_strategy;

enum { STATIC_CONGESTION_NUMBER, CUBIC_CONGESTION_NUMBER, ADAPTIVE_CONGESTION_NUMBER };

/* The strategy that the journal means by this number, or NULL if there is none. */
static inline const struct skua_congestion_control *
congestion_strategy_numbered(const struct registry *registry, int64_t number)
{
    return (const void *)registry_find_number(registry, SKUA_STRATEGY_CONGESTION_CONTROL, number);
}

static inline bool congestion_strategy_has_counters(const struct skua_congestion_control *strategy)
{
    return STRATEGY_MEMBER(strategy, window_counter_name) != NULL;
}
