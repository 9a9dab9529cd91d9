/* The subscriber's data path: walk the frames, put fragments together, call the handler. The plain
 * and the controlled poll are one inlined loop, from which the compiler drops what each lacks. The
 * loop does not prefetch: a subscriber that keeps up would take away the cache lines that the
 * publisher is about to write. */
#include "client/subscription.h"

#include <inttypes.h>
#include <stdlib.h>

#define ALWAYS_INLINE __attribute__((always_inline)) static inline

enum { ASSEMBLY_MIN_CAPACITY = 4096 };

struct delivery {
    bool controlled;
    skua_message_handler handler;
    skua_controlled_handler controlled_handler;
    void *context;
    int limit;
    int count;
    bool stopped; /* A handler has returned SKUA_BREAK. */
    int failure;
};

enum fragment { FRAGMENT_TAKEN, FRAGMENT_COMPLETES, FRAGMENT_NO_MEMORY };

static bool grow(struct assembly *assembly, size_t length)
{
    size_t capacity = assembly->capacity ? assembly->capacity : ASSEMBLY_MIN_CAPACITY;
    while (capacity < length)
        capacity *= 2;
    uint8_t *bytes = realloc(assembly->bytes, capacity);
    if (!bytes)
        return false;
    assembly->bytes = bytes;
    assembly->capacity = capacity;
    return true;
}

/* Adds one fragment to the message that is being put together. The last fragment is copied but not
 * added to the length, so that it can be delivered again if the handler aborts. A message whose
 * start was missed, or that has a hole, is dropped. */
__attribute__((noinline)) static enum fragment
assemble(struct assembly *assembly, const struct frame *frame, int32_t length, int64_t position)
{
    uint8_t flags = frame->flags;
    if (flags & FRAME_FLAG_BEGIN) {
        assembly->length = 0;
        assembly->header = *frame;
        assembly->header.flags = FRAME_FLAGS_WHOLE;
    } else if (position != assembly->next_position) {
        return FRAGMENT_TAKEN;
    }
    size_t payload = (size_t)(length - FRAME_HEADER_LENGTH);
    size_t total = assembly->length + payload;
    if (total > LOG_MESSAGE_MAX_LENGTH)
        return FRAGMENT_TAKEN;
    if ((total > assembly->capacity || !assembly->bytes) && !grow(assembly, total))
        return FRAGMENT_NO_MEMORY;
    memcpy(assembly->bytes + assembly->length, frame + 1, payload);
    if (flags & FRAME_FLAG_END)
        return FRAGMENT_COMPLETES;
    assembly->length = total;
    assembly->next_position = position + frame_align(length);
    return FRAGMENT_TAKEN;
}

/* Reports a damaged frame, the first time only. The image then stands still, and the subscription's
 * other images go on. */
__attribute__((cold, noinline)) static int on_damage(struct skua_image *image, int64_t position,
                                                     int32_t length)
{
    if (image->damaged)
        return SKUA_OK;
    image->damaged = true;
    return failure(SKUA_ERROR_SYSTEM,
                   "the log of session %d is damaged: a frame at position %" PRId64
                   " claims %d bytes\n"
                   "some process has overwritten it; its publisher must start a new session",
                   image->session_id, position, length);
}

ALWAYS_INLINE void set_position(struct skua_image *image, int64_t position)
{
    counter_set(&image->position, position);
    /* The image may have become unavailable while a handler ran. The driver has then freed the
     * counter, and may have given it to somebody else. */
    if (LIKELY(image_is_available(image)))
        counter_set(image->position_counter, position);
}

ALWAYS_INLINE enum skua_action deliver(struct delivery *delivery, const void *data, size_t length,
                                       const struct skua_header *header)
{
    enum skua_action action = SKUA_CONTINUE;
    if (delivery->controlled)
        action = delivery->controlled_handler(delivery->context, data, length, header);
    else
        delivery->handler(delivery->context, data, length, header);
    delivery->count += action != SKUA_ABORT;
    return action;
}

/* Deals with one data frame, which ends at `header->position`. */
ALWAYS_INLINE enum skua_action take_frame(struct delivery *delivery, struct skua_header *header,
                                          const struct frame *frame, int32_t length)
{
    struct skua_image *image = header->image;
    const void *data = frame + 1;
    size_t data_length = (size_t)(length - FRAME_HEADER_LENGTH);
    header->frame = frame;
    if (UNLIKELY((frame->flags & FRAME_FLAGS_WHOLE) != FRAME_FLAGS_WHOLE) && !image->fragments) {
        struct assembly *assembly = &image->assembly;
        enum fragment result =
            assemble(assembly, frame, length, header->position - frame_align(length));
        if (result == FRAGMENT_TAKEN)
            return SKUA_CONTINUE;
        if (result == FRAGMENT_NO_MEMORY) {
            delivery->failure = failure_of_memory();
            return SKUA_ABORT;
        }
        header->frame = &assembly->header;
        data = assembly->bytes;
        data_length += assembly->length;
    }
    return deliver(delivery, data, data_length, header);
}

/* Reads on within one term. Returns true if it came to the end of that. */
ALWAYS_INLINE bool poll_term(struct skua_image *image, struct delivery *delivery)
{
    int64_t start = atomic_load_explicit(&image->position, memory_order_relaxed);
    int64_t position = start;
    const uint8_t *at = log_at(&image->log, start);
    int32_t room = image->log.term_length - log_term_offset(&image->log, start);
    struct skua_header header = {.image = image};
    while (delivery->count < delivery->limit && room > 0) {
        const struct frame *frame = (const struct frame *)at;
        int32_t length = frame_length(frame);
        if (length <= 0)
            break;
        if (UNLIKELY(length < FRAME_HEADER_LENGTH || length > room)) {
            if (delivery->count == 0)
                delivery->failure = on_damage(image, position, length);
            break;
        }
        int32_t occupied = frame_align(length);
        header.position = position + occupied;
        enum skua_action action = UNLIKELY(frame->type == FRAME_TYPE_PADDING)
                                      ? SKUA_CONTINUE
                                      : take_frame(delivery, &header, frame, length);
        if (action == SKUA_ABORT)
            break;
        position += occupied;
        at += occupied;
        room -= occupied;
        if (action == SKUA_COMMIT)
            set_position(image, position);
        if (action == SKUA_BREAK) {
            delivery->stopped = true;
            break;
        }
        /* If the image became unavailable while the handler ran, the driver no longer waits for it,
         * and the frames that follow may have been overwritten. */
        if (UNLIKELY(!atomic_load_explicit(&image->available, memory_order_relaxed)))
            break;
    }
    if (position != start)
        set_position(image, position);
    return room == 0 && !delivery->stopped;
}

/* A poll that reaches the end of a term goes on into the next. Otherwise it could consume only
 * padding, and return 0 although a message is waiting. */
ALWAYS_INLINE void poll_image(struct skua_image *image, struct delivery *delivery)
{
    for (int terms = 0; terms < 2 && image_is_available(image); terms++) {
        if (LIKELY(!poll_term(image, delivery)))
            break;
    }
}

ALWAYS_INLINE int result_of(const struct delivery *delivery)
{
    return UNLIKELY(delivery->failure < 0) && delivery->count == 0 ? delivery->failure
                                                                   : delivery->count;
}

ALWAYS_INLINE int poll_subscription(struct skua_subscription *subscription,
                                    struct delivery *delivery)
{
    if (UNLIKELY(atomic_load_explicit(&subscription->images_changed, memory_order_relaxed)))
        subscription_catch_up(subscription);
    struct list *images = &subscription->polled;
    if (UNLIKELY(images->count == 0))
        return min_i32(handle_status(&subscription->handle), 0);

    for (struct list_node *node = images->first; node; node = node->next) {
        poll_image(CONTAINER_OF(node, struct skua_image, poll_node), delivery);
        if (delivery->count >= delivery->limit || delivery->stopped || delivery->failure < 0)
            break;
    }
    if (images->count > 1)
        list_append(images, list_pop(images));
    return result_of(delivery);
}

int skua_subscription_poll(struct skua_subscription *subscription, skua_message_handler handler,
                           void *context, int limit)
{
    struct delivery delivery = {.handler = handler, .context = context, .limit = limit};
    return poll_subscription(subscription, &delivery);
}

int skua_subscription_controlled_poll(struct skua_subscription *subscription,
                                      skua_controlled_handler handler, void *context, int limit)
{
    struct delivery delivery = {
        .controlled = true, .controlled_handler = handler, .context = context, .limit = limit};
    return poll_subscription(subscription, &delivery);
}

int skua_image_poll(struct skua_image *image, skua_message_handler handler, void *context,
                    int limit)
{
    struct delivery delivery = {.handler = handler, .context = context, .limit = limit};
    poll_image(image, &delivery);
    return result_of(&delivery);
}

struct skua_image *skua_header_image(const struct skua_header *header)
{
    return header->image;
}

int32_t skua_header_session_id(const struct skua_header *header)
{
    return header->image->session_id;
}

int64_t skua_header_position(const struct skua_header *header)
{
    return header->position;
}

int64_t skua_header_reserved_value(const struct skua_header *header)
{
    return header->frame->reserved_value;
}

bool skua_header_is_first(const struct skua_header *header)
{
    return (header->frame->flags & FRAME_FLAG_BEGIN) != 0;
}

bool skua_header_is_last(const struct skua_header *header)
{
    return (header->frame->flags & FRAME_FLAG_END) != 0;
}
