/* log_file.h: a log buffer's file, which a worker creates, grows and deletes.
 *
 * Threads:   conductor only. While a file is busy, a worker reads its constant fields and its task.
 * Ownership: its owner ends with log_file_retire or log_file_detach; it then frees itself.
 * Restart:   found again by name; storage.h says how its storage is accounted for. */
#pragma once

#include "driver/conductor/core/state.h"
#include "driver/workers.h"
#include "os/guard.h"

/* Stream positions, page-aligned. */
struct storage_extent {
    int64_t from, to;
};

/* In place of an extent's end: the whole file has storage. */
#define WHOLE_LOG INT64_MAX

/* Called when a task has ended. `err` is NULL if it succeeded. */
typedef void log_file_callback(struct conductor *c, void *owner, const struct error *err);

struct log_file {
    char *path;
    int64_t length;
    int32_t term_length;
    struct os_mapping mapping;
    struct os_guard *guard;

    log_file_callback *callback;
    void *owner;

    /* storage.c's. */
    struct storage_extent backed;
    struct durable_positions
        *positions; /* Where `backed` is kept for a later process; NULL at first. */
    bool is_image, is_adopted;
    int64_t window, reach, working_length; /* As it was planned. */
    int64_t start_position;                /* Where this process found the stream. */
    int64_t due;      /* What it holds, with what it is promised or about to take. */
    int64_t promised; /* The part of that which it does not hold yet. */
    int64_t share;    /* Of the reserve that idle logs share. */
    bool has_promise, is_covered, is_on_credit;
    bool starving;     /* It lacks storage, and that has been reported. */
    bool is_held_back; /* The cause was the account of free space, and no failed task. */
    struct list_node starved_node, credit_node;

    /* The task in hand. */
    struct conductor *conductor;
    struct job job;
    bool busy, doomed;
    bool prefault;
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

/* Refuses at once if there is no room; else calls back when the file is mapped, or cannot be. */
struct log_file *log_file_create(struct conductor *c, const struct log_file_params *params,
                                 log_file_callback *callback, void *owner, struct error *err);

/* Takes over the mapping of a file that an earlier process made. `first` is what has storage. */
struct log_file *log_file_adopt(struct conductor *c, const struct log_file_params *params,
                                struct os_mapping mapping);

/* Gives back the file's `punch`, then reserves up to `to`, then calls back. */
void log_file_move_storage(struct conductor *c, struct log_file *file, int64_t to);

/* Deletes the file after the commit. There is no further call back. */
void log_file_retire(struct conductor *c, struct log_file *file);

/* The commit's part of that. */
void log_file_delete(struct conductor *c, struct log_file *file);

/* Unmaps a file that is not busy, and leaves it in the directory. */
void log_file_detach(struct conductor *c, struct log_file *file);

static inline bool log_file_is_truncated(const struct log_file *file)
{
    return os_guard_tripped(file->guard);
}
