#include "protocol/registry.h"

#include "protocol/congestion_strategy.h"
#include "protocol/flow_strategy.h"
#include "protocol/termination.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

const struct registry built_in_registry = {
    .rows = {{&max_flow_strategy.header, 1},
             {&min_flow_strategy.header, 2},
             {&tagged_flow_strategy.header, 3},
             {&static_congestion_strategy.header, STATIC_CONGESTION_NUMBER},
             {&cubic_congestion_strategy.header, CUBIC_CONGESTION_NUMBER},
             {&adaptive_congestion_strategy.header, ADAPTIVE_CONGESTION_NUMBER},
             {&deny_validator.header, 0},
             {&allow_validator.header, 1}},
    .count = 8,
};

static const struct registry_row *end_of(const struct registry *registry)
{
    return registry->rows + registry->count;
}

static bool is_valid_name(const char *name)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
    size_t length = name ? strlen(name) : 0;
    return length > 0 && length < SKUA_STRATEGY_NAME_CAPACITY && strspn(name, allowed) == length;
}

/* Returns NULL, or a phrase that says what is wrong with the table. */
static const char *fault_of(const struct skua_strategy *strategy)
{
    const struct skua_idle_strategy *idle = (const void *)strategy;
    const struct skua_congestion_control *congestion = (const void *)strategy;
    if ((unsigned)strategy->kind > SKUA_STRATEGY_THREAD_FACTORY)
        return "is of a kind that this release does not know; use a newer Skua";
    if (strategy->kind == SKUA_STRATEGY_IDLE && !STRATEGY_MEMBER(idle, idle))
        return "has no idle function";
    if (strategy->kind == SKUA_STRATEGY_CONGESTION_CONTROL &&
        !STRATEGY_MEMBER(congestion, rtt_counter_name) !=
            !STRATEGY_MEMBER(congestion, window_counter_name))
        return "names one counter; name both or neither";
    return NULL;
}

int registry_add(struct registry *registry, const struct skua_strategy *strategy, struct error *err)
{
    if (strategy->size < sizeof *strategy || !is_valid_name(strategy->name))
        return error_set(
            err, 0,
            "a strategy's table needs its size, and a name of up to %d letters, digits, "
            "'_', '-' and '.'; fill in its header with SKUA_STRATEGY_HEADER",
            SKUA_STRATEGY_NAME_CAPACITY - 1);
    const char *fault = fault_of(strategy);
    if (fault)
        return error_set(err, 0, "the strategy %s %s", strategy->name, fault);
    const struct skua_strategy *namesake =
        registry_find(registry, strategy->kind, strategy->name, strlen(strategy->name));
    if (namesake == strategy)
        return 0;
    if (namesake)
        return error_set(err, 0, "there is a strategy named %s already; choose another name",
                         strategy->name);
    if (registry->count == REGISTRY_CAPACITY)
        return error_set(err, 0, "cannot add the strategy %s, since a driver holds at most %d",
                         strategy->name, REGISTRY_CAPACITY);
    uint8_t number = (uint8_t)(REGISTRY_FIRST_ADDED_NUMBER + registry->count);
    registry->rows[registry->count++] = (struct registry_row){strategy, number};
    return 0;
}

const struct skua_strategy *registry_find(const struct registry *registry,
                                          enum skua_strategy_kind kind, const char *name,
                                          size_t length)
{
    for (const struct registry_row *row = registry->rows; row < end_of(registry); row++) {
        const struct skua_strategy *strategy = row->strategy;
        if (strategy->kind == kind && strlen(strategy->name) == length &&
            memcmp(strategy->name, name, length) == 0)
            return strategy;
    }
    return NULL;
}

const struct skua_strategy *registry_find_number(const struct registry *registry,
                                                 enum skua_strategy_kind kind, int64_t number)
{
    for (const struct registry_row *row = registry->rows; row < end_of(registry); row++) {
        if (row->strategy->kind == kind && row->number == number)
            return row->strategy;
    }
    return NULL;
}

uint8_t registry_number_of(const struct registry *registry, const struct skua_strategy *strategy)
{
    const struct registry_row *row = registry->rows;
    while (row < end_of(registry) && row->strategy != strategy)
        row++;
    assert(row < end_of(registry));
    return row->number;
}

struct registry_names registry_list(const struct registry *registry, enum skua_strategy_kind kind)
{
    const char *names[REGISTRY_CAPACITY];
    size_t count = 0;
    for (const struct registry_row *row = registry->rows; row < end_of(registry); row++) {
        if (row->strategy->kind == kind)
            names[count++] = row->strategy->name;
    }

    struct registry_names list = {{0}};
    for (size_t i = 0; i < count; i++) {
        size_t length = strlen(list.text);
        const char *separator = i + 1 < count ? ", " : " or ";
        snprintf(list.text + length, sizeof list.text - length, "%s%s", i > 0 ? separator : "",
                 names[i]);
    }
    return list;
}
