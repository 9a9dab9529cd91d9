/* loss_report.h: loss-report.dat: one entry for each image that has seen loss.
 *
 * Threads:   one writer (the receiver); any number of readers.
 * Ownership: a view of memory that the caller has mapped; allocates nothing.
 * Restart:   soft state; an image that lives on carries on with its entry. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define LOSS_REPORT_FILE_NAME "loss-report.dat"

enum { LOSS_REPORT_NONE = -1 }; /* In place of an entry's offset. */

struct loss_report {
    uint8_t *buffer;
    int32_t capacity;
    int32_t end; /* Where the next entry goes. */
};

struct loss_report_stream {
    int32_t session_id, stream_id;
    const char *channel;
    const char *source;
};

/* Works on an empty report and on one in use; writes nothing to it. */
void loss_report_open(struct loss_report *report, void *buffer, int32_t capacity);

/* Records an image's first loss. Returns the entry's offset, or LOSS_REPORT_NONE when full. */
int32_t loss_report_append(struct loss_report *report, const struct loss_report_stream *stream,
                           int64_t bytes_lost, int64_t now_ms);

/* Records a further loss. Does nothing for LOSS_REPORT_NONE. */
void loss_report_update(struct loss_report *report, int32_t offset, int64_t bytes_lost,
                        int64_t now_ms);

struct loss_report_entry {
    int64_t observations, bytes_lost;
    int64_t first_ms, last_ms;
    int32_t session_id, stream_id;
    const char *channel, *source; /* In the report; neither terminated nor sanitised. */
    int32_t channel_length, source_length;
};

/* Reads the entry at `*offset` (start with 0) and moves that on. Returns false at the end. */
bool loss_report_next(const void *buffer, int32_t capacity, int32_t *offset,
                      struct loss_report_entry *entry);
