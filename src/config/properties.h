/* properties.h: the syntax of a properties file, as the Java and the C driver's users write it.
 *
 * Threads:   none.
 * Ownership: keeps nothing; the texts given to the callback last only for that call. */
#pragma once

#include "base/error.h"
#include "config/chars.h"

struct property {
    const char *name;
    const char *value;
    int line; /* The line on which it starts, counted from 1. */
};

/* Called for each property. A negative result ends the reading. */
typedef int property_fn(void *context, const struct property *property, struct error *err);

/* `path` is used only in error texts. */
int properties_read(struct chars text, const char *path, property_fn *on_property, void *context,
                    struct error *err);
