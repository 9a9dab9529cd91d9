#include "driver/sender/transmit.h"

#include "driver/sender/diagnosis.h"

/* A refusal reports an ICMP error that an earlier datagram drew, and clears it. */
#define REFUSAL_RETRIES 2

/* Routes and path MTUs change, and a black-hole route gives the same error as a refusal. */
#define OFFLOAD_RETRY_NS (10 * SECOND_NS)

/* Lists every message once for each destination, starting with another destination each time. */
static void make_copies(struct sender_endpoint *endpoint, struct send_batch *batch)
{
    size_t turn = endpoint->first_destination++;
    batch->copies.count = 0;
    batch->originals.count = 0;
    for (int32_t i = 0; i < batch->message_count; i++) {
        const struct send_message *message = &batch->messages[i];
        size_t count = message->to->count;
        for (size_t j = 0; j < count; j++) {
            const struct address *to =
                &message->to->items[count > 1 ? (turn + j) % count : 0].address;
            if (to->family == ADDRESS_NONE || random_loss_drops(&endpoint->sender->data_loss))
                continue;
            struct os_train copy = {
                .destination = endpoint->is_connected ? NULL : to,
                .spans = &batch->spans[message->first_span],
                .span_count = message->span_count,
                .segment_length = message->datagram_count > 1 ? message->segment_length : 0,
            };
            ARRAY_PUSH(&batch->copies, copy);
            ARRAY_PUSH(&batch->originals, i);
        }
    }
}

static void complain(struct sender_endpoint *endpoint, const struct address *to, int os_errno)
{
    if (endpoint->sender->now_ns < endpoint->quiet_until_ns)
        return;
    struct error err;
    (void)error_set(&err, os_errno, "cannot send to %s",
                    address_text(to ? to : &endpoint->destinations.items[0].address).text);
    error_append(&err, "\ncheck the route, the firewall and the MTU of %s", endpoint->link->uri);
    sender_endpoint_complain(endpoint, &err);
}

void transmit_distrust_offload(struct sender_endpoint *endpoint, int32_t segment_length)
{
    endpoint->longest_segment = min_i32(endpoint->longest_segment, segment_length - 1);
    endpoint->offload_retry_ns = endpoint->sender->now_ns + OFFLOAD_RETRY_NS;
}

/* Sends copies until one has to wait; *next is then that one. */
static enum os_send_stop send_copies(struct sender_endpoint *endpoint,
                                     const struct send_batch *batch, size_t *next)
{
    int refusals = 0;
    while (*next < batch->copies.count) {
        struct os_send_result result =
            os_socket_send(endpoint->link->data_socket, batch->copies.items + *next,
                           (int32_t)(batch->copies.count - *next));
        *next += (size_t)result.accepted;
        if (result.stop == OS_SEND_COMPLETE)
            break;
        if (result.stop == OS_SEND_REFUSED)
            diagnosis_on_unreachable(endpoint);
        refusals = result.accepted > 0 ? 0 : refusals;
        if (result.stop == OS_SEND_REFUSED && refusals++ < REFUSAL_RETRIES)
            continue;

        const struct os_train *copy = &batch->copies.items[*next];
        if (result.stop == OS_SEND_OFFLOAD_REFUSED) {
            transmit_distrust_offload(endpoint, copy->segment_length);
            return result.stop;
        }
        sender_count_shared(endpoint->sender, SYSTEM_SHORT_SENDS);
        if (result.stop == OS_SEND_WOULD_BLOCK || result.stop == OS_SEND_BAD_MEMORY)
            return result.stop;
        if (result.stop == OS_SEND_FAILED)
            complain(endpoint, copy->destination, result.os_errno);

        /* One bad destination must not hold up the others, nor a heartbeat those behind it. */
        enum send_kind kind = batch->messages[batch->originals.items[*next]].kind;
        if (kind == SEND_NEW_DATA && !sender_endpoint_fans_out(endpoint))
            return result.stop;
        ++*next;
    }
    return OS_SEND_COMPLETE;
}

/* Moves the copies from *next on into the debt, up to new data that nobody has got yet. */
static void incur_debt(struct sender_endpoint *endpoint, const struct send_batch *batch,
                       size_t *next)
{
    struct send_debt *debt = &endpoint->debt;
    size_t offset = 0;
    for (size_t first = *next; *next < batch->copies.count; ++*next) {
        int32_t original = batch->originals.items[*next];
        const struct send_message *message = &batch->messages[original];
        const struct os_train *copy = &batch->copies.items[*next];
        bool is_begun = *next > 0 && batch->originals.items[*next - 1] == original;
        if (!is_begun && message->kind == SEND_NEW_DATA)
            break;
        if (!is_begun || *next == first) {
            offset = debt->bytes.count;
            for (int32_t i = 0; i < copy->span_count; i++)
                bytes_append(&debt->bytes, copy->spans[i].base, copy->spans[i].length);
        }
        ARRAY_PUSH(&debt->owed,
                   (struct send_owed){
                       .to = copy->destination ? *copy->destination : message->to->items[0].address,
                       .offset = offset,
                       .length = message->length,
                       .segment_length = message->segment_length,
                   });
        sender_endpoint_set_congested(endpoint, true);
    }
}

static void trace_copy(const struct sender *sender, const struct os_train *copy,
                       const struct send_message *message)
{
    const struct os_span *span = copy->spans;
    size_t offset = 0;
    for (int32_t left = message->length; left > 0; left -= message->segment_length) {
        while (offset >= span->length)
            offset -= span++->length;
        size_t length = (size_t)min_i32(left, message->segment_length);
        trace_frame(&sender->trace, TRACE_FRAME_OUT,
                    copy->destination ? copy->destination : &message->to->items[0].address,
                    (const char *)span->base + offset, length);
        offset += length;
    }
}

static struct transmit_result account(const struct sender *sender, int32_t message_count)
{
    struct transmit_result result = {0};
    int64_t lengths[SEND_KIND_COUNT] = {0};
    int64_t heartbeat_count = 0;
    for (int32_t i = 0; i < message_count; i++) {
        const struct send_message *message = &sender->batch.messages[i];
        if (message->kind == SEND_NEW_DATA) {
            result.position = message->end_position;
            result.datagram_count += message->datagram_count;
        }
        if (message->to->count == 0)
            continue;
        lengths[message->kind] += message->length;
        if (message->kind == SEND_HEARTBEAT)
            heartbeat_count += message->datagram_count;
    }
    sender_count(sender, SYSTEM_BYTES_SENT, lengths[SEND_NEW_DATA] + lengths[SEND_HEARTBEAT]);
    if (lengths[SEND_REPAIR] > 0)
        sender_count(sender, SYSTEM_RETRANSMITTED_BYTES, lengths[SEND_REPAIR]);
    if (heartbeat_count > 0)
        sender_count(sender, SYSTEM_HEARTBEATS_SENT, heartbeat_count);
    return result;
}

struct transmit_result transmit_flush(struct sender_endpoint *endpoint)
{
    struct sender *sender = endpoint->sender;
    struct send_batch *batch = &sender->batch;
    if (batch->message_count == 0)
        return (struct transmit_result){0};

    size_t next = 0;
    make_copies(endpoint, batch);
    enum os_send_stop stop = send_copies(endpoint, batch, &next);

    bool can_wait = stop == OS_SEND_WOULD_BLOCK || stop == OS_SEND_OFFLOAD_REFUSED;
    if (can_wait &&
        endpoint->debt.owed.count < (size_t)sender->context.config->capacities.unsent_messages)
        incur_debt(endpoint, batch, &next);

    int32_t sent_count =
        next < batch->copies.count ? batch->originals.items[next] : batch->message_count;
    if (trace_is_on(&sender->trace, TRACE_FRAME_OUT))
        for (size_t i = 0; i < next; i++)
            trace_copy(sender, &batch->copies.items[i],
                       &batch->messages[batch->originals.items[i]]);

    struct transmit_result result = account(sender, sent_count);
    result.stop = stop;
    return result;
}

/* False if the socket is still full. */
static bool pay_some(struct sender_endpoint *endpoint)
{
    struct send_debt *debt = &endpoint->debt;
    struct send_owed *owed = &debt->owed.items[debt->paid_count];
    int32_t length = owed->length;
    if (owed->segment_length > endpoint->longest_segment)
        length = min_i32(length, owed->segment_length);
    struct os_span span = {debt->bytes.items + owed->offset, (size_t)length};
    struct os_train message = {
        .destination = endpoint->is_connected ? NULL : &owed->to,
        .spans = &span,
        .span_count = 1,
        .segment_length = length > owed->segment_length ? owed->segment_length : 0,
    };

    struct os_send_result result = os_socket_send(endpoint->link->data_socket, &message, 1);
    if (result.stop == OS_SEND_WOULD_BLOCK)
        return false;
    if (result.stop == OS_SEND_OFFLOAD_REFUSED && message.segment_length > 0) {
        transmit_distrust_offload(endpoint, owed->segment_length);
        return true;
    }
    owed->offset += (size_t)length;
    owed->length -= length;
    debt->paid_count += owed->length == 0;
    return true;
}

int transmit_pay_debt(struct sender_endpoint *endpoint)
{
    struct send_debt *debt = &endpoint->debt;
    int work = 0;
    for (; debt->paid_count < debt->owed.count; work++)
        if (!pay_some(endpoint))
            return work;
    debt->bytes.count = 0;
    debt->owed.count = 0;
    debt->paid_count = 0;
    return work;
}
