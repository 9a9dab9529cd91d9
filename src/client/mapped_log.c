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

void mapped_log_release(struct skua_client *client, struct mapped_log *log)
{
    if (!log || --log->user_count > 0)
        return;
    id_table_remove(&client->logs_by_id, &log->entry);
    os_file_unmap(&log->mapping);
    free(log);
}
