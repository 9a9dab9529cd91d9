/* image.h: what the files of this folder know about an image: a stream that is received over UDP,
 * with the log in which it is rebuilt.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/core/release.h"
#include "driver/conductor/sources/readers.h"

struct image {
    struct durable durable;
    struct image_record record;
    struct source source;
    /* The text of its record: the URI, and for a rejected image a NUL and the reason. */
    char *text;
    char *uri;
    struct address_text identity;
    struct list_node node;
    struct list paths;
    /* The id of the response publication whose session is being announced to its sender, or -1. */
    int64_t response_id;
    /* Padding that has been charged, and when it may next go to the history and the log. */
    int64_t unreported_length, report_due_ns;

    struct image_link link;
    bool lent; /* The receiver may be using the link. */
    bool gone;
    struct release release;
};

static inline bool image_is_receiving(const struct image *image)
{
    return image->record.source.state != SOURCE_LINGERING;
}

static inline struct image *images_find(const struct conductor *c, int64_t id)
{
    return index_get(&c->index.images, id);
}

static inline struct image *image_of(const struct source *source)
{
    return CONTAINER_OF(source->record, struct image, record.source);
}

/* Stages mail of that kind about the image, for the receiver. */
void image_tell(struct conductor *c, struct image *image, enum receiver_mail_kind kind);

/* The position of the slowest reader, or with no reader the position up to which the stream is
 * complete. It is clamped to what the log still contains, since clients can write any position. */
int64_t image_slowest_position(const struct image *image);

/* Whether every reader has read all that has been received. */
bool image_is_drained(const struct image *image);
