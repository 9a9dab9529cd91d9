#include "client/mapped_log.h"

#include <stdio.h>
#include <stdlib.h>

static int map_file(struct mapped_log *log, struct field path_field)
{
    struct error err;
    char path[OS_PATH_CAPACITY];
    snprintf(path, sizeof path, "%.*s", path_field.length, path_field.data);
    if (os_file_map(path, OS_READ_WRITE, &log->mapping, &err) < 0)
        return failure(
            SKUA_ERROR_SYSTEM,
            "%s\na client must be able to write to the driver's directory, under the same "
            "path",
            err.text);
    if (log_attach(&log->log, log->mapping.bytes, (int64_t)log->mapping.length, &err) < 0) {
        os_file_unmap(&log->mapping);
        return failure(SKUA_ERROR_SYSTEM, "%s is damaged: %s", path, err.text);
    }
    return SKUA_OK;
}

int mapped_log_acquire(struct skua_client *client, int64_t id, struct field path,
                       struct mapped_log **log)
{
    struct id_entry *entry = id_table_find(&client->logs_by_id, id);
    if (!entry) {
        struct mapped_log *fresh = calloc(1, sizeof *fresh);
        int rc = fresh ? map_file(fresh, path) : failure_of_memory();
        if (rc < 0) {
            free(fresh);
            return rc;
        }
        entry = &fresh->entry;
        entry->id = id;
        id_table_add(&client->logs_by_id, entry);
    }
    *log = CONTAINER_OF(entry, struct mapped_log, entry);
    (*log)->user_count++;
    return SKUA_OK;
}

/* Touching a log that does not fit would fill the file system, and stop every other stream. */
static bool has_room_for(const char *path)
{
    struct error ignored;
    struct os_file_info file;
    struct os_storage storage;
    return os_file_describe(path, true, &file, &ignored) < 0 ||
           os_storage_describe(path, &storage, &ignored) < 0 ||
           file.length - file.allocated_length <= storage.free_length;
}

bool mapped_log_pre_touch(const struct skua_client *client, struct mapped_log *log,
                          struct field path_field)
{
    if (!client->options.pre_touches || log->is_touched)
        return true;
    char path[OS_PATH_CAPACITY];
    snprintf(path, sizeof path, "%.*s", path_field.length, path_field.data);
    log->is_touched = has_room_for(path) && os_prefault(log->mapping.bytes, log->mapping.length);
    return log->is_touched;
}

int failure_of_pre_touch(struct field path)
{
    return failure(SKUA_ERROR_SYSTEM,
                   "%.*s is not pre-touched, as its file system has no room for all of it\n"
                   "free some space, shorten the term-length, or turn pre-touch off",
                   path.length, path.data);
}

void mapped_log_release(struct skua_client *client, struct mapped_log *log)
{
    if (!log || --log->user_count > 0)
        return;
    id_table_remove(&client->logs_by_id, &log->entry);
    os_file_unmap(&log->mapping);
    free(log);
}
