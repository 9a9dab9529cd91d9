#include "client/image.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>

int image_map(struct skua_client *client, const struct event *event, struct skua_image **image)
{
    _Atomic int64_t *counter;
    int rc = client_counter_value(client, event->counter_id, &counter);
    if (rc < 0)
        return rc;
    int64_t position = counter_get(counter);
    if (position < 0 || position % FRAME_ALIGNMENT != 0)
        return failure(SKUA_ERROR_SYSTEM, "an image cannot start at position %" PRId64, position);
    struct mapped_log *mapped;
    rc = mapped_log_acquire(client, event->id, event->log_path, &mapped);
    if (rc < 0)
        return rc;
    struct skua_image *fresh = aligned_alloc(CACHE_LINE, sizeof *fresh);
    if (!fresh) {
        mapped_log_release(client, mapped);
        return failure_of_memory();
    }

    *fresh = (struct skua_image){
        .log = mapped->log,
        .cursor = position,
        .position = position,
        .position_counter = counter,
        .available = true,
        .assembly.next_position = -1,
        .holder_count = 1,
        .client = client,
        .mapped = mapped,
        .id = event->id,
        .join_position = position,
        .session_id = event->session_id,
    };
    text_copy(fresh->source, sizeof fresh->source, event->source.data,
              (size_t)event->source.length);
    list_append(&client->images, &fresh->client_node);
    *image = fresh;
    return SKUA_OK;
}

void image_end(struct skua_image *image)
{
    image->final_end_of_stream = log_end_of_stream(&image->log);
    image->final_revoked = log_is_revoked(&image->log);
    atomic_store_explicit(&image->available, false, memory_order_release);
}

int image_report_damage(struct skua_image *image, int32_t length)
{
    if (image->damaged)
        return SKUA_OK;
    image->damaged = true;
    return failure(SKUA_ERROR_SYSTEM,
                   "the log of session %d is damaged: a frame at position %" PRId64
                   " claims %d bytes\n"
                   "some process has overwritten it; its publisher must start a new session",
                   image->session_id, image->cursor, length);
}

void skua_image_retain(struct skua_image *image)
{
    atomic_fetch_add(&image->holder_count, 1);
}

void skua_image_release(struct skua_image *image)
{
    if (!image || atomic_fetch_sub(&image->holder_count, 1) > 1)
        return;
    _Atomic(struct skua_image *) *stack = &image->client->released_images;
    struct skua_image *top = atomic_load(stack);
    do
        image->next_released = top;
    while (!atomic_compare_exchange_weak(stack, &top, image));
}

static void free_image(struct skua_image *image)
{
    mapped_log_release(image->client, image->mapped);
    free(image->assembly.bytes);
    free(image);
}

void images_free_released(struct skua_client *client)
{
    if (!atomic_load_explicit(&client->released_images, memory_order_relaxed))
        return;
    struct skua_image *next = atomic_exchange(&client->released_images, NULL);
    while (next) {
        struct skua_image *image = next;
        next = image->next_released;
        list_remove(&client->images, &image->client_node);
        free_image(image);
    }
}

void images_free_all(struct skua_client *client)
{
    struct skua_image *image;
    while ((image = LIST_POP(&client->images, struct skua_image, client_node)))
        free_image(image);
}

int64_t skua_image_id(const struct skua_image *image)
{
    return image->id;
}

int32_t skua_image_session_id(const struct skua_image *image)
{
    return image->session_id;
}

const char *skua_image_source(const struct skua_image *image)
{
    return image->source;
}

int64_t skua_image_join_position(const struct skua_image *image)
{
    return image->join_position;
}

int64_t skua_image_position(const struct skua_image *image)
{
    return counter_get(&image->position);
}

bool skua_image_is_available(const struct skua_image *image)
{
    return image_is_available(image);
}

int32_t skua_image_term_length(const struct skua_image *image)
{
    return image->log.term_length;
}

int32_t skua_image_initial_term_id(const struct skua_image *image)
{
    return image->log.initial_term_id;
}

int32_t skua_image_mtu_length(const struct skua_image *image)
{
    return image->log.mtu_length;
}

int64_t skua_image_end_of_stream_position(const struct skua_image *image)
{
    return image_is_available(image) ? log_end_of_stream(&image->log) : image->final_end_of_stream;
}

bool skua_image_is_end_of_stream(const struct skua_image *image)
{
    return skua_image_position(image) >= skua_image_end_of_stream_position(image);
}

bool skua_image_is_revoked(const struct skua_image *image)
{
    return image_is_available(image) ? log_is_revoked(&image->log) : image->final_revoked;
}
