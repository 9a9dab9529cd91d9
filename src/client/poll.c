/* The subscriber's data path: walk the frames, put fragments together, call the handler. The plain,
 * controlled and bounded polls are one inlined loop, from which the compiler drops what each lacks.
 * The loop does not prefetch: a subscriber that keeps up would take away the cache lines that the
 * publisher is about to write. */
#include "client/subscription.h"

#include <stdlib.h>

#define ALWAYS_INLINE __attribute__((always_inline)) static inline

enum { ASSEMBLY_MIN_CAPACITY = 4096 };

struct delivery {
    bool controlled, bounded;
    int64_t bound; /* No frame that starts at or after this position is taken. */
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
    int64_t position = image->cursor;
    const uint8_t *at = log_at(&image->log, position);
    int32_t room = image->log.term_length - log_term_offset(&image->log, position);
    struct skua_header header = {.image = image};
    while (delivery->count < delivery->limit && room > 0 &&
           (!delivery->bounded || position < delivery->bound)) {
        const struct frame *frame = (const struct frame *)at;
        int32_t length = frame_length(frame);
        if (length <= 0)
            break;
        if (UNLIKELY(length < FRAME_HEADER_LENGTH || length > room)) {
            if (delivery->count == 0)
                delivery->failure = image_report_damage(image, length);
            break;
        }
        int32_t occupied = frame_align(length);
        header.position = image->cursor = position + occupied;
        enum skua_action action = UNLIKELY(frame->type == FRAME_TYPE_PADDING)
                                      ? SKUA_CONTINUE
                                      : take_frame(delivery, &header, frame, length);
        if (action == SKUA_ABORT) {
            image->cursor = position;
            break;
        }
        position += occupied;
        at += occupied;
        room -= occupied;
        if (action == SKUA_COMMIT)
            image_commit(image);
        if (action == SKUA_BREAK) {
            delivery->stopped = true;
            break;
        }
        /* If the image became unavailable while the handler ran, the driver no longer waits for it,
         * and the frames that follow may have been overwritten. */
        if (UNLIKELY(!atomic_load_explicit(&image->available, memory_order_relaxed)))
            break;
    }
    if (!image_is_committed(image))
        image_commit(image);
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

int skua_image_controlled_poll(struct skua_image *image, skua_controlled_handler handler,
                               void *context, int limit)
{
    return skua_image_bounded_controlled_poll(image, handler, context, INT64_MAX, limit);
}

int skua_image_bounded_poll(struct skua_image *image, skua_message_handler handler, void *context,
                            int64_t bound, int limit)
{
    struct delivery delivery = {
        .bounded = true, .bound = bound, .handler = handler, .context = context, .limit = limit};
    poll_image(image, &delivery);
    return result_of(&delivery);
}

int skua_image_bounded_controlled_poll(struct skua_image *image, skua_controlled_handler handler,
                                       void *context, int64_t bound, int limit)
{
    struct delivery delivery = {.controlled = true,
                                .bounded = true,
                                .bound = bound,
                                .controlled_handler = handler,
                                .context = context,
                                .limit = limit};
    poll_image(image, &delivery);
    return result_of(&delivery);
}
