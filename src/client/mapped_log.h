/* mapped_log.h: a log file, mapped once for all of a client's publications and images that use it.
 *
 * Threads:   under the client's lock.
 * Ownership: counted; the last release unmaps the file. */
#pragma once

#include "client/client.h"
#include "shm/log.h"

struct mapped_log {
    struct id_entry entry; /* The image id, or the publication's original registration id. */
    struct os_mapping mapping;
    struct log log;
    int64_t user_count;
    bool is_touched;
};

int mapped_log_acquire(struct skua_client *client, int64_t id, struct field path,
                       struct mapped_log **log);

/* Brings in every page, if the client's options ask for that. False if the file system lacks room.
 */
bool mapped_log_pre_touch(const struct skua_client *client, struct mapped_log *log,
                          struct field path);
int failure_of_pre_touch(struct field path);

/* NULL is ignored. */
void mapped_log_release(struct skua_client *client, struct mapped_log *log);
