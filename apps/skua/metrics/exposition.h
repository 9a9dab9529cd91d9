/* exposition.h: a driver's directory as Prometheus text. Dashboards rely on the names of metrics
 * and labels, so those never change.
 *
 * Threads: any. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdio.h>

struct exposition {
    const char *directory;
    bool without_streams;
};

/* Always writes something. Fails, having written skua_up 0, unless the driver is running. */
int exposition_write(const struct exposition *exposition, FILE *out, struct error *err);
