/* strategy.h: what every strategy's table starts with.
 *
 * A strategy is one way of making a decision that sites may want to make differently. It is a
 * constant table of functions, which a registry (registry.h) finds by name. Each kind has a table
 * type of its own, whose first member is a struct strategy.
 *
 * Tables, and the structs that their functions are handed, grow only at the end. A table states its
 * size, so one that was compiled before a member was added keeps working: the member reads as zero.
 *
 * Threads:   constant, so any. Each kind says which thread calls its functions.
 * Ownership: a table outlives every registry that holds it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum strategy_kind {
    STRATEGY_FLOW_CONTROL,       /* struct flow_strategy */
    STRATEGY_CONGESTION_CONTROL, /* struct congestion_strategy */
    STRATEGY_IDLE,
    STRATEGY_NAME_RESOLVER,
};

struct strategy {
    uint32_t size; /* Of the whole table that starts with this. */
    enum strategy_kind kind;
    const char *name; /* By which settings and URIs choose it. */
};

/* Initialises the `header` of a table of this type. */
#define STRATEGY_HEADER(type, strategy_kind, strategy_name)                    \
    {                                                                          \
        .size = sizeof(type), .kind = (strategy_kind), .name = (strategy_name) \
    }

/* A member of a table, or zero if the table is from before that member was added. */
#define STRATEGY_MEMBER(table, member) \
    (offsetof(__typeof__(*(table)), member) < (table)->header.size ? (table)->member : 0)
