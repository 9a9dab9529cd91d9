/* image.h: one subscription's view of one log. poll.c holds its data path.
 *
 * Threads:   made and ended under the client's lock; read by one poller; retained by any thread.
 * Ownership: counted. The subscription and its poller each hold it, so a log is never unmapped
 *            under a poll. The last release leaves the freeing to whoever next holds the lock. */
#pragma once

#include "client/mapped_log.h"

#include <stdalign.h>

/* A message that is being put together from its fragments. */
struct assembly {
    uint8_t *bytes;
    size_t length, capacity;
    int64_t next_position; /* Where its next fragment must start; -1 while there is no message. */
    struct frame header;   /* The first fragment's. */
};

struct skua_image {
    struct log log;
    /* Where the next poll starts. It passes a message before the handler gets that, so it is right
     * even if the handler never returns, as when it throws a C++ exception. */
    int64_t cursor;
    _Atomic int64_t position; /* The cursor as of the last commit, for any thread to read. */
    _Atomic int64_t *position_counter; /* The driver's copy of it. */
    _Atomic bool available;
    bool fragments; /* Fragments are delivered one by one, and not put together. */
    bool damaged;
    bool polled; /* It is in the poller's list. */
    struct list_node poll_node;
    struct assembly assembly;

    alignas(CACHE_LINE) _Atomic int64_t holder_count;
    struct skua_client *client;
    struct mapped_log *mapped;
    int64_t id, join_position;
    int32_t session_id;
    /* The end of stream and the revoked flag as they were when the image became unavailable. */
    int64_t final_end_of_stream;
    bool final_revoked;
    struct list_node client_node, subscription_node;
    struct skua_image *next_released;
    char source[128];
};

struct skua_header {
    struct skua_image *image;
    const struct frame *frame;
    int64_t position;
};

static inline bool image_is_available(const struct skua_image *image)
{
    return atomic_load_explicit(&image->available, memory_order_acquire);
}

/* For the poller: lets the driver and other threads know that all before the cursor is consumed. */
static inline void image_commit(struct skua_image *image)
{
    counter_set(&image->position, image->cursor);
    /* The image may have become unavailable while a handler ran. The driver has then freed the
     * counter, and may have given it to somebody else. */
    if (LIKELY(image_is_available(image)))
        counter_set(image->position_counter, image->cursor);
}

static inline bool image_is_committed(const struct skua_image *image)
{
    return image->cursor == atomic_load_explicit(&image->position, memory_order_relaxed);
}

/* Fails for a damaged frame at the cursor, the first time only. The image then stands still, and
 * the subscription's other images go on. */
__attribute__((cold)) int image_report_damage(struct skua_image *image, int32_t length);

/* Makes an image from the event that announces it. The caller is its one holder. */
int image_map(struct skua_client *client, const struct event *event, struct skua_image **image);

void image_end(struct skua_image *image);

void images_free_released(struct skua_client *client);

/* For a closing client: frees even those that are still retained. */
void images_free_all(struct skua_client *client);
