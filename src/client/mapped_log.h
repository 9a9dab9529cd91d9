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
};

int mapped_log_acquire(struct skua_client *client, int64_t id, struct field path,
                       struct mapped_log **log);

/* NULL is ignored. */
void mapped_log_release(struct skua_client *client, struct mapped_log *log);
