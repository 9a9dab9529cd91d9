#include "driver/sender/transmit.h"

#include "driver/sender/diagnosis.h"

#include <errno.h>

/* A refused send only reports an ICMP error that an earlier datagram drew. That clears the error,
 * so the send is worth repeating at once. */
#define REFUSAL_RETRIES 2

/* While data is being lost, one batch in this many looks for drops in the device. */
#define BATCHES_PER_LOOK 8

/* How far the port has come through the batch's addressed trains. */
struct transmit_cursor {
    size_t next;
    int32_t partial_length; /* So many bytes of that train have gone out. */
};

/* A drop that is seen costs no repair, since the train is simply sent again when there is room. But
 * seeing it takes system calls, so an endpoint looks only when it has a reason to. */
static bool looks_for_drops(const struct sender_endpoint *endpoint)
{
    int64_t now_ns = endpoint->sender->now_ns;
    return now_ns < endpoint->dropping_until_ns ||
           (now_ns < endpoint->lossy_until_ns && endpoint->flush_count % BATCHES_PER_LOOK == 0);
}

static void report_failure(struct sender_endpoint *endpoint, const struct address *destination,
                           int os_errno)
{
    if (!sender_endpoint_may_report(endpoint))
        return;
    struct error err;
    (void)error_set(&err, os_errno, "cannot send to %s", address_text(destination).text);
    error_append(&err, "\ncheck the route, the firewall and the MTU of %s", endpoint->link->uri);
    sender_endpoint_report(endpoint, &err);
}

/* Sends addressed trains until one has to wait, and leaves the cursor at that one. */
static enum os_send_stop send_addressed(struct sender_endpoint *endpoint,
                                        const struct send_batch *batch, struct transmit_cursor *at)
{
    int refusals = 0;
    while (at->next < batch->addressed.count) {
        struct port_sent sent =
            port_send(endpoint->port, batch->addressed.items + at->next,
                      (int32_t)(batch->addressed.count - at->next), endpoint->sender->now_ns);
        at->next += (size_t)sent.count;
        at->partial_length = sent.partial_length;
        if (sent.stop == OS_SEND_COMPLETE)
            break;
        if (sent.stop == OS_SEND_REFUSED)
            diagnosis_on_unreachable(endpoint);
        refusals = sent.count > 0 ? 0 : refusals;
        if (sent.stop == OS_SEND_REFUSED && refusals++ < REFUSAL_RETRIES)
            continue;

        sender_count_shared(endpoint->sender, SYSTEM_SHORT_SENDS);
        if (sent.os_errno == ENOBUFS)
            endpoint->dropping_until_ns = endpoint->sender->now_ns + DEVICE_WATCH_NS;
        if (sent.stop == OS_SEND_WOULD_BLOCK || sent.stop == OS_SEND_BAD_MEMORY)
            return sent.stop;
        if (sent.stop == OS_SEND_FAILED)
            report_failure(endpoint, batch->addressed.items[at->next].destination, sent.os_errno);

        /* New data for the only destination is tried again later. Any other train that fails is
         * skipped, so that one bad destination or one heartbeat does not hold up the rest. */
        enum send_kind kind = batch->trains[batch->originals.items[at->next]].kind;
        if (kind == SEND_NEW_DATA && !targets_fan_out(&endpoint->targets))
            return sent.stop;
        at->next++;
    }
    return OS_SEND_COMPLETE;
}

/* Moves the trains from the cursor on into the backlog. It stops at new data of which nobody has
 * got anything, since that can be taken from the log again. */
static void keep_unsent(struct sender_endpoint *endpoint, const struct send_batch *batch,
                        struct transmit_cursor *at)
{
    const int32_t *originals = batch->originals.items;
    for (size_t first = at->next; at->next < batch->addressed.count; at->next++) {
        bool repeats_last = at->next > 0 && originals[at->next - 1] == originals[at->next];
        bool is_begun = repeats_last || at->partial_length > 0;
        if (!is_begun && batch->trains[originals[at->next]].kind == SEND_NEW_DATA)
            break;
        backlog_add(&endpoint->backlog, &batch->addressed.items[at->next], at->partial_length,
                    repeats_last && at->next > first);
        at->partial_length = 0;
        sender_endpoint_set_blocked(endpoint, true);
    }
}

/* Adds the batch's first `train_count` trains to the counters. */
static struct transmit_result count_sent(const struct sender *sender, int32_t train_count)
{
    struct transmit_result result = {0};
    int64_t lengths[SEND_KIND_COUNT] = {0};
    int64_t heartbeat_count = 0;
    for (int32_t i = 0; i < train_count; i++) {
        const struct send_train *train = &sender->batch.trains[i];
        if (train->kind == SEND_NEW_DATA) {
            result.position = train->end_position;
            result.datagram_count += train->datagram_count;
            result.longest_datagram = max_i32(result.longest_datagram, train->segment_length);
        }
        if (train->targets->count == 0)
            continue;
        lengths[train->kind] += train->length;
        if (train->kind == SEND_HEARTBEAT)
            heartbeat_count += train->datagram_count;
    }
    sender_count(sender, SYSTEM_BYTES_SENT,
                 lengths[SEND_NEW_DATA] + lengths[SEND_PARITY] + lengths[SEND_HEARTBEAT]);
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
    if (batch->train_count == 0)
        return (struct transmit_result){0};

    struct transmit_cursor at = {0};
    send_batch_address(batch, endpoint->flush_count, looks_for_drops(endpoint));
    endpoint->flush_count++;
    enum os_send_stop stop = send_addressed(endpoint, batch, &at);

    /* What a full backlog cannot take is sent again by its timer, or asked for by a NAK. */
    if (stop == OS_SEND_WOULD_BLOCK &&
        endpoint->backlog.trains.count < (size_t)sender->context.config->capacities.unsent_trains)
        keep_unsent(endpoint, batch, &at);

    bool is_all_sent = at.next == batch->addressed.count;
    struct transmit_result result =
        count_sent(sender, is_all_sent ? batch->train_count : batch->originals.items[at.next]);
    result.stop = stop;
    return result;
}
