/* images.h: the life of a stream received over UDP, from when it has a log.
 *
 *   active -> draining:  the receiver says that it has ended, or has fallen silent
 *   draining -> lingering: its subscribers have read all there is; they are told
 *   any -> gone:         its last subscriber leaves, or it has lingered for the liveness time-out
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/readers.h"
#include "driver/conductor/transaction.h"

struct image {
    struct durable durable;
    struct image_record record;
    struct source source;
    char *text; /* As in the journal; it starts with the URI. */
    char *uri;
    struct address_text identity;
    struct list_node node;
    struct list paths;
    int64_t response_id; /* The response publication that it announces, or -1. */

    struct image_link link;
    bool lent; /* The receiver may be using the link. */
    bool gone;
    struct release release;
};

static inline bool image_is_receiving(const struct image *image)
{
    return image->record.source.state != SOURCE_LINGERING;
}

struct image *images_find(const struct conductor *c, int64_t id);

/* Takes over `file`. `text` is as in the journal. */
struct image *image_attach(struct conductor *c, const struct image_record *record,
                           struct field text, struct log_file *file);

/* After its paths and readers are restored. */
void image_resume(struct conductor *c, struct image *image);

void image_on_ended(struct conductor *c, struct image *image, enum image_end end);
void image_provide_storage(struct conductor *c, struct image *image);
void images_tick(struct conductor *c);

/* Frees its memory alone. */
void image_free(struct image *image);
