#include "driver/sender/batch.h"

#include <assert.h>

void send_batch_free(struct send_batch *batch)
{
    ARRAY_FREE(&batch->addressed);
    ARRAY_FREE(&batch->originals);
}

void send_batch_begin(struct send_batch *batch, int32_t longest_segment, int32_t overhead)
{
    batch->longest_segment = longest_segment;
    batch->overhead = overhead;
    batch->is_open = false;
    batch->targets = NULL; /* The last batch's may have been freed since. */
    batch->padding_end_position = 0;
    batch->length = 0;
    batch->train_count = 0;
    batch->span_count = 0;
    batch->header_count = 0;
    batch->controls_length = 0;
}

void send_batch_aim(struct send_batch *batch, const struct send_destinations *targets,
                    enum send_kind kind, struct send_budget budget)
{
    if (targets != batch->targets || kind != batch->kind)
        send_batch_break(batch);
    batch->targets = targets;
    batch->kind = kind;
    batch->budget.trains = min_i32(batch->train_count + budget.trains, BATCH_TRAINS);
    batch->budget.length = batch->length + budget.length;
}

/* The train that takes a datagram of this length, or NULL. */
static struct send_train *train_for(struct send_batch *batch, int32_t length)
{
    if (batch->is_open) {
        struct send_train *last = &batch->trains[batch->train_count - 1];
        if (length <= last->segment_length && last->datagram_count < BATCH_SEGMENTS &&
            last->length + length + (last->datagram_count + 1) * batch->overhead <=
                OS_MAX_SEND_LENGTH)
            return last;
    }
    if (!send_batch_has_room(batch))
        return NULL;
    struct send_train *train = &batch->trains[batch->train_count++];
    *train = (struct send_train){.targets = batch->targets,
                                 .kind = batch->kind,
                                 .first_span = batch->span_count,
                                 .segment_length = length};
    return train;
}

static void add_span(struct send_batch *batch, struct send_train *train, const void *bytes,
                     size_t length)
{
    if (train->span_count > 0) {
        struct os_span *last = &batch->spans[batch->span_count - 1];
        if ((const char *)last->base + last->length == bytes) {
            last->length += length;
            return;
        }
    }
    batch->spans[batch->span_count++] = (struct os_span){(void *)bytes, length};
    train->span_count++;
}

bool send_batch_add(struct send_batch *batch, const struct wire_data *header, const void *bytes,
                    int32_t length)
{
    int32_t datagram_length = length + (header ? WIRE_DATA_HEADER_LENGTH : 0);
    struct send_train *train = train_for(batch, datagram_length);
    if (!train)
        return false;

    if (header) {
        struct wire_data *copy = &batch->headers[batch->header_count++];
        *copy = *header;
        add_span(batch, train, copy, sizeof(*copy));
    }
    if (length > 0)
        add_span(batch, train, bytes, (size_t)length);
    train->length += datagram_length;
    train->datagram_count++;
    batch->length += datagram_length;
    batch->is_open =
        datagram_length == train->segment_length && datagram_length <= batch->longest_segment;
    return true;
}

void send_batch_add_control(struct send_batch *batch, const struct send_destinations *targets,
                            const void *bytes, size_t length)
{
    uint8_t *copy = batch->controls + batch->controls_length;
    assert((size_t)batch->controls_length + length <= sizeof(batch->controls));
    memcpy(copy, bytes, length);
    batch->controls_length += (int32_t)length;
    send_batch_aim(batch, targets, SEND_CONTROL, (struct send_budget){1, 1});
    send_batch_add(batch, NULL, copy, (int32_t)length);
}

void send_batch_address(struct send_batch *batch, size_t turn, bool reports_drops)
{
    batch->addressed.count = 0;
    batch->originals.count = 0;
    for (int32_t i = 0; i < batch->train_count; i++) {
        const struct send_train *train = &batch->trains[i];
        size_t count = train->targets->count;
        for (size_t j = 0; j < count; j++) {
            const struct address *destination =
                &train->targets->items[count > 1 ? (turn + j) % count : 0].address;
            if (destination->family == ADDRESS_NONE)
                continue;
            struct os_train addressed = {
                .destination = destination,
                .spans = &batch->spans[train->first_span],
                .span_count = train->span_count,
                .segment_length = train->datagram_count > 1 ? train->segment_length : 0,
                .reports_drops = reports_drops,
            };
            ARRAY_PUSH(&batch->addressed, addressed);
            ARRAY_PUSH(&batch->originals, i);
        }
    }
}
