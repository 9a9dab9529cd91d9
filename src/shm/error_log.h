/* error_log.h: the distinct error log in cnc.dat: each text once, with a count and two times.
 *
 * Threads:   one writer (the conductor); any number of readers.
 * Ownership: the writer allocates an index of the entries, which error_log_close releases.
 * Restart:   soft state, rebuilt from the entries. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct error_log {
    uint8_t *buffer;
    int32_t capacity;
    int32_t end;    /* Where the next entry goes. */
    int32_t *slots; /* A hash table of entry offsets plus one, so that recording takes O(1). */
    int32_t slot_count, entry_count;
};

/* Works on an empty log and on one in use; writes nothing to it. */
void error_log_open(struct error_log *log, void *buffer, int32_t capacity);
void error_log_close(struct error_log *log);

enum error_log_result {
    ERROR_LOG_NEW,
    ERROR_LOG_REPEAT,
    ERROR_LOG_FULL, /* New, but there is no room for it. */
};

/* The caller counts the error in SYSTEM_ERRORS. */
enum error_log_result error_log_record(struct error_log *log, const char *text, int64_t now_ms);

struct error_log_entry {
    int32_t count;
    int64_t first_ms, last_ms;
    const char *text; /* In the log; neither terminated nor sanitised. */
    int32_t text_length;
};

/* Reads the entry at `*offset` (start with 0) and moves that on. Returns false at the end. */
bool error_log_next(const void *buffer, int32_t capacity, int32_t *offset,
                    struct error_log_entry *entry);
