#include "driver/names/name_counters.h"

#include "os/clock.h"

static bool is_the_resolvers(const struct counter_info *info)
{
    /* A client may use any type id, but its counters have an owner. */
    return info->owner_id == 0 && (info->type_id == COUNTER_TYPE_RESOLVER_NEIGHBORS ||
                                   info->type_id == COUNTER_TYPE_RESOLVER_CACHE_ENTRIES ||
                                   info->type_id == COUNTER_TYPE_BOOTSTRAP_NEIGHBOR ||
                                   info->type_id == COUNTER_TYPE_NAME_TABLE_ENTRY);
}

void name_counters_inherit(struct name_counters *counters)
{
    struct counter_info info;
    counters->may_lack = true;
    for (int32_t id = 0; counters_next(&counters->pool->counters, id, &info); id = info.id + 1)
        if (is_the_resolvers(&info))
            ARRAY_PUSH(&counters->inherited, info.id);
}

static int32_t take_inherited(struct name_counters *counters, const struct counter_params *params)
{
    const struct counters *all = &counters->pool->counters;
    ARRAY_EACH (int32_t, id, &counters->inherited) {
        struct counter_info info;
        if (counters_read(all, *id, &info) && info.type_id == params->type_id &&
            memcmp(info.key.bytes, params->key.bytes, sizeof info.key.bytes) == 0) {
            ARRAY_SWAP_REMOVE(&counters->inherited, id);
            counters_set_label(all, info.id, params->label);
            return info.id;
        }
    }
    return COUNTER_NONE;
}

int32_t name_counters_claim(struct name_counters *counters, const struct counter_params *params,
                            struct error *err)
{
    int32_t id = take_inherited(counters, params);
    if (id == COUNTER_NONE)
        id = counter_pool_allocate(counters->pool, params, os_epoch_ms(), err);
    if (id < 0 && counters->may_lack) {
        counters->lacks = true;
        return NAME_COUNTER_LACKING;
    }
    if (id >= 0)
        ARRAY_PUSH(&counters->owned, id);
    return id;
}

void name_counters_settle(struct name_counters *counters)
{
    ARRAY_EACH (int32_t, id, &counters->inherited)
        counter_pool_free(counters->pool, *id, os_epoch_ms());
    ARRAY_FREE(&counters->inherited);
}

void name_counters_close(struct name_counters *counters)
{
    ARRAY_FREE(&counters->owned);
    ARRAY_FREE(&counters->inherited);
}
