#include "protocol/flow_strategy.h"

static bool is_any_receiver(const struct skua_flow_params *params,
                            const struct skua_flow_receiver *receiver)
{
    (void)params, (void)receiver;
    return true;
}

static bool has_group_tag(const struct skua_flow_params *params,
                          const struct skua_flow_receiver *receiver)
{
    return receiver->has_group_tag && receiver->group_tag == params->group_tag;
}

const struct skua_flow_control max_flow_strategy = {
    .header = SKUA_STRATEGY_HEADER(struct skua_flow_control, SKUA_STRATEGY_FLOW_CONTROL, "max"),
};

const struct skua_flow_control min_flow_strategy = {
    .header = SKUA_STRATEGY_HEADER(struct skua_flow_control, SKUA_STRATEGY_FLOW_CONTROL, "min"),
    .may_be_member = is_any_receiver,
};

const struct skua_flow_control tagged_flow_strategy = {
    .header = SKUA_STRATEGY_HEADER(struct skua_flow_control, SKUA_STRATEGY_FLOW_CONTROL, "tagged"),
    .may_be_member = has_group_tag,
};
