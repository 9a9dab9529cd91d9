/* measure.h: runs one row on the rig and turns what the clients found into named figures.
 *
 * Threads: the main one. */
#pragma once

#include "bench/rig.h"
#include "bench/rows.h"

/* In place of a client program: the library that is linked into this one. */
#define BUILT_IN_CLIENT "libskua"

struct figure {
    const char *name;   /* In JSON, where it is a promise. */
    const char *before; /* In the table: the words around the value. */
    const char *after;
    double value;
};

struct figures {
    struct figure items[12];
    size_t count;
};

/* Starts or restarts the drivers as the row needs, and may leave them running for the next. */
int measure_row(struct rig *rig, const struct row *row, const char *client, struct figures *figures,
                struct error *err);
