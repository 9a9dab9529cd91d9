#include "driver/sender/pump.h"

#include "driver/sender/parity.h"
#include "driver/sender/transmit.h"

/* However much has been asked for, a visit stops repairing after this many bytes, so that new data
 * and other publications get their turn. */
#define REPAIR_LENGTH (128 * 1024)

/* For a while after a NAK, a visit sends only two full trains of new data. A longer visit would
 * keep further NAKs waiting, and so keep the window shut. No train is begun once the budget is used
 * up, so a length between one full train and two gives two. */
#define LOSS_MEMORY_NS (20 * MILLISECOND_NS)
#define LOSSY_DATA_LENGTH (112 * 1024)

/* Parity follows each visit, and one parity's window must be able to cover all that the visit has
 * sent. */
#define COVERED_DATA_ROWS 32
#define COVERED_DATA_LENGTH (64 * 1024)

/* A send that failed outright, for want of a route perhaps, is not retried in a tight loop. */
#define FAILURE_PAUSE_NS MILLISECOND_NS

static void move_to(struct sender_publication *publication, int64_t position)
{
    publication->pump.position = position;
    publication->pump.next_frame = log_frame(&publication->log, position);
}

static void advance(struct sender_publication *publication, int64_t position)
{
    move_to(publication, position);
    counter_set(publication->link->position, position);
}

/* Whether a spy counts as a receiver of the publication (`ssc=true`). */
static bool counts_spies(const struct sender_publication *publication)
{
    return publication->phase == SEND_PHASE_OPEN &&
           publication->link->params.spies_simulate_connection;
}

void pump_start(struct sender_publication *publication)
{
    move_to(publication, align_down(counter_get(publication->link->position), FRAME_ALIGNMENT));
    publication->pump.paused_until_ns = LONG_AGO_NS;
    publication->pacer = pacer_new(publication->sender->now_ns);
    /* Any other publication has nothing to do until a receiver grants it a window. */
    if (counts_spies(publication))
        sender_publication_wake(publication);
}

void pump_stop(struct sender_publication *publication)
{
    struct list *waiting = &publication->endpoint->waiting;
    if (list_holds(waiting, &publication->pump.waiting_node))
        list_remove(waiting, &publication->pump.waiting_node);
    sweep_remove(&publication->sender->sweep, &publication->pump.item);
}

/* ---- Filling the batch ---- */

/* While there is no receiver, the position follows the spies, and what they read is never sent. */
static int follow_spies(struct sender_publication *publication)
{
    struct flow *flow = &publication->receivers.flow;
    int64_t spy_position = counter_get(&publication->link->spy_position);
    if (flow->live_count > 0 || spy_position <= publication->pump.position)
        return 0;
    spy_position =
        align_down(min_i64(spy_position, log_max_position(&publication->log)), FRAME_ALIGNMENT);
    if (spy_position <= publication->pump.position)
        return 0;
    flow_skip_to(flow, spy_position);
    counter_set(publication->link->limit, flow->limit);
    advance(publication, spy_position);
    return 1;
}

static bool may_slice(const struct sender_publication *publication)
{
    if (!(publication->features.offered & WIRE_FEATURE_GROUP_SLICES))
        return features_agreed(&publication->features) & WIRE_FEATURE_SLICES;
    /* After a take-over, the round trip is known only once every receiver has reported. */
    return publication->receivers.round_trip_ns >= 0 &&
           group_slices_are_allowed(&publication->group_slices, publication->sender->now_ns);
}

static struct pack_source source_of(const struct sender_publication *publication)
{
    return (struct pack_source){
        .log = &publication->log,
        .timestamp_offset = publication->endpoint->link->timestamp_offset,
        .may_slice = may_slice(publication),
        .is_group = targets_are_group(&publication->endpoint->targets),
        .repeats_padding = parity_is_sent(publication),
        .is_slice_receiver = (publication->features.accepted & WIRE_FEATURE_SLICES) != 0,
    };
}

static void count_repair(const struct sender_publication *publication,
                         const struct repair_step *step)
{
    const struct log *log = &publication->log;
    sender_count(publication->sender, SYSTEM_RETRANSMITS_SENT, 1);
    TRACE_STREAM(publication->sender->trace, TRACE_RESEND, publication->log.stream_id,
                 "session=%d stream=%d term=%d offset=%d length=%d channel=%s", log->session_id,
                 log->stream_id, log_term_id(log, step->start_position),
                 log_term_offset(log, step->start_position),
                 (int32_t)(step->end_position - step->start_position), publication->link->uri);
}

static int add_repairs(struct sender_publication *publication)
{
    struct sender *sender = publication->sender;
    int32_t allowance = pacer_allow_repairs(&publication->pacer, sender->now_ns);
    if (allowance == 0)
        return 0;
    struct pack_source source = source_of(publication);
    /* A NAK does not say who sent it, and whole frames serve every receiver of a group. */
    source.may_slice &= !source.is_group;
    struct send_budget budget = {sender->context.config->capacities.repair_trains,
                                 min_i32(allowance, REPAIR_LENGTH)};
    send_batch_aim(&sender->batch, targets_of_data(&publication->targets), SEND_REPAIR, budget);

    int work = 0;
    struct repair_step step;
    while (send_repair_add_next(&publication->repair, &sender->batch, &source,
                                publication->pump.position, sender->now_ns, &step)) {
        work++;
        if (step.is_first)
            count_repair(publication, &step);
        if (step.suspects_black_hole)
            port_on_black_hole(publication->endpoint->port, sender->now_ns);
        if (!step.is_last)
            break;
    }
    pacer_on_repairs_sent(&publication->pacer, sender->batch.length, sender->now_ns);
    return work;
}

/* Moves *position past what it adds, and returns why it stopped there. */
static enum scan_stop add_new_data(struct sender_publication *publication,
                                   const struct pack_source *source, int64_t *position)
{
    struct sender *sender = publication->sender;
    struct send_budget budget = sender->data_budget;
    if (sender->now_ns - publication->repair.nak_heard_ns < LOSS_MEMORY_NS)
        budget.length = min_i32(budget.length, LOSSY_DATA_LENGTH);
    send_batch_aim(&sender->batch, targets_of_data(&publication->targets), SEND_NEW_DATA, budget);

    int32_t allowance = pacer_allow_data(&publication->pacer, sender->now_ns);
    if (parity_is_sent(publication))
        allowance = min_i32(
            allowance, min_i32(COVERED_DATA_ROWS * source->log->mtu_length, COVERED_DATA_LENGTH));
    int64_t flow_limit = publication->receivers.flow.limit;
    /* The allowance may be overdrawn by one datagram, so that any frame can go. */
    int64_t visit_limit =
        *position + (allowance > 0 ? (int64_t)allowance + source->log->mtu_length : 0);
    enum scan_stop stop =
        pack_frames(&sender->batch, source, position, min_i64(flow_limit, visit_limit));
    return stop == SCAN_LIMIT && visit_limit < flow_limit ? SCAN_MORE : stop;
}

/* ---- After the batch has been sent ---- */

static void note_data_sent(struct sender_publication *publication,
                           const struct transmit_result *result)
{
    struct sender *sender = publication->sender;
    int64_t start_position = publication->pump.position;
    pacer_on_data_sent(&publication->pacer, result->position - start_position, sender->now_ns);
    advance(publication, result->position);
    publication->pump.is_flowing = true;
    sender->last_data_ns = sender->now_ns;
    /* Of the datagrams of a visit, only slices have a header of their own. */
    if (sender->batch.header_count > 0 && targets_are_group(&publication->endpoint->targets))
        announce_plan_on_group_slices(&publication->announce, sender->now_ns);
    announce_plan_on_data_sent(&publication->announce, result->datagram_count,
                               publication->receivers.round_trip_ns, sender->now_ns);
    sender_publication_set_timer(publication, publication->announce.early_due_ns);
    if (parity_is_sent(publication))
        parity_on_data_sent(publication, start_position, result);
}

/* Stops the publication's data for good, with one error. */
static void abandon(struct sender_publication *publication, const char *cause)
{
    struct error err;
    (void)error_set(&err, 0,
                    "the log of stream %d, session %d on %s %s\n"
                    "nothing more of it is sent; close the publication, and find the client that "
                    "damaged its file",
                    publication->log.stream_id, publication->log.session_id, publication->link->uri,
                    cause);
    sender_tell(publication->sender, (struct conductor_mail){.kind = CONDUCTOR_LOG_CORRUPT,
                                                             .id = publication->link->id,
                                                             .text = sender_error_text(&err)});
    publication->phase = SEND_PHASE_CORRUPT;
    retransmit_clear(&publication->repair.retransmit);
}

/* Reaching the limit is counted once, however many visits find the publication still there. */
static void count_back_pressure(struct sender_publication *publication)
{
    if (!publication->pump.is_flowing)
        return;
    publication->pump.is_flowing = false;
    counter_add(publication->link->back_pressure_count, 1);
    sender_count(publication->sender, SYSTEM_SENDER_FLOW_CONTROL_LIMITS, 1);
}

static void wait_for_turn(struct sender_publication *publication)
{
    struct sender_endpoint *endpoint = publication->endpoint;
    if (!list_holds(&endpoint->waiting, &publication->pump.waiting_node))
        list_append(&endpoint->waiting, &publication->pump.waiting_node);
    sender_endpoint_set_blocked(endpoint, true);
}

static bool waits_for_spy(const struct sender_publication *publication)
{
    return counts_spies(publication) && publication->receivers.flow.live_count == 0 &&
           counter_get(&publication->link->spy_position) != NO_SPY &&
           frame_length(publication->pump.next_frame) > 0;
}

/* Keeps the agent from sleeping for long. The sweep may visit the publication only once in each of
 * its rounds, so this has to outlast a round. */
static void keep_polling(struct sender *sender)
{
    sender->poll_until_ns = sender->now_ns + 2 * sweep_round_ns(sender->sweep.all.count);
}

static int64_t repairs_due_ns(const struct sender_publication *publication)
{
    int64_t due_ns = retransmit_due_ns(&publication->repair.retransmit);
    return due_ns == NEVER_NS ? NEVER_NS
                              : max_i64(due_ns, pacer_repairs_due_ns(&publication->pacer));
}

static void plan_next_visit(struct sender_publication *publication)
{
    struct sender *sender = publication->sender;
    struct send_pump *pump = &publication->pump;
    if (UNLIKELY(pacer_has_pace(&publication->pacer)))
        pump->paused_until_ns =
            max_i64(pump->paused_until_ns, pacer_data_due_ns(&publication->pacer));
    if (sender->now_ns < pump->paused_until_ns) {
        sender_publication_set_timer(publication, pump->paused_until_ns);
        sweep_remove(&sender->sweep, &pump->item);
        return;
    }
    int64_t repair_ns = repairs_due_ns(publication);
    if (repair_ns > sender->now_ns)
        sender_publication_set_timer(publication, repair_ns);
    pump->needs_visit = repair_ns <= sender->now_ns || counts_spies(publication);
    bool awaits_frames = publication->phase == SEND_PHASE_OPEN && !pump->is_at_limit;
    if (!pump->needs_visit && !awaits_frames)
        sweep_remove(&sender->sweep, &pump->item);
}

/* `stop` says why packing ended at `packed_position`. Returns the work done. */
static int flush(struct sender_publication *publication, enum scan_stop stop,
                 int64_t packed_position)
{
    struct send_pump *pump = &publication->pump;
    struct transmit_result result = transmit_flush(publication->endpoint);
    if (result.datagram_count > 0)
        note_data_sent(publication, &result);

    bool is_all_sent = pump->position == packed_position;
    pump->is_at_limit = is_all_sent && stop == SCAN_LIMIT;
    if (result.stop == OS_SEND_BAD_MEMORY)
        abandon(publication, "was truncated");
    else if (is_all_sent && stop == SCAN_INVALID)
        abandon(publication, "holds an invalid frame");
    else if (pump->is_at_limit)
        count_back_pressure(publication);
    else if (result.stop == OS_SEND_FAILED)
        pump->paused_until_ns = publication->sender->now_ns + FAILURE_PAUSE_NS;

    pump->is_blocked = result.stop == OS_SEND_WOULD_BLOCK;
    if (pump->is_blocked)
        wait_for_turn(publication);
    if (result.stop == OS_SEND_REFUSED || waits_for_spy(publication))
        keep_polling(publication->sender);
    plan_next_visit(publication);
    return result.datagram_count;
}

/* ---- Visits ---- */

static int take_turn(struct sender_publication *publication)
{
    int work = counts_spies(publication) ? follow_spies(publication) : 0;
    struct pack_source source = source_of(publication);
    transmit_begin(publication->endpoint);
    if (UNLIKELY(retransmit_due_ns(&publication->repair.retransmit) <= publication->sender->now_ns))
        work += add_repairs(publication);

    enum scan_stop stop = SCAN_DRY;
    int64_t position = publication->pump.position;
    if (publication->phase == SEND_PHASE_OPEN)
        stop = add_new_data(publication, &source, &position);
    work += flush(publication, stop, position);
    publication->sender->visits_left -= work > 0;
    return work;
}

int pump_publication(struct sender_publication *publication)
{
    if (LIKELY(!sender_endpoint_is_blocked(publication->endpoint) &&
               publication->sender->visits_left > 0))
        return take_turn(publication);
    wait_for_turn(publication);
    return 0;
}

/* The publications take turns here, and not in the sweep, because the sweep's order is fixed. It
 * would give all the room that opens up to the same publication. */
static int serve_waiting(struct sender_endpoint *endpoint)
{
    struct sender *sender = endpoint->sender;
    int work = backlog_send(&endpoint->backlog, endpoint->port, sender->now_ns);
    while (backlog_is_empty(&endpoint->backlog) && endpoint->waiting.first &&
           sender->visits_left > 0) {
        struct sender_publication *publication =
            LIST_FIRST_OF(&endpoint->waiting, struct sender_publication, pump.waiting_node);
        struct send_pump *pump = &publication->pump;
        int done = take_turn(publication);
        if (pump->is_blocked && done == 0)
            break;
        work += done;
        list_remove(&endpoint->waiting, &pump->waiting_node);
        if (pump->is_blocked) {
            wait_for_turn(publication);
            break;
        }
        /* While the publication waited, the sweep may have taken it for idle. */
        if (pump->item.place && done > 0)
            sweep_touch(&sender->sweep, &pump->item, sender->now_ns);
    }
    sender_endpoint_set_blocked(endpoint,
                                !backlog_is_empty(&endpoint->backlog) || endpoint->waiting.first);
    return work;
}

/* Thousands of busy publications would make a cycle last so long that status messages overflow the
 * socket. So only some send in each cycle, and the others wait as they would for a full socket. An
 * endpoint that has had its turn goes behind those that have not. */
int pump_begin_cycle(struct sender *sender)
{
    int work = 0;
    struct list *blocked = &sender->blocked_endpoints;
    sender->visits_left = sender->context.config->capacities.sender_visits;
    for (size_t left = blocked->count; left > 0 && sender->visits_left > 0; left--) {
        struct sender_endpoint *endpoint =
            LIST_FIRST_OF(blocked, struct sender_endpoint, blocked_node);
        sender_endpoint_set_blocked(endpoint, false);
        work += serve_waiting(endpoint);
    }
    return work;
}

void pump_on_timer(struct sender_publication *publication)
{
    int64_t now_ns = publication->sender->now_ns;
    int64_t repair_ns = repairs_due_ns(publication);
    if (now_ns < publication->pump.paused_until_ns)
        sender_publication_set_timer(publication, publication->pump.paused_until_ns);
    else if (repair_ns <= now_ns)
        sender_publication_wake(publication);
    else
        sender_publication_set_timer(publication, repair_ns);
}
