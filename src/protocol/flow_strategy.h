/* flow_strategy.h: the decisions of flow control that differ from one strategy to the next.
 *
 * A receiver's *edge* is the end of the window that it has granted. A strategy says which receivers
 * are *members*, meaning that the publication waits for them, and how far it may send given their
 * edges. While it has no member, a publication follows its fastest receiver. The rest (time-outs,
 * joiners, take-overs) is the same for every strategy, and is in flow.h.
 *
 * Threads:   the sender calls the functions. They must not block.
 * Ownership: the functions keep no pointer that they are given. */
#pragma once

#include "base/address.h"
#include "protocol/registry.h"

#include <stdbool.h>

/* What one publication's channel and the settings ask for. */
struct flow_options {
    const struct flow_strategy *strategy;
    int64_t group_tag;
    int32_t group_min_size;      /* Members that it needs to be connected. */
    int64_t member_timeout_ns;   /* A member that is silent for this long is no longer awaited. */
    int64_t liveness_timeout_ns; /* A receiver that is silent for this long no longer counts. */
};

/* What a status message says. */
struct flow_report {
    int64_t receiver_id;
    struct address source;
    int64_t position;
    int32_t window;
    bool is_leaving;
    bool has_group_tag;
    int64_t group_tag;
    int64_t round_trip_ns; /* Negative from a receiver that does not measure it. */
};

struct flow_receiver {
    int64_t id;
    struct address source;
    int64_t edge;
    int64_t heard_ns;
    int64_t round_trip_ns;
    bool is_live, is_member;
};

/* Every receiver that a publication knows, whether it is a member or not. */
struct flow_group {
    const struct flow_receiver *first;
    size_t count;
    size_t stride; /* From one to the next, since struct flow_receiver may grow. */
};

static inline const struct flow_receiver *flow_group_at(const struct flow_group *group,
                                                        size_t index)
{
    return (const void *)((const char *)group->first + index * group->stride);
}

struct flow_strategy {
    struct strategy header;

    /* Whether the receiver that sent this may be a member. NULL if none ever may. */
    bool (*may_be_member)(const struct flow_options *options, const struct flow_report *report);

    /* The position up to which the publication may send. It is asked only while there are members,
     * and the answer is held between the lowest and the highest of their edges. NULL stands for the
     * lowest. */
    int64_t (*limit)(const struct flow_options *options, const struct flow_group *group);
};

/* fc=max has no members. With fc=min every receiver is one, and with fc=tagged those that send the
 * group's tag. */
extern const struct flow_strategy max_flow_strategy, min_flow_strategy, tagged_flow_strategy;

static inline bool flow_strategy_has_members(const struct flow_strategy *strategy)
{
    return STRATEGY_MEMBER(strategy, may_be_member) != NULL;
}

/* The journal has a number of its own for fc=max on plain unicast. */
#define FLOW_NUMBER_UNICAST 0

/* The strategy that the journal means by this number, or NULL if there is none. */
static inline const struct flow_strategy *flow_strategy_numbered(const struct registry *registry,
                                                                 int64_t number)
{
    if (number == FLOW_NUMBER_UNICAST)
        return &max_flow_strategy;
    return (const void *)registry_find_number(registry, STRATEGY_FLOW_CONTROL, number);
}
