#include "protocol/nak.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define RTT_NS (10 * MILLISECOND_NS)

struct fixture {
    struct nak nak;
    struct gaps gaps;
    struct rtt rtt;
    struct nak_request requests[64];
};

static int set_up(void **state)
{
    struct fixture *f = NEW(struct fixture);
    f->nak.max_ranges = NAK_STOCK_RANGES;
    rtt_sample(&f->rtt, RTT_NS);
    *state = f;
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *f = *state;
    gaps_free(&f->gaps);
    free(f);
    return 0;
}

/* Gap i runs from 200 i to 200 i + 100. */
static void open_gaps(struct fixture *f, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        gaps_fill(&f->gaps, 200 * i + 100, 200 * i + 200);
}

static size_t poll_at(struct fixture *f, int64_t now_ns)
{
    return nak_poll(&f->nak, &f->gaps, &f->rtt, now_ns, f->requests, COUNT_OF(f->requests));
}

static void gap_filled_within_the_delay_is_never_reported(void **state)
{
    struct fixture *f = *state;
    f->nak.delay_ns = 100;
    open_gaps(f, 1);
    assert_int_equal(poll_at(f, 0), 0);
    assert_int_equal(f->nak.due_ns, 100);
    gaps_fill(&f->gaps, 0, 100);
    assert_int_equal(poll_at(f, 100), 0);
    assert_int_equal(f->nak.due_ns, NEVER_NS);
}

static void sixteen_gaps_are_pursued_at_a_time(void **state)
{
    struct fixture *f = *state;
    open_gaps(f, 20);
    assert_int_equal(poll_at(f, 0), 16);
    assert_int_equal(f->requests[15].start, 3000);
    assert_int_equal(poll_at(f, 1), 0);
    gaps_fill(&f->gaps, 0, 100);
    assert_int_equal(poll_at(f, 2), 1);
    assert_int_equal(f->requests[0].start, 3200);
}

static void gaps_beyond_the_callers_room_stay_due(void **state)
{
    struct fixture *f = *state;
    f->nak.max_ranges = GAPS_MAX;
    open_gaps(f, 70);
    assert_int_equal(poll_at(f, 5), 64);
    assert_int_equal(f->nak.due_ns, 5);
    assert_int_equal(poll_at(f, 5), 6);
}

static void repeats_follow_the_round_trip_and_report_no_new_loss(void **state)
{
    struct fixture *f = *state;
    open_gaps(f, 1);
    assert_int_equal(poll_at(f, 0), 1);
    assert_int_equal(f->requests[0].lost_length, 100);
    assert_in_range(f->nak.due_ns, RTT_NS + 1, 2 * RTT_NS);
    assert_int_equal(poll_at(f, f->nak.due_ns - 1), 0);

    gaps_fill(&f->gaps, 40, 60);
    assert_int_equal(poll_at(f, f->nak.due_ns), 2);
    assert_int_equal(f->requests[0].lost_length + f->requests[1].lost_length, 0);
}

static void repeats_to_a_silent_sender_slow_down_but_go_on(void **state)
{
    struct fixture *f = *state;
    open_gaps(f, 1);
    int64_t now_ns = 0;
    for (int i = 0; i < 100; i++) {
        assert_int_equal(poll_at(f, now_ns), 1);
        if (i > 5)
            assert_in_range(f->nak.due_ns - now_ns, 4 * RTT_NS, 100 * MILLISECOND_NS);
        now_ns = f->nak.due_ns;
    }
}

static void set_retry_period_overrides_the_round_trip(void **state)
{
    struct fixture *f = *state;
    f->nak.retry_ns = 500;
    open_gaps(f, 1);
    for (int64_t now_ns = 0; now_ns < 5000; now_ns += 500) {
        assert_int_equal(poll_at(f, now_ns), 1);
        assert_int_equal(f->nak.due_ns, now_ns + 500);
    }
}

static void overtaken_repair_is_asked_for_again_before_the_timeout(void **state)
{
    struct fixture *f = *state;
    open_gaps(f, 3);
    assert_int_equal(poll_at(f, 0), 3);
    gaps_fill(&f->gaps, 200, 300);
    assert_int_equal(poll_at(f, RTT_NS), 1);
    assert_int_equal(f->requests[0].start, 0);
    assert_int_equal(poll_at(f, RTT_NS + 1), 0);
}

static void group_backoff_lies_mostly_near_its_maximum(void **state)
{
    struct fixture *f = *state;
    f->nak.is_group = true;
    f->nak.max_backoff_ns = 1000;
    f->nak.group_size = 10;
    int late = 0;
    for (int i = 0; i < 1000; i++) {
        int64_t backoff_ns = nak_backoff_ns(&f->nak);
        assert_in_range(backoff_ns, 0, 1000);
        late += backoff_ns > 500;
    }
    assert_in_range(late, 780, 900);

    open_gaps(f, 1);
    assert_int_equal(poll_at(f, 0), 0);
    assert_int_equal(poll_at(f, 1000), 1);
    assert_in_range(f->nak.due_ns, 1000 + RTT_NS, 2000 + RTT_NS);
}

static void estimate_follows_the_path_and_ignores_nonsense(void **state)
{
    struct fixture *f = *state;
    assert_false(rtt_sample(&f->rtt, -1));
    assert_false(rtt_sample(&f->rtt, INT64_MAX));
    assert_int_equal(f->rtt.smoothed_ns, RTT_NS);
    for (int i = 0; i < 100; i++)
        assert_true(rtt_sample(&f->rtt, 25 * RTT_NS));
    assert_in_range(rtt_timeout_ns(&f->rtt), 25 * RTT_NS, 30 * RTT_NS);
}

static void one_answer_held_up_by_a_stall_does_not_slow_the_repeats_for_long(void **state)
{
    (void)state;
    for (int stalled = 0; stalled < 2; stalled++) {
        struct rtt rtt = {0};
        for (int i = 0; i < 3; i++)
            assert_true(rtt_sample(&rtt, i == stalled ? 3 * SECOND_NS : 100 * MICROSECOND_NS));
        assert_in_range(rtt_timeout_ns(&rtt), 100 * MICROSECOND_NS, 2 * RTT_INITIAL_TIMEOUT_NS);
    }
}

static void path_is_measured_only_at_set_up_and_under_loss(void **state)
{
    struct fixture *f = *state;
    assert_int_equal(rtt_request_due_ns(&f->rtt, false, false), NEVER_NS);
    assert_int_equal(rtt_request_due_ns(&f->rtt, true, false), RTT_NS);
    assert_true(rtt_request_due_ns(&f->rtt, true, true) > RTT_NS);

    struct rtt unanswered = {0};
    int requests = 0;
    for (; requests < 10 && rtt_request_due_ns(&unanswered, false, false) != NEVER_NS; requests++)
        rtt_on_request(&unanswered, rtt_request_due_ns(&unanswered, false, false));
    assert_int_equal(requests, 3);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(gap_filled_within_the_delay_is_never_reported),
        TEST(sixteen_gaps_are_pursued_at_a_time),
        TEST(gaps_beyond_the_callers_room_stay_due),
        TEST(repeats_follow_the_round_trip_and_report_no_new_loss),
        TEST(repeats_to_a_silent_sender_slow_down_but_go_on),
        TEST(set_retry_period_overrides_the_round_trip),
        TEST(overtaken_repair_is_asked_for_again_before_the_timeout),
        TEST(group_backoff_lies_mostly_near_its_maximum),
        TEST(estimate_follows_the_path_and_ignores_nonsense),
        TEST(one_answer_held_up_by_a_stall_does_not_slow_the_repeats_for_long),
        TEST(path_is_measured_only_at_set_up_and_under_loss),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
