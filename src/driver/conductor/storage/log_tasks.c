#include "driver/conductor/storage/log_tasks.h"

#include "base/text.h"
#include "driver/log_link.h"
#include "os/thread.h"

#include <errno.h>

#define RESERVE_STEP MIB

typedef int range_operation(const struct log_file *file, struct os_file_range run,
                            struct error *err);

static int reserve_run(const struct log_file *file, struct os_file_range run, struct error *err)
{
    return os_file_reserve(file->path, run.offset, run.length, &file->is_urgent, err);
}

static int punch_run(const struct log_file *file, struct os_file_range run, struct error *err)
{
    return os_file_punch(file->path, run.offset, run.length, err);
}

static int64_t terms_length(const struct log_file *file)
{
    return (int64_t)LOG_PARTITIONS * file->term_length;
}

/* The three terms lie back to back, so a run of positions is at most two runs of the file. */
static void split(const struct log_file *file, struct storage_extent extent,
                  struct os_file_range runs[2])
{
    int64_t length = clamp_i64(extent.to - extent.from, 0, terms_length(file));
    int64_t offset = extent.from % terms_length(file);
    runs[0] = (struct os_file_range){offset, min_i64(length, terms_length(file) - offset)};
    runs[1] = (struct os_file_range){0, length - runs[0].length};
}

static int apply(const struct log_file *file, range_operation *operation,
                 struct storage_extent extent, struct error *err)
{
    struct os_file_range runs[2];
    split(file, extent, runs);
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        if (runs[i].length > 0 && operation(file, runs[i], err) < 0)
            return -1;
    }
    return 0;
}

/* The account counts a task's whole length as promised until the task ends, while the measured free
 * space falls as it goes. Reporting each step keeps that storage from being counted twice. */
static int reserve_from(struct log_file *file, int64_t from, struct error *err)
{
    int64_t to = min_i64(file->reserve.to, file->reserve.from + terms_length(file));
    for (; from < to; from += RESERVE_STEP) {
        struct storage_extent step = {from, min_i64(from + RESERVE_STEP, to)};
        if (apply(file, reserve_run, step, err) < 0)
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

static int make_here(struct log_file *file, struct os_file_plan plan, int64_t *reserved_to,
                     struct error *err)
{
    struct storage_extent first = {file->reserve.from,
                                   min_i64(file->reserve.to, file->reserve.from + RESERVE_STEP)};
    plan.path = file->path;
    plan.reserved[0] =
        (struct os_file_range){file->length - LOG_METADATA_LENGTH, LOG_METADATA_LENGTH};
    split(file, first, plan.reserved + 1);
    *reserved_to = first.to;
    return os_file_make(&plan, &file->mapping, err);
}

/* Makes a log in the folder that a log factory has chosen. Nobody watches the free space of that
 * folder, so the whole log is reserved at once. The link is made first, since after a crash it is
 * the only way to find the file. */
static int make_elsewhere(struct log_file *file, struct os_file_plan plan, struct error *err)
{
    plan.path = file->placed_path;
    plan.reserved[0] = (struct os_file_range){0, file->length};
    if (os_file_link(file->placed_path, file->path, err) < 0)
        return -1;
    if (os_file_make(&plan, &file->mapping, err) == 0)
        return 0;
    struct error ignored;
    os_file_unlink(file->path, &ignored);
    return -1;
}

static int prepare(const struct log_file *file, struct error *err)
{
    const struct skua_log_factory *factory = file->conductor->config->log_factory;
    if (!factory || !STRATEGY_MEMBER(factory, prepare))
        return 0;
    const char *problem = factory->prepare(&file->factory_request, file->mapping.bytes);
    if (problem)
        return error_set(err, 0, "the log factory %s refused the log of stream %d: %s",
                         factory->header.name, file->factory_request.stream_id, problem);
    return 0;
}

static int make(struct log_file *file, struct error *err)
{
    struct os_file_plan plan = {.length = file->length, .audience = OS_FOR_WRITERS};
    int64_t reserved_to = file->reserve.to;
    if ((file->placed_path ? make_elsewhere(file, plan, err)
                           : make_here(file, plan, &reserved_to, err)) < 0)
        return -1;
    if (prepare(file, err) == 0 && fill(file, reserved_to, err) == 0)
        return 0;
    struct error ignored;
    os_file_unmap(&file->mapping);
    log_link_remove(file->path, &ignored);
    return -1;
}

void log_task_create(struct job *job)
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

void log_task_move(struct job *job)
{
    struct log_file *file = CONTAINER_OF(job, struct log_file, job);
    struct error err;
    /* The receiver must not be cleaning what is given back; see links.h. */
    atomic_store(&file->floor.position, file->punch.to);
    while (file->punch.to > file->punch.from && atomic_load(&file->floor.is_cleaning))
        os_yield();
    if (apply(file, punch_run, file->punch, &err) < 0 ||
        reserve_from(file, file->reserve.from, &err) < 0)
        file->failure = memory_copy(&err, sizeof err);
}

void log_task_delete(struct job *job)
{
    struct log_file *file = CONTAINER_OF(job, struct log_file, job);
    struct error err;
    os_file_unmap(&file->mapping);
    if (log_link_remove(file->path, &err) < 0)
        file->failure = memory_copy(&err, sizeof err);
}
