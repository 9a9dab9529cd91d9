#include "driver/sender/announce.h"

#include "driver/sender/transmit.h"
#include "wire/control.h"
#include "wire/data.h"

static bool wants_setup(const struct sender_publication *publication)
{
    return publication->phase == SEND_PHASE_OPEN &&
           announce_plan_wants_setup(&publication->announce) &&
           targets_of_announcements(&publication->targets)->count > 0;
}

static void add_setup(struct sender_publication *publication)
{
    struct sender *sender = publication->sender;
    const struct sender_endpoint *endpoint = publication->endpoint;
    const struct log *log = &publication->log;
    int64_t position = publication->pump.position;
    unsigned flags = (publication->link->params.wants_response ? WIRE_SETUP_SEND_RESPONSE : 0) |
                     (targets_are_group(&endpoint->targets) ? WIRE_SETUP_GROUP : 0);
    struct wire_setup_message setup = {
        .frame = {.header.flags = (uint8_t)flags,
                  .term_offset = log_term_offset(log, position),
                  .session_id = log->session_id,
                  .stream_id = log->stream_id,
                  .initial_term_id = log->initial_term_id,
                  .active_term_id = log_term_id(log, position),
                  .term_length = log->term_length,
                  .mtu = log->mtu_length,
                  .ttl = endpoint->link->ttl},
        .extension = {.present = sender->context.config->wire_extensions,
                      .features = publication->features.offered},
    };
    uint8_t bytes[WIRE_CONTROL_CAPACITY];
    send_batch_add_control(&sender->batch, targets_of_announcements(&publication->targets), bytes,
                           wire_setup_encode(bytes, &setup));

    struct flow *flow = &publication->receivers.flow;
    flow_on_setup_sent(flow, sender->now_ns);
    group_slices_on_setup_sent(&publication->group_slices, sender->now_ns);
    announce_plan_on_setup_sent(&publication->announce, flow->live_count > 0, sender->now_ns);
    /* A fast stream may have filled the joiner's socket, and it would ask again only in a second.
     */
    if (stock_hold_awaits_joiner(&flow->stock_hold, sender->now_ns)) {
        announce_plan_on_setup_request(&publication->announce, sender->now_ns);
        announce_set_timer(publication);
    }
}

void announce_add_repeated_setup(struct sender_publication *publication)
{
    if (wants_setup(publication) &&
        announce_plan_may_repeat_setup(&publication->announce,
                                       publication->endpoint->tick.unanswered_count,
                                       publication->sender->now_ns))
        add_setup(publication);
}

static void add_heartbeat(struct sender_publication *publication,
                          const struct send_destinations *targets)
{
    struct send_batch *batch = &publication->sender->batch;
    const struct log *log = &publication->log;
    int64_t position = publication->pump.position;
    struct wire_place place = {log->session_id, log->stream_id, log_term_id(log, position),
                               log_term_offset(log, position)};
    struct wire_data heartbeat =
        wire_heartbeat(place, announce_plan_heartbeat_flags(&publication->announce));
    send_batch_aim(batch, targets, SEND_HEARTBEAT, (struct send_budget){1, 1});
    send_batch_add(batch, &heartbeat, NULL, 0);
}

void announce_add_regular_heartbeat(struct sender_publication *publication)
{
    const struct announce_plan *plan = &publication->announce;
    const struct send_destinations *targets = targets_of_announcements(&publication->targets);
    bool does_data_reach_all = targets->count == targets_of_data(&publication->targets)->count &&
                               !announce_plan_is_idle(plan, publication->sender->now_ns);
    if (plan->is_answered && !does_data_reach_all)
        add_heartbeat(publication, targets);
}

void announce_due_heartbeat(struct sender_publication *publication)
{
    if (!announce_plan_take_heartbeat(&publication->announce, publication->repair.nak_heard_ns,
                                      publication->sender->now_ns))
        return;
    transmit_begin(publication->endpoint);
    add_heartbeat(publication, targets_of_data(&publication->targets));
    transmit_flush(publication->endpoint);
}

void announce_on_timer(struct sender_publication *publication)
{
    if (announce_plan_take_setup(&publication->announce, publication->sender->now_ns) &&
        wants_setup(publication)) {
        transmit_begin(publication->endpoint);
        add_setup(publication);
        transmit_flush(publication->endpoint);
    }
    announce_due_heartbeat(publication);
    announce_set_timer(publication);
}
