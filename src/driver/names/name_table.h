/* name_table.h: the resolver named `csv_table`, which tests use to move a name. Its argument is
 * "name,first,second|name,...". Each row has a counter that another process writes: 0 redirects the
 * name to the first host, 1 to the second, and -1 makes the look-up fail. */
#pragma once

#include "driver/names/resolver_strategy.h"

extern const struct skua_name_resolver name_table_resolver;
