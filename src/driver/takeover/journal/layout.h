/* layout.h: where the parts of a stream's state that are not in the journal are found.
 *
 * Threads: none; pure functions. */
#pragma once

#include "driver/takeover/journal/records.h"
#include "os/file.h"
#include "shm/counters.h"

#include <inttypes.h>
#include <stdio.h>

#define LOG_FILE_SUFFIX ".logbuffer"

static inline const char *log_folder(bool is_image)
{
    return is_image ? "images" : "publications";
}

/* Returned by value. */
struct log_path {
    char path[OS_PATH_CAPACITY];
};

static inline struct log_path log_path(const char *directory, bool is_image, int64_t id)
{
    struct log_path file;
    snprintf(file.path, sizeof file.path, "%.4000s/%s/%" PRId64 LOG_FILE_SUFFIX, directory,
             log_folder(is_image), id);
    return file;
}

_Static_assert(DURABLE_POSITIONS_OFFSET + sizeof(struct durable_positions) <=
                   sizeof(struct counter_record),
               "the notes fit a counter's record");

static inline struct durable_positions *durable_positions_in(const struct counters *counters,
                                                             int32_t first_counter_id)
{
    return (struct durable_positions *)(void *)((char *)&counters->records[first_counter_id] +
                                                DURABLE_POSITIONS_OFFSET);
}
