/* How much the sender sends when: the pace, the repair budget, and the bound on one cycle. */
#include "support/sender_rig.h"

enum { PACE = 10 * 1000 * 1000, FULL = 1376 };

static void report_pace(const struct rig_stream *stream, uint16_t port, int64_t bytes_per_second)
{
    struct wire_sm_message sm = rig_status(stream, port, stream->position);
    sm.extension = (struct wire_extension){.present = true,
                                           .round_trip_ns = 40 * MILLISECOND_NS,
                                           .pace_bytes_per_second = bytes_per_second};
    rig_send_status(port, sm);
}

static struct rig_stream *paced_stream(void)
{
    rig_open(SEND_UNICAST);
    struct rig_stream *stream = rig_add_stream();
    rig_settle();
    report_pace(stream, RIG_PORT, PACE);
    rig_pass(SECOND_NS);
    rig_forget();
    return stream;
}

static void a_burst_sends_a_stock_window_at_once_and_the_rest_at_the_pace(void **state)
{
    (void)state;
    struct rig_stream *stream = paced_stream();
    rig_publish(stream, 350, FULL);
    rig_settle();
    int64_t at_once = stream->position;
    assert_in_range(at_once, 128 * KIB, 132 * KIB);
    for (int64_t ms = 5; ms <= 30; ms += 5) {
        rig_pass(5 * MILLISECOND_NS);
        assert_in_range(stream->position - at_once, (ms - 2) * PACE / 1000, (ms + 1) * PACE / 1000);
    }
    rig_pass(10 * MILLISECOND_NS);
    rig_assert_got(stream, RIG_PORT, 0, stream->tail);
    assert_int_equal(stream->back_pressure_count, 0);
}

static void a_lone_message_is_not_delayed_by_the_slowest_pace(void **state)
{
    (void)state;
    struct rig_stream *stream = paced_stream();
    report_pace(stream, RIG_PORT, 1);
    for (int i = 0; i < 20; i++) {
        rig_publish(stream, 1, FULL);
        rig_settle();
        assert_int_equal(stream->position, stream->tail);
        rig_pass(100 * MILLISECOND_NS);
    }
}

static void repairs_count_against_the_pace(void **state)
{
    (void)state;
    struct rig_stream *stream = paced_stream();
    rig_publish(stream, 350, FULL);
    rig_settle();
    int64_t position = stream->position;
    rig_nak(stream, 0, 90 * RIG_MTU);
    rig_settle();
    rig_pass(20 * MILLISECOND_NS);
    assert_int_equal(rig.counters[SYSTEM_RETRANSMITTED_BYTES], 90 * RIG_MTU);
    assert_in_range(stream->position - position + 90 * RIG_MTU, 18 * PACE / 1000, 21 * PACE / 1000);
}

static void repairs_that_never_arrive_take_less_than_a_stock_sender_would_send(void **state)
{
    (void)state;
    rig_open(SEND_UNICAST);
    struct rig_stream *stream = rig_add_stream();
    rig_connect(stream, RIG_PORT);
    rig_publish(stream, 350, FULL);
    rig_settle();
    int64_t repaired[2];
    for (int second = 0; second < 2; second++) {
        for (int ms = 0; ms < 1000; ms++) {
            rig_nak(stream, 0, (int32_t)stream->tail);
            rig_settle();
            rig_pass(MILLISECOND_NS);
            rig_forget();
        }
        repaired[second] = rig.counters[SYSTEM_RETRANSMITTED_BYTES];
    }
    assert_in_range(repaired[1] - repaired[0], 7000000, 9000000);
}

static void a_skua_member_s_window_does_not_carry_a_group_past_a_stock_member_s(void **state)
{
    (void)state;
    rig_open(SEND_MULTICAST);
    struct rig_stream *stream = rig_add_stream();
    rig_settle();
    struct wire_sm_message stock = rig_status(stream, 1, 0);
    stock.frame.window = 128 * KIB;
    rig_send_status(1, stock);
    report_pace(stream, 2, 0);
    assert_int_equal(stream->limit, 128 * KIB);
}

static void a_cycle_serves_only_so_many_streams_and_they_take_turns(void **state)
{
    (void)state;
    enum { STREAMS = 10, VISITS = 4 };
    rig_open(SEND_UNICAST);
    rig.config.capacities.sender_visits = VISITS;
    for (int i = 0; i < STREAMS; i++)
        rig_connect(rig_add_stream(), RIG_PORT);
    for (int cycle = 0; cycle < 3; cycle++) {
        for (int i = 0; i < STREAMS; i++)
            rig_publish(&rig.streams[i], 1, 32);
        rig_forget();
        sender_do_work(rig.sender, rig.now_ns);
        assert_int_equal(rig.call_count, VISITS);
    }
    for (int i = 0; i < STREAMS; i++)
        assert_true(rig.streams[i].position > 0);
}

#define TEST(name) cmocka_unit_test_teardown(name, rig_close)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_burst_sends_a_stock_window_at_once_and_the_rest_at_the_pace),
        TEST(a_lone_message_is_not_delayed_by_the_slowest_pace),
        TEST(repairs_count_against_the_pace),
        TEST(repairs_that_never_arrive_take_less_than_a_stock_sender_would_send),
        TEST(a_skua_member_s_window_does_not_carry_a_group_past_a_stock_member_s),
        TEST(a_cycle_serves_only_so_many_streams_and_they_take_turns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
