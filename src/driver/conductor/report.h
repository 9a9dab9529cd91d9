/* report.h: errors to the shared error log, and each distinct error or warning once to the host.
 * Text from clients and peers is made safe here.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/state.h"

void report_error(struct conductor *c, const struct error *err);

PRINTF_LIKE(3)
void report_failure(struct conductor *c, enum error_code code, const char *format, ...);

/* Never goes to the shared error log. */
PRINTF_LIKE(2) void report_warning(struct conductor *c, const char *format, ...);
