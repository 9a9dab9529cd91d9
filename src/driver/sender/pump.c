#include "driver/sender/pump.h"

#include "driver/sender/announce.h"
#include "driver/sender/pack.h"
#include "driver/sender/transmit.h"

/* However much is asked for, new data and other streams get their turn after this. */
#define REPAIR_LENGTH (128 * 1024)

#define LOSS_MEMORY_NS (20 * MILLISECOND_NS)
#define LOSSY_DATA_LENGTH (112 * 1024) /* Passed by the second full message. */

/* A send that failed outright, for want of a route perhaps, is not retried in a tight loop. */
#define FAILURE_PAUSE_NS MILLISECOND_NS

int64_t pump_oldest_position(const struct sender_publication *stream)
{
    return stream->position - stream->retention;
}

/* While datagrams are being lost, each long visit would keep NAKs waiting, and the window shut. */
static struct send_budget data_budget(const struct sender_publication *stream)
{
    const struct sender *sender = sender_publication_agent(stream);
    struct send_budget budget = sender->data_budget;
    if (sender->now_ns - stream->nak_heard_ns < LOSS_MEMORY_NS)
        budget.length = min_i32(budget.length, LOSSY_DATA_LENGTH);
    return budget;
}

static struct pack_source source_of(const struct sender_publication *stream)
{
    return (struct pack_source){
        .log = &stream->log,
        .timestamp_offset = stream->endpoint->link->timestamp_offset,
        .may_slice = stream->offers_slices && stream->has_slice_receiver,
    };
}

/* False if the batch filled before the range was done. */
static bool add_repair(struct sender_publication *stream, struct retransmit_range *range)
{
    struct send_batch *batch = &sender_publication_agent(stream)->batch;
    struct pack_source source = source_of(stream);
    if (range->next_position < pump_oldest_position(stream))
        return true;
    if (stream->has_slice_receiver) {
        pack_any_bytes(batch, &source, &range->next_position, range->end_position);
        return range->next_position >= range->end_position;
    }
    /* A NAK may name any offset, so an invalid frame here says nothing about the log. */
    return pack_frames(batch, &source, &range->next_position, range->end_position) != SCAN_MORE ||
           range->next_position >= range->end_position;
}

/* Single datagrams may pass where batches vanish. Heartbeats are too short to meet any MTU. */
static void watch_for_black_hole(struct sender_publication *stream,
                                 const struct retransmit_range *range)
{
    if (range->next_position - range->start_position > stream->log.mtu_length &&
        black_hole_on_repair(&stream->black_hole, range->start_position,
                             sender_publication_agent(stream)->now_ns))
        transmit_distrust_offload(stream->endpoint, WIRE_DATA_HEADER_LENGTH + 1);
}

static int add_repairs(struct sender_publication *stream)
{
    struct sender *sender = sender_publication_agent(stream);
    struct retransmit_range *range = NULL;
    int work = 0;
    send_batch_aim(
        &sender->batch, sender_publication_readers(stream), SEND_REPAIR,
        (struct send_budget){sender->context.config->capacities.repair_messages, REPAIR_LENGTH});
    while ((range = retransmit_next(&stream->retransmit, sender->now_ns))) {
        int64_t from = range->next_position;
        bool is_done = add_repair(stream, range);
        if (from == range->start_position && range->next_position > from) {
            sender_count(sender, SYSTEM_RETRANSMITS_SENT, 1);
            watch_for_black_hole(stream, range);
            TRACE(&sender->trace, TRACE_RESEND,
                  "session=%d stream=%d term=%d offset=%d length=%d channel=%s",
                  stream->log.session_id, stream->log.stream_id, log_term_id(&stream->log, from),
                  log_term_offset(&stream->log, from), (int32_t)(range->end_position - from),
                  stream->link->uri);
        }
        work++;
        if (!is_done)
            break;
        retransmit_finish(&stream->retransmit, sender->now_ns);
    }
    return work;
}

static void advance(struct sender_publication *stream, int64_t position)
{
    stream->position = position;
    stream->next_frame = log_frame(&stream->log, position);
    counter_set(stream->link->position, position);
}

/* With nobody to send to, the spies set the pace, and what they have read is never sent. */
static int follow_spies(struct sender_publication *stream)
{
    int64_t spy_position = counter_get(&stream->link->spy_position);
    if (stream->flow.live_count > 0 || spy_position <= stream->position)
        return 0;
    spy_position =
        align_down(min_i64(spy_position, log_max_position(&stream->log)), FRAME_ALIGNMENT);
    if (spy_position <= stream->position)
        return 0;
    flow_skip_to(&stream->flow, spy_position);
    counter_set(stream->link->limit, stream->flow.limit);
    advance(stream, spy_position);
    return 1;
}

static void count_stall(struct sender_publication *stream)
{
    if (!stream->is_flowing)
        return;
    stream->is_flowing = false;
    counter_add(stream->link->back_pressure_count, 1);
    sender_count(sender_publication_agent(stream), SYSTEM_SENDER_FLOW_CONTROL_LIMITS, 1);
}

static bool is_spied_for(const struct sender_publication *stream)
{
    return stream->phase == SEND_PHASE_OPEN && stream->link->params.spies_simulate_connection;
}

/* The stream may be cold, so this lasts until the sweep has come round to it again. */
static void keep_polling(const struct sender_publication *stream)
{
    struct sender *sender = sender_publication_agent(stream);
    sender->poll_until_ns = sender->now_ns + 2 * sweep_round_ns(sender->sweep.all.count);
}

static bool waits_for_spy(const struct sender_publication *stream)
{
    return is_spied_for(stream) && stream->flow.live_count == 0 &&
           counter_get(&stream->link->spy_position) != NO_SPY &&
           frame_length(stream->next_frame) > 0;
}

/* Decides when the stream is to be visited again. */
static void plan_next_visit(struct sender_publication *stream, bool awaits_frames)
{
    struct sender *sender = sender_publication_agent(stream);
    int64_t repair_ns = retransmit_due_ns(&stream->retransmit);
    if (sender->now_ns < stream->paused_until_ns) {
        sender_publication_set_timer(stream, stream->paused_until_ns);
        sweep_remove(&sender->sweep, &stream->item);
        return;
    }
    if (repair_ns > sender->now_ns)
        sender_publication_set_timer(stream, repair_ns);
    stream->has_chores = repair_ns <= sender->now_ns || is_spied_for(stream);
    if (!stream->has_chores && !awaits_frames)
        sweep_remove(&sender->sweep, &stream->item);
}

static void wait_for_turn(struct sender_publication *stream)
{
    struct sender_endpoint *endpoint = stream->endpoint;
    if (!list_holds(&endpoint->queue, &stream->queue_node))
        list_append(&endpoint->queue, &stream->queue_node);
    sender_endpoint_set_congested(endpoint, true);
}

/* `stop` says why packing ended, at `packed_position`. Returns the work done. */
static int flush(struct sender_publication *stream, enum scan_stop stop, int64_t packed_position)
{
    struct transmit_result result = transmit_flush(stream->endpoint);
    if (result.datagram_count > 0) {
        advance(stream, result.position);
        stream->is_flowing = true;
        sender_publication_agent(stream)->last_data_ns = sender_publication_agent(stream)->now_ns;
        announce_on_data_sent(stream, result.datagram_count);
    }

    bool is_all_sent = stream->position == packed_position;
    stream->is_at_limit = is_all_sent && stop == SCAN_LIMIT;
    if (result.stop == OS_SEND_BAD_MEMORY)
        sender_publication_abandon(stream, "was truncated");
    else if (is_all_sent && stop == SCAN_INVALID)
        sender_publication_abandon(stream, "holds an invalid frame");
    else if (stream->is_at_limit)
        count_stall(stream);
    else if (result.stop == OS_SEND_FAILED)
        stream->paused_until_ns = sender_publication_agent(stream)->now_ns + FAILURE_PAUSE_NS;

    stream->is_blocked = result.stop == OS_SEND_WOULD_BLOCK;
    if (stream->is_blocked)
        wait_for_turn(stream);
    if (result.stop == OS_SEND_REFUSED || waits_for_spy(stream))
        keep_polling(stream);
    plan_next_visit(stream, stream->phase == SEND_PHASE_OPEN && !stream->is_at_limit);
    return result.datagram_count + (result.stop == OS_SEND_OFFLOAD_REFUSED);
}

static int take_turn(struct sender_publication *stream)
{
    struct sender *sender = sender_publication_agent(stream);
    int work = is_spied_for(stream) ? follow_spies(stream) : 0;

    transmit_begin(stream->endpoint);
    if (UNLIKELY(retransmit_due_ns(&stream->retransmit) <= sender->now_ns))
        work += add_repairs(stream);

    enum scan_stop stop = SCAN_DRY;
    int64_t position = stream->position;
    if (stream->phase == SEND_PHASE_OPEN) {
        struct pack_source source = source_of(stream);
        send_batch_aim(&sender->batch, sender_publication_readers(stream), SEND_NEW_DATA,
                       data_budget(stream));
        stop = pack_frames(&sender->batch, &source, &position, stream->flow.limit);
    }
    return work + flush(stream, stop, position);
}

int pump_stream(struct sender_publication *stream)
{
    if (LIKELY(!sender_endpoint_is_congested(stream->endpoint)))
        return take_turn(stream);
    wait_for_turn(stream);
    return 0;
}

/* The sweep's order is fixed, and would give all the room that opens up to its first stream. */
int pump_congested(struct sender_endpoint *endpoint)
{
    int work = transmit_pay_debt(endpoint);
    while (!transmit_is_in_debt(endpoint) && endpoint->queue.first) {
        struct sender_publication *stream =
            LIST_FIRST_OF(&endpoint->queue, struct sender_publication, queue_node);
        int done = take_turn(stream);
        if (stream->is_blocked && done == 0)
            break;
        work += done;
        list_remove(&endpoint->queue, &stream->queue_node);
        if (stream->is_blocked) {
            wait_for_turn(stream);
            break;
        }
        /* It may have cooled while it waited. */
        if (stream->item.place && done > 0)
            sweep_touch(&endpoint->sender->sweep, &stream->item, endpoint->sender->now_ns);
    }
    sender_endpoint_set_congested(endpoint, transmit_is_in_debt(endpoint) || endpoint->queue.first);
    return work;
}
