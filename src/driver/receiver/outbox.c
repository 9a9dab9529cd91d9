#include "driver/receiver/outbox.h"

#include "shm/system_counters.h"

/* Returns true if the frame, which has just been copied behind the last train, can be part of it.
 */
static bool fits_last_train(const struct outbox *outbox, struct outbox_route route, size_t length)
{
    if (outbox->count == 0 || length > (size_t)port_longest_segment(route.port))
        return false;
    int32_t last = outbox->count - 1;
    size_t train_length = outbox->spans[last].length;
    int32_t segment_length = outbox->trains[last].segment_length;
    size_t each = segment_length != 0 ? (size_t)segment_length : train_length;
    return each == length && train_length < OS_MAX_SEGMENTS * length &&
           address_equal(&outbox->destinations[last], route.destination) &&
           address_same_host(&outbox->locals[last], route.local);
}

void outbox_add(struct outbox *outbox, struct outbox_route route, const void *frame, size_t length,
                int64_t now_ns)
{
    int32_t most = min_i32(outbox->context->config->capacities.outbox_trains, OS_BATCH_CAPACITY);
    if (route.port != outbox->port || outbox->count == most ||
        length > OUTBOX_LENGTH - outbox->used_length)
        outbox_flush(outbox, now_ns);

    uint8_t *bytes = memcpy(outbox->bytes + outbox->used_length, frame, length);
    outbox->used_length += length;
    outbox->port = route.port;
    if (fits_last_train(outbox, route, length)) {
        outbox->trains[outbox->count - 1].segment_length = (int32_t)length;
        outbox->spans[outbox->count - 1].length += length;
        return;
    }

    int32_t index = outbox->count++;
    outbox->destinations[index] = *route.destination;
    outbox->locals[index] = *route.local;
    outbox->spans[index] = (struct os_span){bytes, length};
    outbox->trains[index] = (struct os_train){
        .destination = &outbox->destinations[index],
        .spans = &outbox->spans[index],
        .span_count = 1,
        .local = route.local->family != ADDRESS_NONE ? &outbox->locals[index] : NULL,
    };
}

void outbox_flush(struct outbox *outbox, int64_t now_ns)
{
    for (int32_t next = 0; next < outbox->count; next++) {
        struct port_sent sent =
            port_send(outbox->port, outbox->trains + next, outbox->count - next, now_ns);
        next += sent.count;
        if (next == outbox->count)
            break;
        /* This train is given up, so that one peer's failure does not cost the others theirs. */
        counter_add_shared(outbox->context->system_counters[SYSTEM_SHORT_SENDS], 1);
        if (sent.stop == OS_SEND_FAILED) {
            outbox->failed_errno = sent.os_errno;
            outbox->failed_destination = outbox->destinations[next];
        }
    }
    outbox->port = NULL;
    outbox->count = 0;
    outbox->used_length = 0;
}
