#include "protocol/flow.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define WINDOW 1000
#define TIMEOUT_NS 100
#define TAG 7
#define SLACK 4096

static struct flow flow_of(const struct skua_flow_control *strategy, int32_t group_min_size)
{
    struct flow flow;
    flow_init(
        &flow,
        &(struct flow_options){strategy, TAG, group_min_size, TIMEOUT_NS, 2 * TIMEOUT_NS, SLACK},
        0);
    return flow;
}

static struct flow_report status(int64_t receiver_id, int64_t position)
{
    return (struct flow_report){.receiver_id = receiver_id, .position = position, .window = WINDOW};
}

static void report(struct flow *flow, int64_t receiver_id, int64_t position, int64_t now_ns)
{
    struct flow_report message = status(receiver_id, position);
    flow_on_report(flow, &message, now_ns);
}

static void the_fastest_receiver_sets_a_limit_that_never_falls(void **state)
{
    (void)state;
    struct flow flow = flow_of(&max_flow_strategy, 0);
    assert_false(flow_is_connected(&flow));
    report(&flow, 1, 500, 0);
    report(&flow, 2, 100, 50);
    assert_int_equal(flow.limit, 1500);

    flow_expire(&flow, flow.expiry_ns);
    assert_true(flow_is_connected(&flow));
    assert_int_equal(flow.expiry_ns, 50 + 2 * TIMEOUT_NS);
    flow_expire(&flow, flow.expiry_ns);
    assert_false(flow_is_connected(&flow));
    assert_int_equal(flow.limit, 1500);
    flow_free(&flow);
}

static void the_slowest_member_holds_the_limit_until_it_times_out_or_leaves(void **state)
{
    (void)state;
    struct flow flow = flow_of(&min_flow_strategy, 0);
    report(&flow, 1, 0, 0);
    report(&flow, 2, 300, 50);
    report(&flow, 3, 600, 50);
    assert_int_equal(flow.limit, 1000);

    flow_expire(&flow, TIMEOUT_NS);
    assert_int_equal(flow.limit, 1300);
    struct flow_report leaving = status(2, 300);
    leaving.is_leaving = true;
    flow_on_report(&flow, &leaving, TIMEOUT_NS);
    assert_int_equal(flow.limit, 1600);
    assert_int_equal(flow.member_count, 1);
    flow_free(&flow);
}

static void a_receiver_far_behind_the_group_is_live_but_no_member(void **state)
{
    (void)state;
    struct flow flow = flow_of(&min_flow_strategy, 0);
    report(&flow, 1, 5000, 0);
    report(&flow, 2, 3999, 0);
    assert_int_equal(flow.limit, 6000);
    assert_int_equal(flow.live_count, 2);
    report(&flow, 2, 4000, 0);
    assert_int_equal(flow.limit, 5000);
    flow_free(&flow);
}

static void a_group_below_its_minimum_is_frozen_and_unconnected(void **state)
{
    (void)state;
    struct flow flow = flow_of(&min_flow_strategy, 2);
    report(&flow, 1, 0, 0);
    assert_int_equal(flow.limit, 0);
    assert_false(flow_is_connected(&flow));
    report(&flow, 2, 0, 0);
    assert_true(flow_is_connected(&flow));

    assert_true(flow_drop(&flow, 2));
    assert_false(flow_drop(&flow, 2));
    report(&flow, 1, 900, 0);
    assert_int_equal(flow.limit, 1000);
    assert_false(flow_is_connected(&flow));
    flow_free(&flow);
}

/* A receiver that is short of storage grants a narrow window. */
static void a_narrow_window_at_the_limit_completes_a_group(void **state)
{
    (void)state;
    struct flow flow = flow_of(&min_flow_strategy, 2);
    report(&flow, 1, 0, 0);
    struct flow_report narrow = status(2, 0);
    narrow.window = WINDOW / 4;
    flow_on_report(&flow, &narrow, 0);
    assert_true(flow_is_connected(&flow));
    assert_int_equal(flow.limit, WINDOW / 4);
    flow_free(&flow);
}

static void untagged_receivers_set_the_limit_only_while_no_tagged_one_does(void **state)
{
    (void)state;
    struct flow flow = flow_of(&tagged_flow_strategy, 0);
    report(&flow, 1, 100, 0);
    assert_int_equal(flow.limit, 1100);

    struct flow_report tagged = status(2, 200);
    tagged.has_group_tag = true;
    tagged.group_tag = TAG;
    flow_on_report(&flow, &tagged, 0);
    report(&flow, 1, 900, 0);
    assert_int_equal(flow.limit, 1200);
    flow_free(&flow);
}

static void a_joiner_is_waited_for_until_it_reports_or_the_time_is_up(void **state)
{
    (void)state;
    struct flow flow = flow_of(&min_flow_strategy, 0);
    report(&flow, 1, 0, 0);
    flow_on_setup_request(&flow, &(struct flow_report){0}, 0);
    flow_on_setup_sent(&flow, 0);
    report(&flow, 1, 900, 0);
    assert_int_equal(flow.limit, 1000);
    report(&flow, 2, 800, 0);
    assert_int_equal(flow.limit, 1800);

    flow_on_setup_request(&flow, &(struct flow_report){0}, 0);
    flow_on_setup_sent(&flow, 0);
    report(&flow, 2, 900, 50);
    assert_int_equal(flow.limit, 1800);
    flow_expire(&flow, TIMEOUT_NS);
    assert_int_equal(flow.limit, 1900);
    flow_free(&flow);
}

static void a_setup_request_from_a_member_holds_nothing(void **state)
{
    (void)state;
    struct flow flow = flow_of(&min_flow_strategy, 0);
    struct flow_report request = status(1, 0);
    flow_on_setup_request(&flow, &request, 0);
    report(&flow, 1, 0, 0);
    flow_on_setup_request(&flow, &request, 0);
    flow_on_setup_sent(&flow, 0);
    report(&flow, 1, 900, 0);
    assert_int_equal(flow.limit, 1900);
    flow_free(&flow);
}

static void a_restored_member_is_not_abandoned_for_a_faster_one(void **state)
{
    (void)state;
    struct flow flow = flow_of(&min_flow_strategy, 0);
    flow_skip_to(&flow, 5000);
    flow_restore(&flow, &(struct flow_receiver){.id = 1, .is_member = true}, 0);
    flow_restore(&flow, &(struct flow_receiver){.id = 2, .is_member = true}, 0);
    report(&flow, 1, 5000, 0);
    assert_int_equal(flow.limit, 5000);
    report(&flow, 2, 4500, 0);
    assert_int_equal(flow.limit, 5500);
    flow_free(&flow);
}

static void count_change(void *context, const struct flow_receiver *receiver, bool was_member)
{
    (void)receiver;
    (void)was_member;
    ++*(int *)context;
}

static void invented_receiver_ids_cannot_grow_the_table_without_bound(void **state)
{
    (void)state;
    int changes = 0;
    struct flow flow = flow_of(&max_flow_strategy, 0);
    flow.observer = (struct flow_observer){count_change, &changes};
    for (int64_t id = 0; id < FLOW_RECEIVERS_MAX + 10; id++)
        report(&flow, id, 0, 0);
    report(&flow, 0, 32, 0);
    assert_int_equal(flow.live_count, FLOW_RECEIVERS_MAX);
    assert_int_equal(changes, FLOW_RECEIVERS_MAX);
    flow_free(&flow);
}

static void report_from(struct flow *flow, bool is_stock, int64_t position, int64_t now_ns)
{
    struct flow_report message = {.receiver_id = is_stock ? 1 : 2,
                                  .position = position,
                                  .window = 128 * KIB,
                                  .round_trip_ns = is_stock ? -1 : 0};
    flow_on_report(flow, &message, now_ns);
}

static void a_fast_stream_waits_for_its_stock_receiver_but_not_for_long(void **state)
{
    (void)state;
    struct flow flow = flow_of(&max_flow_strategy, 0);
    report_from(&flow, true, MIB, 0);
    report_from(&flow, false, MIB + 128 * KIB, 1);
    assert_int_equal(flow.limit, MIB + 128 * KIB);
    report_from(&flow, true, MIB + 32 * KIB, 2);
    assert_int_equal(flow.limit, MIB + 160 * KIB);

    int64_t due_ns = flow_end_stock_hold(&flow, 2);
    assert_int_equal(due_ns, 2 + STOCK_HOLD_LONGEST_NS);
    assert_int_equal(flow_end_stock_hold(&flow, due_ns), NEVER_NS);
    assert_int_equal(flow.limit, MIB + 256 * KIB);
    flow_free(&flow);
}

static void a_fast_stream_waits_for_a_joiner_but_not_again_for_one_that_never_reports(void **state)
{
    (void)state;
    struct flow flow = flow_of(&max_flow_strategy, 0);
    struct flow_report request = status(1, 0);
    report_from(&flow, false, MIB, 0);
    int64_t edge = flow.limit + SLACK;
    flow_on_setup_request(&flow, &request, 0);
    report_from(&flow, false, 2 * MIB, 1);
    assert_int_equal(flow.limit, edge);

    report_from(&flow, false, 4 * MIB, SECOND_NS);
    flow_on_setup_request(&flow, &request, SECOND_NS);
    report_from(&flow, false, 5 * MIB, SECOND_NS);
    assert_int_equal(flow.limit, 5 * MIB + 128 * KIB);
    flow_free(&flow);
}

static void a_slow_stream_never_waits_for_a_stock_receiver(void **state)
{
    (void)state;
    struct flow flow = flow_of(&max_flow_strategy, 0);
    report_from(&flow, true, 0, 0);
    for (int64_t i = 1; i < 100; i++) {
        report_from(&flow, false, i * 32 * KIB, i * 10 * MILLISECOND_NS);
        assert_int_equal(flow.limit, i * 32 * KIB + 128 * KIB);
    }
    flow_free(&flow);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fast_stream_waits_for_its_stock_receiver_but_not_for_long),
        cmocka_unit_test(a_fast_stream_waits_for_a_joiner_but_not_again_for_one_that_never_reports),
        cmocka_unit_test(a_slow_stream_never_waits_for_a_stock_receiver),
        cmocka_unit_test(the_fastest_receiver_sets_a_limit_that_never_falls),
        cmocka_unit_test(the_slowest_member_holds_the_limit_until_it_times_out_or_leaves),
        cmocka_unit_test(a_receiver_far_behind_the_group_is_live_but_no_member),
        cmocka_unit_test(a_group_below_its_minimum_is_frozen_and_unconnected),
        cmocka_unit_test(a_narrow_window_at_the_limit_completes_a_group),
        cmocka_unit_test(untagged_receivers_set_the_limit_only_while_no_tagged_one_does),
        cmocka_unit_test(a_joiner_is_waited_for_until_it_reports_or_the_time_is_up),
        cmocka_unit_test(a_setup_request_from_a_member_holds_nothing),
        cmocka_unit_test(a_restored_member_is_not_abandoned_for_a_faster_one),
        cmocka_unit_test(invented_receiver_ids_cannot_grow_the_table_without_bound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
