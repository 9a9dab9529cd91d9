/* name_counters.h: the counters of the name service, new or left by an earlier process.
 *
 * Threads:   conductor only.
 * Ownership: owns its two lists; the counters outlive it. */
#pragma once

#include "base/array.h"
#include "shm/counter_pool.h"

struct name_counters {
    struct counter_pool *pool;
    ARRAY(int32_t) owned;
    ARRAY(int32_t) inherited; /* Found in cnc.dat, and not yet claimed. */

    /* A successor is in charge by the time it claims counters, so it must not fail for lack of one.
     * Those that it cannot allocate get the id NAME_COUNTER_LACKING, and all use `stand_in` as
     * their value. */
    bool may_lack, lacks;
    _Atomic int64_t stand_in;
};

enum { NAME_COUNTER_LACKING = INT32_MAX };

void name_counters_inherit(struct name_counters *counters);

/* Returns the id of an inherited counter of that type and key, relabelled, or else of a new one. */
int32_t name_counters_claim(struct name_counters *counters, const struct counter_params *params,
                            struct error *err);

/* Frees the inherited counters that nothing has claimed. */
void name_counters_settle(struct name_counters *counters);

void name_counters_close(struct name_counters *counters);

static inline _Atomic int64_t *name_counter(struct name_counters *counters, int32_t id)
{
    return id == NAME_COUNTER_LACKING ? &counters->stand_in
                                      : counters_value(&counters->pool->counters, id);
}
