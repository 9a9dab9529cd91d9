/* log_file.h: a log buffer's file, which a worker creates, grows and deletes.
 *
 * Threads:   conductor only. While a file is busy, a worker reads its constant fields and its task.
 * Ownership: its owner gives it up with log_file_retire or log_file_detach, and never frees it.
 * Restart:   found again by name; storage.h says how its storage is accounted for. */
#pragma once

#include "driver/conductor/core/state.h"
#include "driver/map_ahead.h"
#include "driver/workers.h"
#include "os/guard.h"

/* A range of stream positions, with both ends on page boundaries. */
struct storage_extent {
    int64_t from, to;
};

/* As the end of an extent, this says that the whole file has storage. */
#define WHOLE_LOG INT64_MAX

/* Called when a task has ended. `err` is NULL if it succeeded. */
typedef void log_file_callback(struct conductor *c, void *owner, const struct error *err);

struct log_file {
    char *path;
    /* The file's real path if a log factory has placed it in another folder, or NULL; see
     * log_link.h. */
    char *placed_path;
    struct skua_log_request factory_request;
    int64_t length;
    int32_t term_length;
    struct os_mapping mapping;
    struct os_guard *guard;
    struct map_ahead map_ahead; /* Of a publication; the receiver maps an image. */

    log_file_callback *callback;
    void *owner;

    /* Only storage.c writes these; storage.h explains promises and credit. */
    struct storage_extent backed;
    /* Where `backed` is kept for a later process. NULL until the log has its source. */
    struct durable_positions *positions;
    bool is_image, is_adopted;
    /* The stream's window; the bytes of log that its longest message takes; and the storage with
     * which the stream can keep running. */
    int64_t window, reach, working_length;
    int64_t start_position; /* The stream's position when this process made or adopted the log. */
    int64_t due;      /* The storage that it holds, plus what it is promised or is about to take. */
    int64_t promised; /* The part of that which it does not hold yet. */
    int64_t share;    /* Its part of the reserve that idle logs share. */
    bool has_promise, is_covered, is_on_credit;
    bool starving; /* It lacks storage, and that has been reported. */
    /* It starves because the account of free space has refused it, and not because a task
     * failed. */
    bool is_held_back;
    struct list_node starved_node, credit_node;

    /* The task that a worker has been given, while `busy` is set. */
    struct conductor *conductor;
    struct job job;
    bool busy, doomed;
    bool prefault;
    _Atomic bool is_urgent; /* It may be set while the task runs; see log_file_hurry. */
    struct storage_extent punch, reserve;
    int64_t taken;              /* Its part of the account's `being_taken`. */
    struct storage_floor floor; /* Shared with the receiver, which cleans an image. */
    struct error *failure;
};

struct log_file_params {
    bool is_image;
    int64_t id;
    struct log_geometry geometry;
    int32_t window;
    bool sparse;
    struct storage_extent first; /* What must have storage before the log is announced. */
    int64_t working_length;      /* The storage with which the stream can keep running. */
};

/* Returns NULL at once if there is no room for the log. Otherwise a worker makes the file, and
 * `callback` is called when it is mapped or has failed. */
struct log_file *log_file_create(struct conductor *c, const struct log_file_params *params,
                                 log_file_callback *callback, void *owner, struct error *err);

/* Takes over the mapping of a file that an earlier process made. `params->first` is the extent that
 * has storage already. */
struct log_file *log_file_adopt(struct conductor *c, const struct log_file_params *params,
                                struct os_mapping mapping);

/* Has a worker give back the storage that `punch` names and reserve up to `to`, and then calls
 * back. */
void log_file_move_storage(struct conductor *c, struct log_file *file, int64_t to);

/* Says that the stream is about to wait for the task of log_file_move_storage, if there is one.
 * That task then waits for no other log's, and no longer offers its CPU. */
void log_file_hurry(struct conductor *c, struct log_file *file);

/* Keeps back every task of log_file_move_storage that no worker has begun, and all later ones, so
 * that a hand-over need not wait for thousands of them. The durable positions are then as a crash
 * would leave them, and the successor asks for the storage again. */
void log_files_pause(struct conductor *c);

/* Lets those tasks run after all, since the hand-over has not come about. */
void log_files_resume(struct conductor *c);

/* Gives those tasks up, as the conductor ends. A log that has been handed over must not be touched.
 * Files that were waiting to be deleted are retired again. */
void log_files_drop_paused(struct conductor *c);

/* Deletes the file after the commit. There is no further call back. */
void log_file_retire(struct conductor *c, struct log_file *file);

/* Deletes a retired file now, or as soon as its task has ended. The commit calls this. */
void log_file_delete(struct conductor *c, struct log_file *file);

/* Unmaps a file that is not busy, and leaves it in the directory. */
void log_file_detach(struct conductor *c, struct log_file *file);

static inline bool log_file_is_truncated(const struct log_file *file)
{
    return os_guard_tripped(file->guard);
}
