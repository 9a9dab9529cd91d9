/* report.h: what all commands that report on a directory print around their items. */
#pragma once

#include "cli.h"
#include "common/driver_files.h"

#include <jansson.h>

/* Takes `items` over. With --json prints {"driver": ..., key: items}. Otherwise the caller has
 * printed them, and this only warns on stderr if they are what a driver left behind. */
enum status report_finish(const struct invocation *call, const struct driver_status *status,
                          const char *key, json_t *items);

/* A terminated, sanitised copy of text that lies in a driver's file. Release it with free(). */
char *report_text(const char *text, int32_t length);
