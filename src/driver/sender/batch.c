#include "driver/sender/batch.h"

#include <assert.h>

void send_batch_free(struct send_batch *batch)
{
    ARRAY_FREE(&batch->copies);
    ARRAY_FREE(&batch->originals);
}

void send_batch_begin(struct send_batch *batch, int32_t longest_segment)
{
    batch->longest_segment = longest_segment;
    batch->is_open = false;
    batch->length = 0;
    batch->message_count = 0;
    batch->span_count = 0;
    batch->header_count = 0;
    batch->signals_length = 0;
}

void send_batch_aim(struct send_batch *batch, const struct send_destinations *to,
                    enum send_kind kind, struct send_budget budget)
{
    if (to != batch->to || kind != batch->kind)
        send_batch_break(batch);
    batch->to = to;
    batch->kind = kind;
    batch->budget.messages = min_i32(batch->message_count + budget.messages, BATCH_MESSAGES);
    batch->budget.length = batch->length + budget.length;
}

/* The message that takes a datagram of this length, or NULL. */
static struct send_message *message_for(struct send_batch *batch, int32_t length)
{
    if (batch->is_open) {
        struct send_message *last = &batch->messages[batch->message_count - 1];
        if (length <= last->segment_length && last->datagram_count < BATCH_SEGMENTS &&
            last->length + length <= OS_MAX_SEND_LENGTH)
            return last;
    }
    if (!send_batch_has_room(batch))
        return NULL;
    struct send_message *message = &batch->messages[batch->message_count++];
    *message = (struct send_message){.to = batch->to,
                                     .kind = batch->kind,
                                     .first_span = batch->span_count,
                                     .segment_length = length};
    return message;
}

static void add_span(struct send_batch *batch, struct send_message *message, const void *bytes,
                     size_t length)
{
    if (message->span_count > 0) {
        struct os_span *last = &batch->spans[batch->span_count - 1];
        if ((const char *)last->base + last->length == bytes) {
            last->length += length;
            return;
        }
    }
    batch->spans[batch->span_count++] = (struct os_span){(void *)bytes, length};
    message->span_count++;
}

bool send_batch_add(struct send_batch *batch, const struct wire_data *header, const void *bytes,
                    int32_t length)
{
    int32_t datagram_length = length + (header ? WIRE_DATA_HEADER_LENGTH : 0);
    struct send_message *message = message_for(batch, datagram_length);
    if (!message)
        return false;

    if (header) {
        struct wire_data *copy = &batch->headers[batch->header_count++];
        *copy = *header;
        add_span(batch, message, copy, sizeof(*copy));
    }
    if (length > 0)
        add_span(batch, message, bytes, (size_t)length);
    message->length += datagram_length;
    message->datagram_count++;
    batch->length += datagram_length;
    batch->is_open =
        datagram_length == message->segment_length && datagram_length <= batch->longest_segment;
    return true;
}

void send_batch_add_signal(struct send_batch *batch, const struct send_destinations *to,
                           const void *bytes, size_t length)
{
    uint8_t *copy = batch->signals + batch->signals_length;
    assert((size_t)batch->signals_length + length <= sizeof(batch->signals));
    memcpy(copy, bytes, length);
    batch->signals_length += (int32_t)length;
    send_batch_aim(batch, to, SEND_SIGNAL, (struct send_budget){1, 1});
    send_batch_add(batch, NULL, copy, (int32_t)length);
}
