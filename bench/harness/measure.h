/* measure.h: runs one row on the rig.
 *
 * Threads: the main one. */
#pragma once

#include "harness/figures.h"
#include "harness/rig.h"

/* In place of a client program: the library that is linked into this one. */
#define BUILT_IN_CLIENT "libskua"

/* Starts or restarts the drivers as the row needs, and may leave them running for the next. */
int measure_row(struct rig *rig, const struct row *row, const char *client, struct figures *figures,
                struct error *err);
