/* storage.h: keeps storage ahead of every limit, so that a full file system means back pressure
 * and never SIGBUS.
 *
 * A sparse log has storage for one run of stream positions, `backed`, which grows with use until it
 * covers all three terms. Each log is also promised a working length: enough to keep running on, by
 * giving back what lies behind it as it goes. A new log is admitted only if that promise can be
 * kept, and a log grows past it only while plenty is left for others.
 *
 * Threads: conductor only.
 * Restart: `backed` is kept in the source's notes; it shrinks before a task and grows after one. */
#pragma once

#include "driver/conductor/log_file.h"

/* The window that a stream starts with, and falls back to when space is short. */
static inline int64_t storage_least_window(int64_t window)
{
    return min_i64(window, MIB);
}

/* How far one message of the greatest length reaches, with its frame headers. */
int64_t storage_message_reach(const struct log_geometry *geometry);

/* Fills in `first` and `working_length` for a stream that starts at `position`, and keeps
 * `retention` bytes behind its slowest consumer. */
void storage_plan(struct log_file_params *params, int64_t position, int64_t retention);

/* Cuts `first` down to the page that readers look at. The rest is still promised. */
void storage_plan_later(struct log_file_params *params);

/* Stream positions. */
struct storage_demand {
    int64_t spent; /* What lies before it may be given back. */
    int64_t need;  /* Enough to keep moving. */
    int64_t want;  /* Enough for full speed. */
};

/* Starts a task if the demand calls for one; the file's callback tells of its end. Returns the
 * position up to which there is storage now. */
int64_t storage_provide(struct conductor *c, struct log_file *file,
                        const struct storage_demand *demand);

/* For that callback, after a failure: logs it once, and calls back again in a while. */
void storage_starve(struct conductor *c, struct log_file *file, const struct error *err);

/* Calls back in a while, for an owner that wants more than it can have yet. */
void storage_defer(struct conductor *c, struct log_file *file);
int storage_retry(struct conductor *c);

/* Starts keeping `backed` in the notes. */
void storage_keep_notes(struct log_file *file, struct source_notes *notes);

/* ---- For log_file.c. ---- */

/* Also sets the extent that the file's creation is to reserve. */
int storage_admit(struct conductor *c, struct log_file *file, const struct log_file_params *params,
                  struct error *err);
void storage_adopt(struct conductor *c, struct log_file *file, struct extent backed);
void storage_task_ended(struct conductor *c, struct log_file *file, int64_t backed_to);
void storage_release(struct conductor *c, struct log_file *file);
