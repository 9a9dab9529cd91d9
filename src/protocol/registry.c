#include "protocol/registry.h"

#include "protocol/congestion_strategy.h"
#include "protocol/flow_strategy.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

/* Leaves the lower numbers to strategies that later releases build in. */
#define FIRST_ADDED_NUMBER 128

const struct registry built_in_registry = {
    .rows = {{&max_flow_strategy.header, 1},
             {&min_flow_strategy.header, 2},
             {&tagged_flow_strategy.header, 3},
             {&static_congestion_strategy.header, 0},
             {&cubic_congestion_strategy.header, 1}},
    .count = 5,
};

static const struct registry_row *end_of(const struct registry *registry)
{
    return registry->rows + registry->count;
}

int registry_add(struct registry *registry, const struct skua_strategy *strategy, struct error *err)
{
    if (strategy->size < sizeof *strategy || !strategy->name || !strategy->name[0])
        return error_set(err, 0, "a strategy's table must state its size and its name");
    if (registry_find(registry, strategy->kind, strategy->name, strlen(strategy->name)))
        return error_set(err, 0, "there is a strategy named %s already; choose another name",
                         strategy->name);
    if (registry->count == REGISTRY_CAPACITY)
        return error_set(err, 0, "cannot add the strategy %s, since a driver holds at most %d",
                         strategy->name, REGISTRY_CAPACITY);
    uint8_t number = (uint8_t)(FIRST_ADDED_NUMBER + registry->count);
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
