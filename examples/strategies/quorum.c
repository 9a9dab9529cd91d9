/* Flow control that waits for a majority of the receivers, so that one slow replica of three does
 * not hold up the other two. A receiver outside the majority can fall behind and lose data.
 *
 *     aeron:udp?control-mode=manual|fc=quorum,g:/3 */
#include <skua/strategy.h>

static bool is_anyone(const struct skua_flow_params *params,
                      const struct skua_flow_receiver *receiver)
{
    (void)params, (void)receiver;
    return true;
}

/* The members come lowest edge first, so this one and all after it make a majority. */
static int64_t edge_of_majority(const struct skua_flow_params *params,
                                const struct skua_flow_receiver *const *members, size_t count)
{
    (void)params;
    return members[count - (count / 2 + 1)]->edge;
}

static const struct skua_flow_control quorum = {
    .header = SKUA_STRATEGY_HEADER(struct skua_flow_control, SKUA_STRATEGY_FLOW_CONTROL, "quorum"),
    .may_be_member = is_anyone,
    .limit = edge_of_majority,
};

const struct skua_strategy *const skua_strategies[] = {&quorum.header, NULL};
