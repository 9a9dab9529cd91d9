#include "protocol/congestion.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static const struct skua_congestion_params CUBIC = {
    .settings = &(struct skua_congestion_settings){.initial_rtt_ns = 100 * MICROSECOND_NS},
    .max_window_length = 100500,
    .mtu_length = 1000,
};

static struct skua_congestion_sample sample(int64_t rtt_ns, int64_t now_ns)
{
    return (struct skua_congestion_sample){.now_ns = now_ns, .rtt_ns = rtt_ns};
}

static struct congestion at_full_window(const struct skua_congestion_params *params)
{
    struct congestion congestion;
    congestion_init(&congestion, &cubic_congestion_strategy, params, sample(0, -100 * SECOND_NS));
    congestion_on_status_message(&congestion, sample(0, 0));
    assert_int_equal(congestion.decision.window_length, 100000);
    return congestion;
}

static void static_window_never_changes(void **state)
{
    (void)state;
    struct congestion congestion;
    congestion_init(&congestion, &static_congestion_strategy,
                    &(struct skua_congestion_params){.max_window_length = 4096}, sample(0, 0));
    assert_false(congestion_on_loss(&congestion, sample(0, SECOND_NS)));
    assert_false(congestion_on_status_message(&congestion, sample(0, 2 * SECOND_NS)));
    assert_int_equal(congestion.decision.window_length, 4096);
    assert_int_equal(congestion.decision.report_length, 1024);
    assert_int_equal(congestion_rtt_due_ns(&congestion, 0, 0), NEVER_NS);
    congestion_free(&congestion);
}

static void cubic_starts_at_ten_segments_and_then_jumps(void **state)
{
    (void)state;
    struct congestion congestion;
    congestion_init(&congestion, &cubic_congestion_strategy, &CUBIC, sample(0, 0));
    assert_int_equal(congestion.decision.window_length, 10000);
    assert_false(congestion_on_status_message(&congestion, sample(0, 99 * MICROSECOND_NS)));
    assert_true(congestion_on_status_message(&congestion, sample(0, 100 * MICROSECOND_NS)));
    assert_in_range(congestion.decision.window_length, 80000, 81000);
    congestion_free(&congestion);
}

static void losses_of_one_round_trip_shrink_the_window_once(void **state)
{
    (void)state;
    struct congestion congestion = at_full_window(&CUBIC);
    assert_true(congestion_on_loss(&congestion, sample(MILLISECOND_NS, 0)));
    assert_false(congestion_on_loss(&congestion, sample(MILLISECOND_NS, MILLISECOND_NS - 1)));
    assert_int_equal(congestion.decision.window_length, 80000);
    assert_true(congestion_on_loss(&congestion, sample(MILLISECOND_NS, MILLISECOND_NS)));
    assert_int_equal(congestion.decision.window_length, 64000);

    congestion_on_status_message(&congestion, sample(0, 3400 * MILLISECOND_NS));
    assert_int_equal(congestion.decision.window_length, 80000);
    congestion_free(&congestion);
}

static void last_segment_stays_and_reports_any_progress(void **state)
{
    (void)state;
    struct congestion congestion = at_full_window(&CUBIC);
    for (int64_t i = 0; i < 50; i++)
        congestion_on_loss(&congestion, sample(0, i * SECOND_NS));
    assert_int_equal(congestion.decision.window_length, 1000);
    assert_int_equal(congestion.decision.report_length, 0);
    congestion_free(&congestion);
}

static void tcp_mode_recovers_by_round_trips(void **state)
{
    (void)state;
    struct skua_congestion_params params = CUBIC;
    params.settings = &(struct skua_congestion_settings){
        .initial_rtt_ns = 100 * MICROSECOND_NS, .measures_rtt = true, .is_tcp_friendly = true};
    struct congestion congestion = at_full_window(&params);
    congestion_on_loss(&congestion, sample(MILLISECOND_NS, 0));
    congestion_on_status_message(&congestion, sample(MILLISECOND_NS, 30 * MILLISECOND_NS));
    assert_int_equal(congestion.decision.window_length, 90000);
    assert_int_equal(congestion_rtt_due_ns(&congestion, MILLISECOND_NS, 0), 4 * MILLISECOND_NS);
    congestion_free(&congestion);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(static_window_never_changes),
        cmocka_unit_test(cubic_starts_at_ten_segments_and_then_jumps),
        cmocka_unit_test(losses_of_one_round_trip_shrink_the_window_once),
        cmocka_unit_test(last_segment_stays_and_reports_any_progress),
        cmocka_unit_test(tcp_mode_recovers_by_round_trips),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
