/* name_table.h: the csv_table resolver, whose rows redirect a name to one of two hosts, as a
 * counter that another process writes says. Zeroed memory is an empty table.
 *
 * Threads:   conductor only.
 * Ownership: owns its rows. */
#pragma once

#include "driver/names/name_counters.h"

struct name_row {
    const char *name, *hosts[2];
    _Atomic int64_t *choice;
};

struct name_table {
    char *text; /* The rows point into it. */
    ARRAY(struct name_row) rows;
};

/* `rows` is "name,first,second|name,...". A row without three fields is skipped. */
int name_table_open(struct name_table *table, const char *rows, struct name_counters *counters,
                    struct error *err);
void name_table_close(struct name_table *table);

/* The host to look up in place of `name`, which may be itself; NULL if the look-up is to fail. */
const char *name_table_redirect(const struct name_table *table, const char *name);
