/* storage.h: keeps storage ahead of the writers of logs, so that a full file system means back
 * pressure and not SIGBUS, while an idle log takes next to none.
 *
 * A sparse log has storage for one run of stream positions, `backed`, which grows with use until it
 * covers all three terms. Its writers may go further in one of two ways:
 *
 * - A *promise* sets aside the log's *working length*: enough storage to keep its stream running,
 *   if the log gives back what the stream has passed. A log earns a promise by carrying that many
 *   bytes. The first few idle logs get one at once, from a reserve that they share. Once such a log
 *   has storage for its whole window it is *covered*, and its limit never again passes its storage.
 * - Until then a log is on *credit*: its limit passes its storage, and its writers take pages from
 *   the free space. Free space is watched while any log is on credit. Well before it runs out the
 *   limits are pulled back, and each log gets a promise or waits.
 *
 * Threads: conductor only.
 * Restart: `backed` is a durable position, which shrinks before a task and grows after one.
 *          Promises and credit are worked out again from it. */
#pragma once

#include "driver/conductor/storage/log_file.h"

/* The window that a stream falls back to when space is short. */
static inline int64_t storage_least_window(int64_t window)
{
    return min_i64(window, MIB);
}

/* The *reach* of a message: how many bytes of the log the longest one takes, with its frame
 * headers. */
int64_t storage_message_reach(const struct log_geometry *geometry);

/* Fills in `first` and `working_length` for a stream that starts at `position`, and keeps
 * `retention` bytes behind its slowest consumer. */
void storage_plan(struct log_file_params *params, int64_t position, int64_t retention);

/* Cuts `first` down to the one page that readers look at. The rest stays promised, and is reserved
 * when it is needed. */
void storage_plan_later(struct log_file_params *params);

/* What a stream needs of its log's storage at present. All are stream positions. */
struct storage_demand {
    int64_t spent;  /* What lies before it may be given back. */
    int64_t front;  /* What lies before it has been written, or skipped by padding. */
    int64_t need;   /* Enough to keep moving without credit. */
    int64_t want;   /* Enough for full speed. */
    int64_t urgent; /* With less than this, the stream is about to wait for storage. */
};

/* Starts a task if the demand calls for one. The file's callback is called when that task ends, and
 * also when the file's credit ends. */
void storage_provide(struct conductor *c, struct log_file *file,
                     const struct storage_demand *demand);

/* The position up to which the log may be written, or WHOLE_LOG. It falls when credit ends. */
int64_t storage_usable_position(const struct log_file *file);

/* The position up to which the log is known to have storage, or WHOLE_LOG. Credit does not count.
 */
static inline int64_t storage_reserved_position(const struct log_file *file)
{
    return file->conductor->config->storage_reserve ? file->backed.to : 0;
}

/* A log on credit whose front passes this has left its worker behind. Its credit would end before
 * the worker had caught up, so its task is urgent. */
static inline int64_t storage_overtaken_position(const struct log_file *file)
{
    return saturating_add(file->backed.to, storage_least_window(file->window));
}

/* Marks the log as *starving*: its stream is held back for lack of storage. This logs the failure
 * once, and calls the file's callback again in a while. Call it from that callback after a failed
 * task. */
void storage_starve(struct conductor *c, struct log_file *file, const struct error *err);

/* Calls back in a while, for an owner that wants more than it can have yet. */
void storage_defer(struct conductor *c, struct log_file *file);

/* Makes the deferred calls to callbacks that are due, and watches the free space while logs are on
 * credit. */
int storage_retry(struct conductor *c);

/* Starts keeping `backed` among the source's durable positions, for a later process. */
void storage_keep_positions(struct log_file *file, struct durable_positions *positions);

/* ---- For log_file.c. ---- */

/* Decides whether there is room for a new log, and sets the extent that its creation is to
 * reserve. */
int storage_admit(struct conductor *c, struct log_file *file, const struct log_file_params *params,
                  struct error *err);
void storage_adopt(struct conductor *c, struct log_file *file, struct storage_extent backed);
void storage_task_ended(struct conductor *c, struct log_file *file, bool has_succeeded);
void storage_release(struct conductor *c, struct log_file *file);
