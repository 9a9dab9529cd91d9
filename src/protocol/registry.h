/* registry.h: the strategies that one driver can choose from, of every kind.
 *
 * Threads:   filled before the agents start, and constant from then on.
 * Ownership: plain data that points at the tables; part of the driver's config.
 * Restart:   the journal names a strategy by its number. The numbers of the built-in ones are part
 *            of its format, and never change. */
#pragma once

#include "base/error.h"
#include "protocol/strategy.h"

#define REGISTRY_CAPACITY 64

/* Added strategies are numbered from here, in the order of adding. */
#define REGISTRY_FIRST_ADDED_NUMBER 128

struct registry {
    struct registry_row {
        const struct skua_strategy *strategy;
        uint8_t number; /* Unique among the strategies of its kind. */
    } rows[REGISTRY_CAPACITY];
    size_t count;
};

/* The first rows of every registry: the built-in flow control and congestion control. The driver
 * adds the kinds that make system calls, which this layer cannot. */
extern const struct registry built_in_registry;

/* Fails if the table is malformed, its name is taken within its kind, or the registry is full.
 * Adding the same table again does nothing. */
int registry_add(struct registry *registry, const struct skua_strategy *strategy,
                 struct error *err);

/* `name` need not end in a NUL. Returns NULL if there is no such strategy. */
const struct skua_strategy *registry_find(const struct registry *registry,
                                          enum skua_strategy_kind kind, const char *name,
                                          size_t length);

/* Returns NULL if no strategy has that number. */
const struct skua_strategy *registry_find_number(const struct registry *registry,
                                                 enum skua_strategy_kind kind, int64_t number);

/* The strategy must be in the registry. */
uint8_t registry_number_of(const struct registry *registry, const struct skua_strategy *strategy);

struct registry_names {
    char text[256];
};

/* The names of one kind for an error message, as in "max, min or tagged". */
struct registry_names registry_list(const struct registry *registry, enum skua_strategy_kind kind);
