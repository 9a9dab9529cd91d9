#include "driver/conductor/log_file.h"

#include "base/text.h"
#include "driver/conductor/report.h"
#include "driver/conductor/storage.h"
#include "os/thread.h"

#include <errno.h>

#define RESERVE_STEP MIB

typedef int range_operation(const char *path, int64_t offset, int64_t length, struct error *err);

/* ---- On a worker. ---- */

static int64_t terms_length(const struct log_file *file)
{
    return (int64_t)LOG_PARTITIONS * file->term_length;
}

/* The three terms lie back to back, so a run of positions is at most two runs of the file. */
static void split(const struct log_file *file, struct extent extent, struct os_file_range runs[2])
{
    int64_t length = clamp_i64(extent.to - extent.from, 0, terms_length(file));
    int64_t offset = extent.from % terms_length(file);
    runs[0] = (struct os_file_range){offset, min_i64(length, terms_length(file) - offset)};
    runs[1] = (struct os_file_range){0, length - runs[0].length};
}

static int apply(const struct log_file *file, range_operation *operation, struct extent extent,
                 struct error *err)
{
    struct os_file_range runs[2];
    split(file, extent, runs);
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        if (runs[i].length > 0 && operation(file->path, runs[i].offset, runs[i].length, err) < 0)
            return -1;
    }
    return 0;
}

/* The account holds a task's whole length as promised until it ends, while the free space falls as
 * it goes. Telling of each step keeps long tasks from being counted twice. */
static int reserve_from(struct log_file *file, int64_t from, struct error *err)
{
    int64_t to = min_i64(file->reserve.to, file->reserve.from + terms_length(file));
    for (; from < to; from += RESERVE_STEP) {
        struct extent step = {from, min_i64(from + RESERVE_STEP, to)};
        if (apply(file, os_file_reserve, step, err) < 0)
            return -1;
        file->taken += step.to - step.from;
        atomic_fetch_add(&file->conductor->storage.being_taken, step.to - step.from);
    }
    return 0;
}

static int fill(struct log_file *file, int64_t from, struct error *err)
{
    if (reserve_from(file, from, err) < 0)
        return -1;
    if (file->prefault && !os_prefault(file->mapping.bytes, file->mapping.length))
        return error_set(err, ENOSPC, "cannot bring in the pages of %s", file->path);
    return 0;
}

static int make(struct log_file *file, struct error *err)
{
    struct os_file_range metadata = {file->length - LOG_METADATA_LENGTH, LOG_METADATA_LENGTH};
    struct os_file_plan plan = {.path = file->path,
                                .length = file->length,
                                .audience = OS_FOR_WRITERS,
                                .reserved = {metadata}};
    struct extent first = {file->reserve.from,
                           min_i64(file->reserve.to, file->reserve.from + RESERVE_STEP)};
    split(file, first, plan.reserved + 1);
    if (os_file_make(&plan, &file->mapping, err) < 0)
        return -1;
    if (fill(file, first.to, err) == 0)
        return 0;
    struct error ignored;
    os_file_unmap(&file->mapping);
    os_file_unlink(file->path, &ignored);
    return -1;
}

static void run_create(struct job *job)
{
    struct log_file *file = CONTAINER_OF(job, struct log_file, job);
    struct error err;
    if (make(file, &err) == 0)
        return;
    if (err.code == ERROR_STORAGE_SPACE)
        error_append(&err, "; a log with term-length=%s takes %s: free space, or lower term-length",
                     text_size(file->term_length).text, text_rounded_size(file->length).text);
    file->failure = memory_copy(&err, sizeof err);
}

static void run_move(struct job *job)
{
    struct log_file *file = CONTAINER_OF(job, struct log_file, job);
    struct error err;
    /* The receiver must not be cleaning what is given back; see links.h. */
    atomic_store(&file->floor.position, file->punch.to);
    while (file->punch.to > file->punch.from && atomic_load(&file->floor.is_cleaning))
        os_yield();
    if (apply(file, os_file_punch, file->punch, &err) < 0 ||
        reserve_from(file, file->reserve.from, &err) < 0)
        file->failure = memory_copy(&err, sizeof err);
}

static void run_delete(struct job *job)
{
    struct log_file *file = CONTAINER_OF(job, struct log_file, job);
    struct error err;
    os_file_unmap(&file->mapping);
    if (os_file_unlink(file->path, &err) < 0)
        file->failure = memory_copy(&err, sizeof err);
}

/* ---- On the conductor. ---- */

static void submit(struct conductor *c, struct log_file *file, void (*run)(struct job *),
                   void (*finish)(struct job *))
{
    file->busy = true;
    file->job = (struct job){.run = run, .finish = finish};
    workers_submit(c->host.workers, &file->job);
}

static struct log_file *file_new(struct conductor *c, const struct log_file_params *params)
{
    struct log_path name = log_path(c->host.directory, params->is_image, params->id);
    struct log_file *file = NEW(struct log_file);
    file->path = memory_text(name.path, strlen(name.path));
    file->length = log_file_length(params->geometry.term_length, params->geometry.page_size);
    file->term_length = params->geometry.term_length;
    file->is_image = params->is_image;
    file->window = params->window;
    file->reach = storage_message_reach(&params->geometry);
    file->working_length = params->working_length;
    file->conductor = c;
    return file;
}

static void file_free(struct log_file *file)
{
    free(file->failure);
    free(file->path);
    free(file);
}

static void count_mapping(struct conductor *c, int64_t length)
{
    counter_add_shared(counter_of(c, SYSTEM_BYTES_MAPPED), length);
}

static void finish_task(struct job *job)
{
    struct log_file *file = CONTAINER_OF(job, struct log_file, job);
    struct conductor *c = file->conductor;
    struct error *failure = file->failure;
    file->failure = NULL;
    file->busy = false;
    atomic_fetch_sub(&c->storage.being_taken, file->taken);
    file->taken = 0;
    if (job->run == run_create && !failure) {
        file->guard = os_guard_add(&file->mapping);
        count_mapping(c, file->length);
    }
    storage_task_ended(c, file, !failure);

    if (file->doomed)
        log_file_delete(c, file);
    else if (file->callback)
        file->callback(c, file->owner, failure);
    free(failure);
}

struct log_file *log_file_create(struct conductor *c, const struct log_file_params *params,
                                 log_file_callback *callback, void *owner, struct error *err)
{
    struct log_file *file = file_new(c, params);
    file->callback = callback;
    file->owner = owner;
    file->prefault = !params->sparse;
    if (storage_admit(c, file, params, err) < 0) {
        file_free(file);
        return NULL;
    }
    submit(c, file, run_create, finish_task);
    return file;
}

struct log_file *log_file_adopt(struct conductor *c, const struct log_file_params *params,
                                struct os_mapping mapping)
{
    struct log_file *file = file_new(c, params);
    file->mapping = mapping;
    file->guard = os_guard_add(&file->mapping);
    count_mapping(c, file->length);
    storage_adopt(c, file, params->first);
    return file;
}

void log_file_move_storage(struct conductor *c, struct log_file *file, int64_t to)
{
    file->reserve = (struct extent){file->backed.to, to};
    submit(c, file, run_move, finish_task);
}

void log_file_retire(struct conductor *c, struct log_file *file)
{
    file->callback = NULL;
    file->notes = NULL;
    ARRAY_PUSH(&c->transaction.doomed_files, file);
}

static void finish_delete(struct job *job)
{
    struct log_file *file = CONTAINER_OF(job, struct log_file, job);
    struct conductor *c = file->conductor;
    if (file->failure) {
        count_event(c, SYSTEM_FREE_FAILS);
        report_error(c, file->failure);
    }
    count_mapping(c, -file->length);
    storage_release(c, file);
    file_free(file);
}

void log_file_delete(struct conductor *c, struct log_file *file)
{
    file->doomed = true;
    if (file->busy)
        return;
    if (file->mapping.bytes) {
        os_guard_remove(file->guard);
        submit(c, file, run_delete, finish_delete);
    } else {
        /* Its creation failed, and whatever has that name is somebody else's. */
        storage_release(c, file);
        file_free(file);
    }
}

void log_file_detach(struct conductor *c, struct log_file *file)
{
    os_guard_remove(file->guard);
    os_file_unmap(&file->mapping);
    storage_release(c, file);
    file_free(file);
}
