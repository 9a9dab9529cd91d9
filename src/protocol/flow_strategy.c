#include "protocol/flow_strategy.h"

static bool is_any_receiver(const struct flow_options *options, const struct flow_report *report)
{
    (void)options, (void)report;
    return true;
}

static bool has_group_tag(const struct flow_options *options, const struct flow_report *report)
{
    return report->has_group_tag && report->group_tag == options->group_tag;
}

const struct flow_strategy max_flow_strategy = {
    .header = STRATEGY_HEADER(struct flow_strategy, STRATEGY_FLOW_CONTROL, "max"),
};

const struct flow_strategy min_flow_strategy = {
    .header = STRATEGY_HEADER(struct flow_strategy, STRATEGY_FLOW_CONTROL, "min"),
    .may_be_member = is_any_receiver,
};

const struct flow_strategy tagged_flow_strategy = {
    .header = STRATEGY_HEADER(struct flow_strategy, STRATEGY_FLOW_CONTROL, "tagged"),
    .may_be_member = has_group_tag,
};
