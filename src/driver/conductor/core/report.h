/* report.h: errors to the shared error log, and each distinct error or warning once to the host.
 * Text from clients and peers is made safe here.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/core/state.h"
#include "shm/findings.h"

void report_error(struct conductor *c, const struct error *err);

PRINTF_LIKE(3)
void report_failure(struct conductor *c, enum error_code code, const char *format, ...);

/* Never goes to the shared error log. */
PRINTF_LIKE(2) void report_warning(struct conductor *c, const char *format, ...);

/* A URI parameter whose value an earlier URI has decided. */
struct decided_option {
    const char *key;
    bool is_given, differs;
};

/* Warns of each that is given in vain. */
void report_ignored_options(struct conductor *c, const struct decided_option *options, size_t count,
                            const char *earlier_uri);

/* For `skua why`. It is to be noted again within `interval_ns`, or a tick if that is longer. */
void report_finding(struct conductor *c, struct finding finding, const char *text,
                    int64_t interval_ns);
