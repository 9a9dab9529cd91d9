/* report.h: reports errors, warnings, findings and history. Every error goes to the error log in
 * cnc.dat, and each distinct error or warning is also printed once. Text from clients and peers is
 * made safe to print here.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/core/state.h"
#include "shm/findings.h"

void report_error(struct conductor *c, const struct error *err);

PRINTF_LIKE(3)
void report_failure(struct conductor *c, enum error_code code, const char *format, ...);

/* A warning is printed, and never goes to the error log. */
PRINTF_LIKE(2) void report_warning(struct conductor *c, const char *format, ...);

/* A URI parameter whose value an earlier URI has decided. */
struct decided_option {
    const char *key;
    bool is_given, differs;
};

/* Warns of each option that the URI gives with another value than the one in effect. */
void report_ignored_options(struct conductor *c, const struct decided_option *options, size_t count,
                            const char *earlier_uri);

/* Adds an entry to the history that `skua events` shows, with the time and that channel. */
void report_history(const struct conductor *c, struct history_entry entry, const char *channel);

/* Puts into an entry the name of the client that has that heartbeat counter. */
void report_name_client(const struct conductor *c, struct history_entry *entry, int32_t counter_id);

/* Notes a finding for `skua why`. It lapses unless it is noted again within `interval_ns`, or
 * within a tick if that is longer. */
void report_finding(struct conductor *c, struct finding finding, const char *text,
                    int64_t interval_ns);
