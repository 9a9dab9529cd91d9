#include "driver/receiver/outbox.h"

#include "shm/system_counters.h"
#include "trace/trace.h"

void outbox_init(struct outbox *outbox, const struct driver_context *context)
{
    outbox->context = context;
    outbox->loss = random_loss_of(&context->config->debug_receive.control, context->seed + 14);
}

static bool joins_last(struct outbox *outbox, struct outbox_route route, size_t length)
{
    if (!outbox->context->segmentation_offload || outbox->count == 0)
        return false;
    struct os_message *message = &outbox->messages[outbox->count - 1];
    struct os_span *span = &outbox->spans[outbox->count - 1];
    size_t each = message->segment_length != 0 ? (size_t)message->segment_length : span->length;
    if (each != length || span->length >= OS_MAX_SEGMENTS * length ||
        !address_equal(message->destination, route.destination) ||
        !address_same_host(&outbox->locals[outbox->count - 1], route.local))
        return false;
    message->segment_length = (int32_t)length;
    span->length += length;
    return true;
}

void outbox_add(struct outbox *outbox, struct outbox_route route, const void *frame, size_t length)
{
    if (random_loss_drops(&outbox->loss))
        return;
    trace_frame(outbox->context->trace, TRACE_FRAME_OUT, route.destination, frame, length);
    int32_t most = min_i32(outbox->context->config->capacities.outbox_trains, OS_BATCH_CAPACITY);
    if (route.socket != outbox->socket || outbox->count == most ||
        length > OUTBOX_LENGTH - outbox->used_length)
        outbox_flush(outbox);

    uint8_t *bytes = memcpy(outbox->bytes + outbox->used_length, frame, length);
    outbox->used_length += length;
    outbox->socket = route.socket;
    if (joins_last(outbox, route, length))
        return;

    int32_t index = outbox->count++;
    outbox->destinations[index] = *route.destination;
    outbox->locals[index] = *route.local;
    outbox->spans[index] = (struct os_span){bytes, length};
    outbox->messages[index] = (struct os_message){
        .destination = &outbox->destinations[index],
        .spans = &outbox->spans[index],
        .span_count = 1,
        .local = route.local->family != ADDRESS_NONE ? &outbox->locals[index] : NULL,
    };
}

static void note_failure(struct outbox *outbox, const struct os_message *message,
                         struct os_send_result result)
{
    counter_add_shared(outbox->context->system_counters[SYSTEM_SHORT_SENDS], 1);
    if (result.stop == OS_SEND_FAILED) {
        outbox->failed_errno = result.os_errno;
        outbox->failed_destination = *message->destination;
    }
}

/* A refusal says something about one route at one moment, so the next batch tries the offload
 * again. On a route that always refuses, that wastes one call for each batch. */
static void send_singly(struct outbox *outbox, const struct os_message *message)
{
    struct os_span span = {.length = (size_t)message->segment_length};
    struct os_message single = *message;
    single.spans = &span;
    single.segment_length = 0;
    for (size_t at = 0; at < message->spans->length; at += span.length) {
        span.base = (uint8_t *)message->spans->base + at;
        struct os_send_result result = os_socket_send(outbox->socket, &single, 1);
        if (result.stop != OS_SEND_COMPLETE)
            note_failure(outbox, message, result);
    }
}

int outbox_flush(struct outbox *outbox)
{
    int32_t count = outbox->count;
    for (int32_t next = 0; next < count;) {
        struct os_send_result result =
            os_socket_send(outbox->socket, outbox->messages + next, count - next);
        next += result.accepted;
        if (next == count)
            break;
        /* One peer's failure must not cost the others their frames. */
        const struct os_message *refused = &outbox->messages[next++];
        if (result.stop == OS_SEND_OFFLOAD_REFUSED && refused->segment_length != 0)
            send_singly(outbox, refused);
        else
            note_failure(outbox, refused, result);
    }
    outbox->count = 0;
    outbox->used_length = 0;
    return count;
}
