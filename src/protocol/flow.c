#include "protocol/flow.h"

#include <stdlib.h>

void flow_init(struct flow *flow, const struct flow_options *options, int64_t limit)
{
    *flow = (struct flow){.options = *options, .limit = limit, .expiry_ns = NEVER_NS};
}

void flow_free(struct flow *flow)
{
    ARRAY_FREE(&flow->receivers);
    ARRAY_FREE(&flow->shown);
    ARRAY_FREE(&flow->ranking);
}

static struct flow_receiver *find(const struct flow *flow, int64_t id)
{
    ARRAY_EACH (struct flow_receiver, receiver, &flow->receivers)
        if (receiver->id == id)
            return receiver;
    return NULL;
}

bool flow_knows(const struct flow *flow, int64_t receiver_id)
{
    return find(flow, receiver_id) != NULL;
}

/* Returns NULL if the receiver is new and the table is full. */
static struct flow_receiver *find_or_add(struct flow *flow, int64_t id)
{
    struct flow_receiver *receiver = find(flow, id);
    if (receiver || flow->receivers.count >= FLOW_RECEIVERS_MAX)
        return receiver;
    ARRAY_PUSH(&flow->receivers, (struct flow_receiver){.id = id});
    return &flow->receivers.items[flow->receivers.count - 1];
}

static int64_t lowest_edge(const struct flow *flow)
{
    int64_t lowest = INT64_MAX;
    ARRAY_EACH (struct flow_receiver, receiver, &flow->receivers)
        if (receiver->is_member)
            lowest = min_i64(lowest, receiver->edge);
    return lowest;
}

static struct skua_flow_params params_of(const struct flow *flow)
{
    return (struct skua_flow_params){.context = flow->options.strategy->header.context,
                                     .group_tag = flow->options.group_tag,
                                     .group_min_size = flow->options.group_min_size};
}

static int compare_edges(const void *left, const void *right)
{
    const struct skua_flow_receiver *a = left, *b = right;
    return a->edge != b->edge ? (a->edge > b->edge) - (a->edge < b->edge)
                              : (a->id > b->id) - (a->id < b->id);
}

static void rank_members(struct flow *flow)
{
    flow->shown.count = flow->ranking.count = 0;
    ARRAY_EACH (struct flow_receiver, receiver, &flow->receivers) {
        struct skua_flow_receiver member = {.id = receiver->id,
                                            .edge = receiver->edge,
                                            .round_trip_ns = receiver->round_trip_ns,
                                            .group_tag = receiver->group_tag,
                                            .has_group_tag = receiver->has_group_tag};
        if (receiver->is_member)
            ARRAY_PUSH(&flow->shown, member);
    }
    qsort(flow->shown.items, flow->shown.count, sizeof *flow->shown.items, compare_edges);
    ARRAY_EACH (const struct skua_flow_receiver, member, &flow->shown)
        ARRAY_PUSH(&flow->ranking, member);
}

/* Beyond the highest edge no member would take the data, and short of the lowest all would wait for
 * ever. So whatever the strategy answers is held between the two. */
static int64_t limit_of_members(struct flow *flow)
{
    const struct skua_flow_control *strategy = flow->options.strategy;
    if (!STRATEGY_MEMBER(strategy, limit))
        return lowest_edge(flow);
    rank_members(flow);
    struct skua_flow_params params = params_of(flow);
    size_t count = flow->shown.count;
    int64_t lowest = flow->shown.items[0].edge, highest = flow->shown.items[count - 1].edge;
    return clamp_i64(strategy->limit(&params, flow->ranking.items, count), lowest, highest);
}

static void follow_members(struct flow *flow)
{
    if (flow->member_count == 0 || !flow_has_quorum(flow) || flow->awaited_count > 0)
        return;
    flow->limit = limit_of_members(flow);
    if (flow->is_held)
        flow->limit = min_i64(flow->limit, flow->held_limit);
}

static void set_status(struct flow *flow, struct flow_receiver *receiver, bool is_live,
                       bool is_member)
{
    flow->live_count += is_live - receiver->is_live;
    flow->member_count += is_member - receiver->is_member;
    receiver->is_live = is_live;
    receiver->is_member = is_member;
    if (flow->member_count >= flow->awaited_count)
        flow->awaited_count = 0;

    int64_t timeout_ns = min_i64(is_live ? flow->options.liveness_timeout_ns : NEVER_NS,
                                 is_member ? flow->options.member_timeout_ns : NEVER_NS);
    flow->expiry_ns = min_i64(flow->expiry_ns, saturating_add(receiver->heard_ns, timeout_ns));
}

static void tell(const struct flow *flow, const struct flow_receiver *before,
                 const struct flow_receiver *after)
{
    bool is_same = before->is_live == after->is_live && before->is_member == after->is_member &&
                   address_equal(&before->source, &after->source);
    if (!is_same && flow->observer.on_change)
        flow->observer.on_change(flow->observer.context, after, before->is_member);
}

void flow_restore(struct flow *flow, const struct flow_receiver *known, int64_t now_ns)
{
    struct flow_receiver *receiver = find_or_add(flow, known->id);
    if (!receiver)
        return;
    receiver->source = known->source;
    receiver->edge = flow->limit;
    receiver->heard_ns = now_ns;
    receiver->round_trip_ns = -1;
    set_status(flow, receiver, true,
               known->is_member && flow_strategy_has_members(flow->options.strategy));
}

void flow_await_members(struct flow *flow, int64_t count, int64_t now_ns)
{
    if (count <= flow->member_count)
        return;
    flow->awaited_count = count;
    flow->awaited_until_ns = saturating_add(now_ns, flow->options.member_timeout_ns);
    flow->expiry_ns = min_i64(flow->expiry_ns, flow->awaited_until_ns);
}

static bool may_be_member(const struct flow *flow, const struct flow_report *report)
{
    const struct skua_flow_control *strategy = flow->options.strategy;
    struct skua_flow_params params = params_of(flow);
    struct skua_flow_receiver receiver = {.id = report->receiver_id,
                                          .edge = report->position + report->window,
                                          .round_trip_ns = report->round_trip_ns,
                                          .group_tag = report->group_tag,
                                          .has_group_tag = report->has_group_tag};
    return flow_strategy_has_members(strategy) && strategy->may_be_member(&params, &receiver);
}

/* A receiver that is more than a window behind the slowest member is not made one, since it would
 * pull the limit backwards. One that has room beyond the limit cannot do that, however narrow its
 * window, and a group that is short of its least size may be waiting for it. */
static bool is_admitted(const struct flow *flow, const struct flow_report *report, int64_t edge)
{
    return may_be_member(flow, report) && (flow->member_count == 0 || edge > flow->limit ||
                                           edge >= lowest_edge(flow) - report->window);
}

static void remember(struct flow *flow, const struct flow_report *report, int64_t now_ns)
{
    struct flow_receiver *receiver = find_or_add(flow, report->receiver_id);
    if (!receiver)
        return;
    struct flow_receiver before = *receiver;
    /* One receiver may report from several addresses at once. The first is the one that is kept. */
    if (!receiver->is_live)
        receiver->source = report->source;
    receiver->edge = report->position + report->window;
    receiver->heard_ns = now_ns;
    receiver->round_trip_ns = report->round_trip_ns;
    receiver->pace_bytes_per_second = report->pace_bytes_per_second;
    receiver->window = report->window;
    receiver->group_tag = report->group_tag;
    receiver->has_group_tag = report->has_group_tag;

    bool joins = !receiver->is_member && is_admitted(flow, report, receiver->edge);
    if (joins) {
        flow->is_held = false;
        flow->is_joiner_asking &= receiver->id != flow->joiner_id;
    }
    set_status(flow, receiver, true, receiver->is_member || joins);
    tell(flow, &before, receiver);
}

/* A Skua receiver widens its window by itself, and a stock one cannot. If the publication followed
 * the wider window, it would overrun stock receivers that keep up as well as anybody. */
static int32_t window_to_follow(const struct flow *flow, const struct flow_report *report)
{
    int32_t widest_stock = 0;
    if (report->round_trip_ns < 0)
        return report->window;
    ARRAY_EACH (struct flow_receiver, receiver, &flow->receivers)
        if (receiver->is_live && receiver->round_trip_ns < 0)
            widest_stock = max_i32(widest_stock, receiver->window);
    return widest_stock > 0 ? min_i32(report->window, widest_stock) : report->window;
}

/* Returns INT64_MIN if no stock receiver is live or joining. */
static int64_t fastest_stock_edge(const struct flow *flow)
{
    int64_t edge = INT64_MIN;
    ARRAY_EACH (struct flow_receiver, receiver, &flow->receivers)
        if (receiver->is_live && receiver->round_trip_ns < 0)
            edge = max_i64(edge, receiver->edge);
    return edge == INT64_MIN && flow->stock_hold.has_joiner ? flow->stock_hold.joiner_edge : edge;
}

static void follow_fastest(struct flow *flow, int64_t now_ns)
{
    int64_t edge = flow->fastest_edge;
    int64_t stock_edge = fastest_stock_edge(flow);
    if (stock_hold_applies(&flow->stock_hold, flow->limit, stock_edge, now_ns))
        edge = min_i64(edge, stock_edge);
    if (edge <= flow->limit)
        return;
    stock_hold_on_advance(&flow->stock_hold, edge - flow->limit, now_ns);
    flow->limit = edge;
}

static bool follows_fastest(const struct flow *flow)
{
    return flow->member_count == 0 && flow_has_quorum(flow) && flow->awaited_count == 0;
}

int64_t flow_end_stock_hold(struct flow *flow, int64_t now_ns)
{
    if (flow->limit >= flow->fastest_edge || !follows_fastest(flow))
        return NEVER_NS;
    follow_fastest(flow, now_ns);
    return flow->limit < flow->fastest_edge ? flow->stock_hold.until_ns : NEVER_NS;
}

void flow_on_report(struct flow *flow, const struct flow_report *report, int64_t now_ns)
{
    stock_hold_on_report(&flow->stock_hold, report->receiver_id);
    if (report->is_leaving)
        flow_drop(flow, report->receiver_id);
    else
        remember(flow, report, now_ns);

    if (flow->member_count > 0) {
        /* Members may pull the limit back, and an old edge must not undo that when they leave. */
        flow->fastest_edge = 0;
        follow_members(flow);
    } else if (follows_fastest(flow)) {
        flow->fastest_edge =
            max_i64(flow->fastest_edge, report->position + window_to_follow(flow, report));
        follow_fastest(flow, now_ns);
    }
}

void flow_on_setup_request(struct flow *flow, const struct flow_report *report, int64_t now_ns)
{
    if (flow->live_count > 0 && follows_fastest(flow))
        stock_hold_on_joiner(&flow->stock_hold, report->receiver_id,
                             flow->limit + flow->options.joiner_slack_length, now_ns);

    /* A receiver that is a member already needs no hold, since its own edge bounds the limit. Nor
     * would anything end such a hold, because only a join does. */
    const struct flow_receiver *known = find(flow, report->receiver_id);
    if (!may_be_member(flow, report) || (known && known->is_member))
        return;
    flow->is_joiner_asking = true;
    flow->joiner_id = report->receiver_id;
}

void flow_on_setup_sent(struct flow *flow, int64_t now_ns)
{
    if (flow->is_joiner_asking && flow->member_count > 0) {
        flow->is_held = true;
        flow->held_limit = flow->limit;
        flow->held_until_ns = saturating_add(now_ns, flow->options.member_timeout_ns);
        flow->expiry_ns = min_i64(flow->expiry_ns, flow->held_until_ns);
    }
    flow->is_joiner_asking = false;
}

/* A receiver that is then neither live nor a member is forgotten. */
static void demote(struct flow *flow, struct flow_receiver *receiver, bool is_live, bool is_member)
{
    struct flow_receiver before = *receiver;
    set_status(flow, receiver, is_live, is_member);
    tell(flow, &before, receiver);
    if (!is_live && !is_member)
        ARRAY_SWAP_REMOVE(&flow->receivers, receiver);
}

bool flow_drop(struct flow *flow, int64_t receiver_id)
{
    struct flow_receiver *receiver = find(flow, receiver_id);
    if (!receiver)
        return false;
    bool was_live = receiver->is_live;
    demote(flow, receiver, false, false);
    follow_members(flow);
    return was_live;
}

void flow_expire(struct flow *flow, int64_t now_ns)
{
    if (now_ns >= flow->held_until_ns)
        flow->is_held = false;
    flow->expiry_ns = flow->is_held ? flow->held_until_ns : NEVER_NS;
    if (now_ns >= flow->awaited_until_ns)
        flow->awaited_count = 0;
    else
        flow->expiry_ns = min_i64(flow->expiry_ns, flow->awaited_until_ns);

    for (size_t i = flow->receivers.count; i-- > 0;) {
        struct flow_receiver *receiver = &flow->receivers.items[i];
        int64_t silence_ns = now_ns - receiver->heard_ns;
        demote(flow, receiver, receiver->is_live && silence_ns < flow->options.liveness_timeout_ns,
               receiver->is_member && silence_ns < flow->options.member_timeout_ns);
    }
    follow_members(flow);
}

void flow_skip_to(struct flow *flow, int64_t position)
{
    flow->limit = max_i64(flow->limit, position);
}

const struct flow_receiver *flow_limiting_receiver(const struct flow *flow)
{
    const struct flow_receiver *slowest_member = NULL;
    const struct flow_receiver *fastest = NULL;
    ARRAY_EACH (struct flow_receiver, receiver, &flow->receivers) {
        if (receiver->is_member && (!slowest_member || receiver->edge < slowest_member->edge))
            slowest_member = receiver;
        if (!fastest || receiver->edge > fastest->edge)
            fastest = receiver;
    }
    return slowest_member ? slowest_member : fastest;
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

int64_t flow_pace_bytes_per_second(const struct flow *flow)
{
    int64_t slowest_member = INT64_MAX, fastest = 0;
    ARRAY_EACH (struct flow_receiver, receiver, &flow->receivers) {
        int64_t pace =
            receiver->pace_bytes_per_second ? receiver->pace_bytes_per_second : INT64_MAX;
        if (receiver->is_member)
            slowest_member = min_i64(slowest_member, pace);
        fastest = max_i64(fastest, pace);
    }
    int64_t pace = flow->member_count > 0 ? slowest_member : fastest;
    return pace == INT64_MAX ? 0 : pace;
}
