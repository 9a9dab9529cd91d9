/* The adaptive window on paths with a bottleneck: goodput, overflow, queueing and fairness. */
#include "paths/trial.h"
#include "stage.h"

#define MBIT 1e6

static struct trial_result result;

static struct trial bulk_path(double mbit, int64_t round_trip_ns, int64_t queue_length)
{
    return (struct trial){.seed = 1,
                          .warm_up_ns = 1500 * MS,
                          .duration_ns = 3 * SECONDS,
                          .round_trip_ns = round_trip_ns,
                          .port = {.bits_per_second = mbit * MBIT, .queue_length = queue_length},
                          .streams = {{.traffic = TRAFFIC_BULK}}};
}

static struct trial long_path(void)
{
    return bulk_path(100, 40 * MS, 500000);
}

static struct trial slow_port(void)
{
    struct trial trial = bulk_path(100, 100 * US, 256 * KIB);
    trial.warm_up_ns = 500 * MS;
    trial.duration_ns = SECONDS;
    return trial;
}

static uint64_t goodput_mbit(int stream)
{
    return (uint64_t)(result.goodputs[stream][0] / MBIT);
}

static uint64_t permille(double share)
{
    return share > 0 ? (uint64_t)(share * 1000) : 0;
}

static void a_long_path_is_filled_with_a_short_queue_at_any_loss(void **state)
{
    (void)state;
    const struct {
        double loss;
        uint64_t least_mbit;
    } rows[] = {{0, 90}, {0.01, 90}, {0.05, 85}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct trial trial = long_path();
        trial.loss = rows[i].loss;
        must(trial_run(&trial, &result));
        assert_in_range(goodput_mbit(0), rows[i].least_mbit, 100);
        assert_in_range(permille(result.overflow), 0, 9);
        assert_in_range(histogram_percentile(&result.waits, 99), 0, 15 * MS);
    }
}

static void paths_of_other_rates_and_lengths_are_filled_too(void **state)
{
    (void)state;
    const struct {
        double mbit;
        int64_t round_trip_ms, queue_ms;
    } rows[] = {{10, 5, 200}, {10, 60, 30}, {30, 120, 100}, {250, 15, 3}, {500, 2, 20}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        int64_t queue_length = (int64_t)(rows[i].mbit * 125) * rows[i].queue_ms;
        struct trial trial = bulk_path(rows[i].mbit, rows[i].round_trip_ms * MS, queue_length);
        trial.warm_up_ns = 500 * MS + 10 * trial.round_trip_ns;
        trial.duration_ns = 500 * MS + 10 * trial.round_trip_ns;
        must(trial_run(&trial, &result));
        assert_in_range(goodput_mbit(0), (uint64_t)(rows[i].mbit * 0.88), (uint64_t)rows[i].mbit);
        assert_in_range(permille(result.overflow), 0, 50);
    }
}

/* The path holds six times what the socket does, and the log's storage has to keep up with that. */
static void the_usual_socket_buffer_does_not_limit_a_long_path(void **state)
{
    (void)state;
    struct trial trial = bulk_path(200, 50 * MS, MIB);
    trial.max_buffer_length = 208 * KIB;
    trial.loss = 0.01;
    trial.duration_ns = 2 * SECONDS;
    must(trial_run(&trial, &result));
    assert_in_range(goodput_mbit(0), 165, 200);
}

static void a_stock_sender_fills_a_long_path_too(void **state)
{
    (void)state;
    struct trial trial = long_path();
    trial.has_stock_senders = true;
    trial.loss = 0.01;
    must(trial_run(&trial, &result));
    assert_in_range(goodput_mbit(0), 88, 100);
}

/* Its send buffer holds one stock window, which a gigabit device takes 1.1 ms to send. */
static void a_stock_sender_never_has_more_than_a_stock_window_queued(void **state)
{
    (void)state;
    struct trial trial = bulk_path(1000, 100 * US, 4 * MIB);
    trial.warm_up_ns = trial.duration_ns = 200 * MS;
    trial.has_stock_senders = true;
    must(trial_run(&trial, &result));
    assert_in_range(goodput_mbit(0), 920, 1000);
    assert_in_range(histogram_percentile(&result.waits, 99), 0, 1150 * US);
}

static void a_slow_port_is_filled_without_overflowing(void **state)
{
    (void)state;
    struct trial trial = slow_port();
    must(trial_run(&trial, &result));
    assert_in_range(goodput_mbit(0), 92, 100);
    assert_int_equal(result.naks, 0);
}

/* The trial lasts until the least round trip has had to be measured again under load. */
static void small_messages_beside_a_bulk_stream_wait_less_than_on_stock(void **state)
{
    (void)state;
    int64_t delays_ns[2];
    for (int is_stock = 0; is_stock <= 1; is_stock++) {
        struct trial trial = slow_port();
        trial.port.queue_length = 4 * MIB;
        trial.warm_up_ns = is_stock ? trial.warm_up_ns : 11 * SECONDS;
        trial.has_stock_senders = trial.is_stock_receiver[0] = is_stock;
        trial.streams[1] =
            (struct trial_stream){TRAFFIC_PACED, .length = 64, .interval_ns = 5 * MS};
        must(trial_run(&trial, &result));
        delays_ns[is_stock] = histogram_percentile(&result.deliveries[1][0].delays, 50);
    }
    assert_in_range(delays_ns[0], 1, delays_ns[1]);
}

static void four_senders_share_a_port_fairly(void **state)
{
    (void)state;
    struct trial trials[] = {slow_port(), long_path()};
    for (size_t i = 0; i < COUNT_OF(trials); i++) {
        trials[i].duration_ns = 4 * SECONDS;
        for (int sender = 1; sender < 4; sender++)
            trials[i].streams[sender] = (struct trial_stream){TRAFFIC_BULK, .sender = sender};
        must(trial_run(&trials[i], &result));
        assert_in_range(goodput_mbit(0) + goodput_mbit(1) + goodput_mbit(2) + goodput_mbit(3), 88,
                        100);
        assert_in_range(permille(result.unfairness), 1000, 1500);
        assert_in_range(permille(result.excess), 0, 50);
    }
}

static void streams_from_one_host_queue_no_more_than_one_does(void **state)
{
    (void)state;
    struct trial trial = slow_port();
    trial.warm_up_ns = 5500 * MS;
    for (int i = 1; i < 6; i++)
        trial.streams[i].traffic = TRAFFIC_BULK;
    must(trial_run(&trial, &result));
    assert_in_range(goodput_mbit(5), 12, 20);
    assert_in_range(histogram_percentile(&result.waits, 99), 0, 9 * MS);
}

static void a_tcp_flow_and_a_stream_each_keep_a_share_of_the_link(void **state)
{
    (void)state;
    const enum traffic flows[] = {TRAFFIC_CUBIC, TRAFFIC_BBR};
    for (size_t i = 0; i < COUNT_OF(flows); i++) {
        struct trial trial = long_path();
        trial.duration_ns = 10 * SECONDS;
        trial.streams[1] = (struct trial_stream){flows[i], .sender = 1};
        must(trial_run(&trial, &result));
        /* Beside the model of BBR, the share is between 23% and 35% from seed to seed. */
        assert_in_range(goodput_mbit(0), flows[i] == TRAFFIC_BBR ? 20 : 25, 100);
        assert_in_range(goodput_mbit(1), 25, 100);
    }
}

static void a_path_that_drops_every_repair_is_not_filled_with_them(void **state)
{
    (void)state;
    struct trial trial = bulk_path(0, 100 * US, 0);
    trial.warm_up_ns = 200 * MS;
    trial.longest_datagram = 1300;
    trial.streams[0] = (struct trial_stream){TRAFFIC_PACED, .interval_ns = 280 * US};
    must(trial_run(&trial, &result));
    assert_in_range((uint64_t)result.sent_per_second, 1, 3 * MIB);
    assert_in_range(result.naks, 1, 4000);
}

static void a_set_window_or_strategy_means_what_it_does_on_stock(void **state)
{
    (void)state;
    const char *const parameters[] = {"rcv-wnd=128k", "cc=static"};
    for (size_t i = 0; i < COUNT_OF(parameters); i++) {
        struct trial trial = long_path();
        trial.parameters = parameters[i];
        must(trial_run(&trial, &result));
        assert_in_range(goodput_mbit(0), 18, 26);
    }
}

static void a_group_keeps_the_stock_window_unless_it_asks(void **state)
{
    (void)state;
    struct trial trial = long_path();
    trial.receiver_count = 2;
    trial.duration_ns = SECONDS;
    must(trial_run(&trial, &result));
    assert_in_range(goodput_mbit(0), 18, 26);
    trial.parameters = "cc=adaptive|fc=min";
    must(trial_run(&trial, &result));
    assert_in_range(goodput_mbit(0), 85, 100);
}

/* Each stream starts with a stock window, which together are a hundred times the port's queue. */
static void a_crowd_of_streams_does_not_flood_a_slow_port_with_repairs(void **state)
{
    (void)state;
    struct trial trial = bulk_path(20, 40 * MS, 128 * KIB);
    trial.streams[0].lanes = 100;
    trial.parameters = "term-length=256k";
    trial.warm_up_ns = 3 * SECONDS;
    trial.duration_ns = 4 * SECONDS;
    must(trial_run(&trial, &result));
    assert_in_range(goodput_mbit(0), 11, 25);
    assert_in_range(permille(result.excess), 0, 4000);
    assert_in_range(permille(result.least_lane_share), 150, 1000);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_path_is_filled_with_a_short_queue_at_any_loss),
        cmocka_unit_test(paths_of_other_rates_and_lengths_are_filled_too),
        cmocka_unit_test(the_usual_socket_buffer_does_not_limit_a_long_path),
        cmocka_unit_test(a_stock_sender_fills_a_long_path_too),
        cmocka_unit_test(a_stock_sender_never_has_more_than_a_stock_window_queued),
        cmocka_unit_test(a_slow_port_is_filled_without_overflowing),
        cmocka_unit_test(small_messages_beside_a_bulk_stream_wait_less_than_on_stock),
        cmocka_unit_test(four_senders_share_a_port_fairly),
        cmocka_unit_test(streams_from_one_host_queue_no_more_than_one_does),
        cmocka_unit_test(a_crowd_of_streams_does_not_flood_a_slow_port_with_repairs),
        cmocka_unit_test(a_tcp_flow_and_a_stream_each_keep_a_share_of_the_link),
        cmocka_unit_test(a_path_that_drops_every_repair_is_not_filled_with_them),
        cmocka_unit_test(a_set_window_or_strategy_means_what_it_does_on_stock),
        cmocka_unit_test(a_group_keeps_the_stock_window_unless_it_asks),
    };
    choose_test(argc, argv);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    machine_reset(0);
    return failures;
}
