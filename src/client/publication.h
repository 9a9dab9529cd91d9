/* publication.h: a handle that appends to a log. offer.c and batch.c hold its data path.
 *
 * Threads: once the handle is ready nothing here changes, but for an exclusive publication's place
 *          in the log, which belongs to its one writer. */
#pragma once

#include "client/handle.h"
#include "client/mapped_log.h"
#include "client/wake.h"

#include <stdalign.h>

/* A spot in the log, with all that writing a frame there needs. */
struct place {
    uint8_t *term;
    int64_t position;
    int32_t term_id, term_offset;
};

struct skua_publication {
    struct client_handle handle;
    struct mapped_log *mapped;
    int64_t original_id;
    int32_t status_counter_id;
    bool revoke;
    struct wake wake;

    alignas(CACHE_LINE) struct log log;
    _Atomic int64_t *limit;
    size_t max_payload_length, max_message_length;
    struct bell_cord cord;
    bool exclusive;
    struct place next;     /* Where an exclusive publication's next frame goes. */
    _Atomic int64_t *tail; /* The tail of the term that holds that place. */
};

extern const struct handle_kind publication_kind;

/* Finds an exclusive publication's place from the tail in the log. */
void publication_find_place(struct skua_publication *publication);

void publication_on_error(struct skua_client *client, const struct event *event);
