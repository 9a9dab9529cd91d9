/* Strategies beyond the built-in ones: how they are found, and how their answers are bounded. */
#include "support/expect.h"

#include "config/channel.h"
#include "protocol/congestion.h"
#include "protocol/flow.h"

static int64_t answer;

static bool is_anyone(const struct skua_flow_params *params,
                      const struct skua_flow_receiver *receiver)
{
    (void)params, (void)receiver;
    return true;
}

static int64_t answer_limit(const struct skua_flow_params *params,
                            const struct skua_flow_receiver *const *members, size_t count)
{
    (void)params;
    assert_true(members[0]->edge <= members[count - 1]->edge);
    return answer;
}

static const struct skua_flow_control told_flow = {
    .header = SKUA_STRATEGY_HEADER(struct skua_flow_control, SKUA_STRATEGY_FLOW_CONTROL, "told"),
    .may_be_member = is_anyone,
    .limit = answer_limit,
};

static void answer_window(void *state, const struct skua_congestion_params *params,
                          const struct skua_congestion_sample *sample,
                          struct skua_congestion_decision *decision)
{
    (void)state, (void)params, (void)sample;
    decision->window_length = decision->report_length = (int32_t)answer;
}

static const struct skua_congestion_control told_congestion = {
    .header = SKUA_STRATEGY_HEADER(struct skua_congestion_control, SKUA_STRATEGY_CONGESTION_CONTROL,
                                   "told"),
    .on_loss = answer_window,
};

static void the_numbers_of_the_first_release_keep_their_meaning(void **state)
{
    (void)state;
    const struct registry *registry = &built_in_registry;
    assert_ptr_equal(flow_strategy_numbered(registry, 0), &max_flow_strategy);
    assert_ptr_equal(flow_strategy_numbered(registry, 1), &max_flow_strategy);
    assert_ptr_equal(flow_strategy_numbered(registry, 2), &min_flow_strategy);
    assert_ptr_equal(flow_strategy_numbered(registry, 3), &tagged_flow_strategy);
    assert_null(flow_strategy_numbered(registry, 256 + 1));
    assert_ptr_equal(congestion_strategy_numbered(registry, 0), &static_congestion_strategy);
    assert_ptr_equal(congestion_strategy_numbered(registry, 1), &cubic_congestion_strategy);
}

static void settings_and_uris_choose_an_added_strategy_by_name(void **state)
{
    (void)state;
    struct error err;
    struct config config;
    config_init(&config, NULL, NULL);
    assert_int_equal(registry_add(&config.strategies, &told_flow.header, &err), 0);
    assert_int_equal(registry_add(&config.strategies, &told_congestion.header, &err), 0);
    struct skua_flow_control namesake = told_flow;
    assert_int_equal(registry_add(&config.strategies, &namesake.header, &err), -1);
    assert_contains(err.text, "already");
    assert_ptr_equal(
        flow_strategy_numbered(&config.strategies,
                               registry_number_of(&config.strategies, &told_flow.header)),
        &told_flow);

    assert_int_equal(config_define(&config, "aeron.CongestionControl.supplier=told", &err), 0);
    assert_int_equal(config_finish(&config, &err), 0);
    assert_ptr_equal(config.congestion, &told_congestion);

    struct channel channel;
    const char *uri = "aeron:udp?control-mode=manual|fc=told,g:/2";
    assert_int_equal(
        channel_parse(uri, strlen(uri), CHANNEL_PUBLICATION, &config.strategies, &channel, &err),
        0);
    assert_ptr_equal(channel.flow.strategy, &told_flow);
    assert_int_equal(
        channel_parse(uri, strlen(uri), CHANNEL_PUBLICATION, &built_in_registry, &channel, &err),
        -1);
    assert_contains(err.text, "expected max, min or tagged,");
    config_free(&config);
}

/* The two members' edges are 1,000 and 3,000. */
static int64_t limit_under(const struct skua_flow_control *strategy, int64_t wanted)
{
    struct flow flow;
    struct flow_options options = {
        .strategy = strategy, .member_timeout_ns = SECOND_NS, .liveness_timeout_ns = SECOND_NS};
    answer = wanted;
    flow_init(&flow, &options, 0);
    flow_on_report(&flow, &(struct flow_report){.receiver_id = 1, .window = 1000}, 0);
    flow_on_report(&flow, &(struct flow_report){.receiver_id = 2, .window = 3000}, 0);
    int64_t limit = flow.limit;
    flow_free(&flow);
    return limit;
}

static void a_limit_is_held_between_the_edges_of_the_members(void **state)
{
    (void)state;
    assert_int_equal(limit_under(&told_flow, 2000), 2000);
    assert_int_equal(limit_under(&told_flow, INT64_MIN), 1000);
    assert_int_equal(limit_under(&told_flow, INT64_MAX), 3000);
}

static void what_lies_beyond_the_size_of_a_table_is_not_called(void **state)
{
    (void)state;
    struct skua_flow_control older = told_flow;
    older.header.size = offsetof(struct skua_flow_control, limit);
    assert_int_equal(limit_under(&older, 2000), 1000);
}

static void a_window_is_held_between_one_mtu_and_the_greatest(void **state)
{
    (void)state;
    struct congestion congestion;
    struct skua_congestion_params params = {.max_window_length = 8000, .mtu_length = 1000};
    struct skua_congestion_sample sample = {0};
    congestion_init(&congestion, &told_congestion, &params, sample);

    answer = -5;
    assert_true(congestion_on_loss(&congestion, sample));
    assert_int_equal(congestion.decision.window_length, 1000);
    assert_int_equal(congestion.decision.report_length, 0);
    answer = INT32_MAX;
    assert_true(congestion_on_loss(&congestion, sample));
    assert_int_equal(congestion.decision.window_length, 8000);
    assert_int_equal(congestion.decision.report_length, 2000);
    congestion_free(&congestion);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_numbers_of_the_first_release_keep_their_meaning),
        cmocka_unit_test(settings_and_uris_choose_an_added_strategy_by_name),
        cmocka_unit_test(a_limit_is_held_between_the_edges_of_the_members),
        cmocka_unit_test(what_lies_beyond_the_size_of_a_table_is_not_called),
        cmocka_unit_test(a_window_is_held_between_one_mtu_and_the_greatest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
