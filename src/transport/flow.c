#include "transport/flow.h"

void flow_init(struct flow *flow, const struct flow_options *options, int64_t limit)
{
    *flow = (struct flow){.options = *options, .limit = limit, .expiry_ns = NEVER_NS};
}

void flow_free(struct flow *flow)
{
    ARRAY_FREE(&flow->receivers);
}

static struct flow_receiver *find(const struct flow *flow, int64_t id)
{
    ARRAY_EACH (struct flow_receiver, receiver, &flow->receivers)
        if (receiver->id == id)
            return receiver;
    return NULL;
}

static int64_t lowest_edge(const struct flow *flow)
{
    int64_t lowest = INT64_MAX;
    ARRAY_EACH (struct flow_receiver, receiver, &flow->receivers)
        if (receiver->is_member)
            lowest = min_i64(lowest, receiver->edge);
    return lowest;
}

static void follow_members(struct flow *flow)
{
    if (flow->member_count == 0 || !flow_has_quorum(flow))
        return;
    flow->limit = lowest_edge(flow);
    if (flow->awaited_count > 0)
        flow->limit = min_i64(flow->limit, flow->held_limit);
}

static void hold(struct flow *flow, int32_t awaited_count, int64_t now_ns)
{
    flow->awaited_count = awaited_count;
    flow->held_limit = flow->limit;
    flow->held_until_ns = saturating_add(now_ns, flow->options.member_timeout_ns);
    flow->expiry_ns = min_i64(flow->expiry_ns, flow->held_until_ns);
}

static void release(struct flow *flow)
{
    flow->awaited_count = 0;
    flow->is_resuming = false;
}

void flow_resume(struct flow *flow, int32_t member_count, int64_t now_ns)
{
    if (flow->options.rule == FLOW_FASTEST || member_count <= 0)
        return;
    hold(flow, member_count, now_ns);
    flow->is_resuming = true;
}

static bool may_be_member(const struct flow *flow, const struct flow_report *report)
{
    return flow->options.rule == FLOW_SLOWEST ||
           (flow->options.rule == FLOW_SLOWEST_TAGGED && report->has_group_tag &&
            report->group_tag == flow->options.group_tag);
}

/* A receiver that is more than a window behind the group would drag it backwards. After a
 * take-over, though, the slow ones are exactly those that are waited for. */
static bool is_admitted(const struct flow *flow, const struct flow_report *report, int64_t edge)
{
    return may_be_member(flow, report) && (flow->member_count == 0 || flow->is_resuming ||
                                           edge >= lowest_edge(flow) - report->window);
}

static int64_t expiry_of(const struct flow *flow, const struct flow_receiver *receiver)
{
    int64_t timeout_ns = receiver->is_live ? flow->options.liveness_timeout_ns : NEVER_NS;
    if (receiver->is_member)
        timeout_ns = min_i64(timeout_ns, flow->options.member_timeout_ns);
    return saturating_add(receiver->heard_ns, timeout_ns);
}

static void remember(struct flow *flow, const struct flow_report *report, int64_t now_ns)
{
    struct flow_receiver *receiver = find(flow, report->receiver_id);
    if (!receiver) {
        if (flow->receivers.count >= FLOW_RECEIVERS_MAX)
            return;
        ARRAY_PUSH(&flow->receivers, (struct flow_receiver){.id = report->receiver_id});
        receiver = &flow->receivers.items[flow->receivers.count - 1];
    }
    receiver->edge = report->position + report->window;
    receiver->heard_ns = now_ns;
    receiver->round_trip_ns = report->round_trip_ns;
    flow->live_count += !receiver->is_live;
    receiver->is_live = true;
    if (!receiver->is_member && is_admitted(flow, report, receiver->edge)) {
        receiver->is_member = true;
        flow->member_count++;
        if (--flow->awaited_count <= 0)
            release(flow);
    }
    flow->expiry_ns = min_i64(flow->expiry_ns, expiry_of(flow, receiver));
}

void flow_on_report(struct flow *flow, const struct flow_report *report, int64_t now_ns)
{
    if (report->is_leaving)
        flow_drop(flow, report->receiver_id);
    else
        remember(flow, report, now_ns);

    if (flow->member_count > 0)
        follow_members(flow);
    else if (flow_has_quorum(flow) && !flow->is_resuming)
        flow->limit = max_i64(flow->limit, report->position + report->window);
}

void flow_on_setup_request(struct flow *flow, const struct flow_report *report)
{
    flow->is_joiner_asking |= may_be_member(flow, report);
}

void flow_on_setup_sent(struct flow *flow, int64_t now_ns)
{
    if (flow->is_joiner_asking && flow->member_count > 0 && !flow->is_resuming)
        hold(flow, 1, now_ns);
    flow->is_joiner_asking = false;
}

bool flow_drop(struct flow *flow, int64_t receiver_id)
{
    struct flow_receiver *receiver = find(flow, receiver_id);
    if (!receiver)
        return false;
    bool was_live = receiver->is_live;
    flow->live_count -= receiver->is_live;
    flow->member_count -= receiver->is_member;
    ARRAY_SWAP_REMOVE(&flow->receivers, receiver);
    follow_members(flow);
    return was_live;
}

void flow_expire(struct flow *flow, int64_t now_ns)
{
    if (now_ns >= flow->held_until_ns)
        release(flow);
    flow->expiry_ns = flow->awaited_count > 0 ? flow->held_until_ns : NEVER_NS;

    for (size_t i = flow->receivers.count; i-- > 0;) {
        struct flow_receiver *receiver = &flow->receivers.items[i];
        int64_t silence_ns = now_ns - receiver->heard_ns;
        if (receiver->is_live && silence_ns >= flow->options.liveness_timeout_ns) {
            receiver->is_live = false;
            flow->live_count--;
        }
        if (receiver->is_member && silence_ns >= flow->options.member_timeout_ns) {
            receiver->is_member = false;
            flow->member_count--;
        }
        if (receiver->is_live || receiver->is_member)
            flow->expiry_ns = min_i64(flow->expiry_ns, expiry_of(flow, receiver));
        else
            ARRAY_SWAP_REMOVE(&flow->receivers, receiver);
    }
    follow_members(flow);
}

void flow_skip_to(struct flow *flow, int64_t position)
{
    flow->limit = max_i64(flow->limit, position);
}

int64_t flow_round_trip_ns(const struct flow *flow)
{
    int64_t longest_ns = -1;
    ARRAY_EACH (struct flow_receiver, receiver, &flow->receivers) {
        if (receiver->is_live && receiver->round_trip_ns < 0)
            return -1;
        if (receiver->is_live)
            longest_ns = max_i64(longest_ns, receiver->round_trip_ns);
    }
    return longest_ns;
}
