/* flow_strategy.h: the built-in flow control strategies. <skua/strategy.h> explains their table,
 * and what edges and members are. What all strategies have in common is in flow.h.
 *
 * Threads: any; the tables are constant. */
#pragma once

#include "protocol/registry.h"

#include <stdbool.h>

/* fc=max has no members. With fc=min every receiver is one, and with fc=tagged those that send the
 * group's tag. */
extern const struct skua_flow_control max_flow_strategy, min_flow_strategy, tagged_flow_strategy;

static inline bool flow_strategy_has_members(const struct skua_flow_control *strategy)
{
    return STRATEGY_MEMBER(strategy, may_be_member) != NULL;
}

/* The journal has a number of its own for fc=max on plain unicast. */
#define FLOW_NUMBER_UNICAST 0

/* The strategy that the journal means by this number, or NULL if there is none. */
static inline const struct skua_flow_control *
flow_strategy_numbered(const struct registry *registry, int64_t number)
{
    if (number == FLOW_NUMBER_UNICAST)
        return &max_flow_strategy;
    return (const void *)registry_find_number(registry, SKUA_STRATEGY_FLOW_CONTROL, number);
}
