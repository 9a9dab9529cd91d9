/* The model of a path, against what arithmetic and real TCP give. */
#include "paths/trial.h"
#include "stage.h"

#define MBIT 1e6

static struct trial_result result;

/* 100 Mbit/s, a round trip of 40 ms, and 40 ms of queue. */
static struct trial long_path(enum traffic traffic)
{
    return (struct trial){.seed = 1,
                          .warm_up_ns = 2 * SECONDS,
                          .duration_ns = 4 * SECONDS,
                          .round_trip_ns = 40 * MS,
                          .port = {.bits_per_second = 100 * MBIT, .queue_length = 500000},
                          .streams = {{.traffic = traffic}}};
}

static uint64_t goodput_mbit(int stream)
{
    return (uint64_t)(result.goodputs[stream][0] / MBIT);
}

static void a_bottleneck_sends_at_its_rate_and_drops_what_its_queue_cannot_hold(void **state)
{
    (void)state;
    static struct histogram waits;
    struct bottleneck port = {.bits_per_second = 8 * MBIT, .queue_length = 2000, .waits = &waits};
    for (int i = 1; i <= 3; i++)
        assert_int_equal(bottleneck_enter(&port, 1000, 0), i * MS);
    assert_int_equal(bottleneck_enter(&port, 1000, 0), NEVER_NS);
    assert_int_equal(bottleneck_enter(&port, 1000, MS), 4 * MS);
    assert_int_equal(port.overflows, 1);
    assert_int_equal(histogram_percentile(&waits, 25), 0);
    assert_in_range(histogram_percentile(&waits, 50), MS, 1010 * US);
    assert_in_range(histogram_percentile(&waits, 100), 1980 * US, 2 * MS);
}

static void bbr_fills_a_lossy_path_and_keeps_its_queue_short(void **state)
{
    (void)state;
    struct trial trial = long_path(TRAFFIC_BBR);
    trial.loss = 0.01;
    must(trial_run(&trial, &result));
    assert_in_range(goodput_mbit(0), 92, 96);
    assert_in_range(histogram_percentile(&result.waits, 99), MS, 15 * MS);
}

static void cubic_fills_a_clean_path_and_yields_to_random_loss(void **state)
{
    (void)state;
    struct trial trial = long_path(TRAFFIC_CUBIC);
    must(trial_run(&trial, &result));
    assert_in_range(goodput_mbit(0), 92, 96);

    /* Mathis's formula gives 3.5 Mbit/s. */
    trial.loss = 0.01;
    must(trial_run(&trial, &result));
    assert_in_range(goodput_mbit(0), 2, 5);
}

static void stock_peers_carry_under_one_window_in_a_round_trip(void **state)
{
    (void)state;
    struct trial trial = long_path(TRAFFIC_BULK);
    trial.has_stock_senders = trial.is_stock_receiver[0] = true;
    must(trial_run(&trial, &result));
    assert_in_range(goodput_mbit(0), 18, 26);
    assert_true(result.overflow == 0 && result.excess < 0.02);
}

/* The window alone would overflow the queue, which holds what the send buffer does and no more. */
static void a_send_buffer_keeps_a_sender_from_overflowing_its_own_device(void **state)
{
    (void)state;
    struct trial trial = {.warm_up_ns = 200 * MS,
                          .duration_ns = SECONDS,
                          .round_trip_ns = 100 * US,
                          .device = {.bits_per_second = 100 * MBIT, .queue_length = 256 * KIB},
                          .has_stock_senders = true,
                          .parameters = "rcv-wnd=2m|so-rcvbuf=2m",
                          .streams = {{.traffic = TRAFFIC_BULK}}};
    must(trial_run(&trial, &result));
    assert_in_range(goodput_mbit(0), 90, 96);
    assert_true(result.overflow == 0);
}

static void a_black_hole_passes_short_messages_with_no_delay_but_the_paths(void **state)
{
    (void)state;
    struct trial trial = long_path(TRAFFIC_PACED);
    trial.warm_up_ns = trial.duration_ns = 500 * MS;
    trial.longest_datagram = 1300;
    trial.streams[0] = (struct trial_stream){TRAFFIC_PACED, .length = 64, .interval_ns = MS};
    trial.streams[1] = (struct trial_stream){TRAFFIC_PACED, .sender = 1, .interval_ns = 100 * MS};
    must(trial_run(&trial, &result));
    assert_in_range(result.deliveries[0][0].delays.count, 499, 501);
    assert_in_range(histogram_percentile(&result.deliveries[0][0].delays, 50), 19 * MS, 21 * MS);
    assert_in_range(result.deliveries[1][0].delays.count, 0, 1);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bottleneck_sends_at_its_rate_and_drops_what_its_queue_cannot_hold),
        cmocka_unit_test(bbr_fills_a_lossy_path_and_keeps_its_queue_short),
        cmocka_unit_test(cubic_fills_a_clean_path_and_yields_to_random_loss),
        cmocka_unit_test(stock_peers_carry_under_one_window_in_a_round_trip),
        cmocka_unit_test(a_send_buffer_keeps_a_sender_from_overflowing_its_own_device),
        cmocka_unit_test(a_black_hole_passes_short_messages_with_no_delay_but_the_paths),
    };
    choose_test(argc, argv);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    machine_reset(0);
    return failures;
}
