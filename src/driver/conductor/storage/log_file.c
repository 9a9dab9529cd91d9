#include "driver/conductor/storage/log_file.h"

#include "driver/conductor/core/report.h"
#include "driver/conductor/storage/log_tasks.h"
#include "driver/conductor/storage/storage.h"
#include "driver/log_link.h"

static void submit(struct conductor *c, struct log_file *file, enum job_kind kind,
                   void (*finish)(struct job *))
{
    static void (*const tasks[])(struct job *) = {[JOB_MAKE_FILE] = log_task_create,
                                                  [JOB_GROW_FILE] = log_task_move,
                                                  [JOB_DELETE_FILE] = log_task_delete};
    file->busy = true;
    /* A client or a remote sender is waiting for every new log. */
    file->is_urgent = kind == JOB_MAKE_FILE;
    file->job = (struct job){.kind = kind, .run = tasks[kind], .finish = finish};
    if (c->storage.is_paused && kind == JOB_GROW_FILE)
        list_append(&c->storage.paused_jobs, &file->job.node);
    else
        workers_submit(c->params.workers, &file->job);
}

static struct log_file *file_new(struct conductor *c, const struct log_file_params *params)
{
    struct log_path name = log_path(c->params.directory, params->is_image, params->id);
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
    free(file->placed_path);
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
    if (job->kind == JOB_MAKE_FILE && !failure) {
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

/* Asks the log factory, if there is one, where the file is to be. */
static int place(const struct conductor *c, struct log_file *file,
                 const struct log_file_params *params, struct error *err)
{
    const struct skua_log_factory *factory = c->config->log_factory;
    if (!factory)
        return 0;
    file->factory_request = (struct skua_log_request){.context = factory->header.context,
                                                      .args = c->config->log_factory_args,
                                                      .id = params->id,
                                                      .length = file->length,
                                                      .stream_id = params->geometry.stream_id,
                                                      .term_length = file->term_length,
                                                      .is_image = params->is_image};
    const char *folder = STRATEGY_MEMBER(factory, choose_folder)
                             ? factory->choose_folder(&file->factory_request)
                             : NULL;
    if (!folder)
        return 0;
    if (folder[0] != '/')
        return error_set(
            err, 0, "the log factory %s chose the folder '%.200s'; it must give an absolute path",
            factory->header.name, folder);
    file->placed_path = log_link_target(folder, c->cnc->header->start_time_ms, params->id);
    return 0;
}

struct log_file *log_file_create(struct conductor *c, const struct log_file_params *params,
                                 log_file_callback *callback, void *owner, struct error *err)
{
    struct log_file *file = file_new(c, params);
    file->callback = callback;
    file->owner = owner;
    file->prefault = !params->sparse;
    if (place(c, file, params, err) < 0 || storage_admit(c, file, params, err) < 0) {
        file_free(file);
        return NULL;
    }
    submit(c, file, JOB_MAKE_FILE, finish_task);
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
    file->reserve = (struct storage_extent){file->backed.to, to};
    submit(c, file, JOB_GROW_FILE, finish_task);
}

void log_file_hurry(struct conductor *c, struct log_file *file)
{
    if (!file->busy || file->job.kind != JOB_GROW_FILE || file->is_urgent)
        return;
    file->is_urgent = true;
    workers_promote(c->params.workers, &file->job, JOB_GROW_FILE_URGENTLY);
}

void log_files_pause(struct conductor *c)
{
    if (!c->storage.is_paused) {
        workers_withdraw(c->params.workers, JOB_GROW_FILE_URGENTLY, &c->storage.paused_jobs);
        workers_withdraw(c->params.workers, JOB_GROW_FILE, &c->storage.paused_jobs);
    }
    c->storage.is_paused = true;
}

void log_files_resume(struct conductor *c)
{
    c->storage.is_paused = false;
    for (struct job *job; (job = LIST_POP(&c->storage.paused_jobs, struct job, node));) {
        if (CONTAINER_OF(job, struct log_file, job)->is_urgent)
            job->kind = JOB_GROW_FILE_URGENTLY;
        workers_submit(c->params.workers, job);
    }
}

void log_files_drop_paused(struct conductor *c)
{
    for (struct job *job; (job = LIST_POP(&c->storage.paused_jobs, struct job, node));) {
        struct log_file *file = CONTAINER_OF(job, struct log_file, job);
        file->busy = false;
        if (file->doomed)
            log_file_retire(c, file);
    }
}

void log_file_retire(struct conductor *c, struct log_file *file)
{
    file->callback = NULL;
    file->positions = NULL;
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
        submit(c, file, JOB_DELETE_FILE, finish_delete);
    } else {
        /* The file was never made, so any file with that name is somebody else's and must stay. */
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
