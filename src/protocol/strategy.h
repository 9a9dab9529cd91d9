/* strategy.h: reads the tables of <skua/strategy.h>, which may have been compiled against an older
 * version of that header.
 *
 * Threads: any; the tables are constant. */
#pragma once

#include <skua/strategy.h>

/* A member of a table, or zero if the table is from before that member was added. */
#define STRATEGY_MEMBER(table, member) \
    (offsetof(__typeof__(*(table)), member) < (table)->header.size ? (table)->member : 0)
