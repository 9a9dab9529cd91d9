/* Delivers runs of frames as they lie in the log, for programs that record or relay a stream. */
#include "client/subscription.h"

struct block {
    int32_t length;   /* What the handler is given. */
    int32_t occupied; /* What it takes in the log, which is more for padding. */
};

/* Finds the block at the cursor, which is empty if there is no frame yet. */
static int find_block(struct skua_image *image, size_t max_length, struct block *block)
{
    const uint8_t *start = log_at(&image->log, image->cursor);
    int32_t room = image->log.term_length - log_term_offset(&image->log, image->cursor);
    *block = (struct block){0};
    while (block->occupied < room) {
        const struct frame *frame = (const struct frame *)(start + block->occupied);
        int32_t length = frame_length(frame);
        bool is_first = block->occupied == 0;
        if (length <= 0)
            break;
        if (length < FRAME_HEADER_LENGTH || length > room - block->occupied)
            return is_first ? image_report_damage(image, length) : SKUA_OK;

        bool is_padding = frame->type == FRAME_TYPE_PADDING;
        int32_t given = is_padding ? FRAME_HEADER_LENGTH : frame_align(length);
        bool fits = (size_t)block->length + (size_t)given <= max_length;
        if (is_first && !fits)
            return failure(SKUA_ERROR_USAGE,
                           "the next frame takes %d bytes, and the block may have only %zu\n"
                           "allow for the stream's MTU, %d",
                           given, max_length, image->log.mtu_length);
        if (!fits || (is_padding && !is_first))
            break;
        block->length += given;
        block->occupied += frame_align(length);
        if (is_padding)
            break;
    }
    return SKUA_OK;
}

int skua_image_block_poll(struct skua_image *image, skua_message_handler handler, void *context,
                          size_t max_length)
{
    if (!image_is_available(image))
        return 0;
    struct block block;
    int rc = find_block(image, max_length, &block);
    if (block.length > 0) {
        const struct frame *first = log_frame(&image->log, image->cursor);
        image->cursor += block.occupied;
        handler(context, first, (size_t)block.length,
                &(struct skua_header){image, first, image->cursor});
    }
    if (!image_is_committed(image))
        image_commit(image);
    return rc < 0 ? rc : block.length;
}

int64_t skua_subscription_block_poll(struct skua_subscription *subscription,
                                     skua_message_handler handler, void *context, size_t max_length)
{
    if (atomic_load_explicit(&subscription->images_changed, memory_order_relaxed))
        subscription_catch_up(subscription);
    int64_t total = 0;
    int rc = min_i32(handle_status(&subscription->handle), 0);
    LIST_EACH (struct skua_image, image, &subscription->polled, poll_node) {
        int result = skua_image_block_poll(image, handler, context, max_length);
        if (result < 0)
            rc = result;
        else
            total += result;
    }
    /* Damage is reported only once, so a failure is not given up for the other images' bytes. */
    return rc < 0 ? rc : total;
}
