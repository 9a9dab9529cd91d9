/* Forward error correction on a path of 20 ms each way, in virtual time. */
#include "paths/trial.h"
#include "protocol/galois.h"
#include "stage.h"

#define FLOOR_NS (20 * MS)

static struct trial_result result;

/* 2,000 messages a second. */
static struct trial lossy_path(double loss, int32_t length)
{
    if (!galois_is_available())
        skip();
    return (struct trial){
        .seed = 1,
        .warm_up_ns = 2 * SECONDS,
        .duration_ns = 15 * SECONDS,
        .round_trip_ns = 2 * FLOOR_NS,
        .loss = loss,
        .parameters = "fec=true",
        .streams = {{.traffic = TRAFFIC_PACED, .length = length, .interval_ns = 500 * US}}};
}

static int64_t beyond_floor_ns(int receiver, double percentile)
{
    return max_i64(
        histogram_percentile(&result.deliveries[0][receiver].delays, percentile) - FLOOR_NS, 0);
}

static uint64_t excess_per_mille(void)
{
    return (uint64_t)(1000 * result.excess);
}

static void one_percent_of_loss_costs_no_round_trip(void **state)
{
    (void)state;
    for (int32_t length = 64; length <= TRIAL_FULL_LENGTH; length += TRIAL_FULL_LENGTH - 64) {
        struct trial trial = lossy_path(0.01, length);
        /* Late messages come in clusters, so one unlucky loss would decide a short run's p99.9. */
        trial.duration_ns = 60 * SECONDS;
        must(trial_run(&trial, &result));
        assert_in_range(beyond_floor_ns(0, 99), 0, 10 * MS);
        assert_in_range(beyond_floor_ns(0, 99.9), 0, 15 * MS);
        assert_in_range(excess_per_mille(), 80, 120);
    }
}

static void five_percent_of_loss_costs_no_round_trip(void **state)
{
    (void)state;
    for (int32_t length = 64; length <= TRIAL_FULL_LENGTH; length += TRIAL_FULL_LENGTH - 64) {
        struct trial trial = lossy_path(0.05, length);
        must(trial_run(&trial, &result));
        assert_in_range(beyond_floor_ns(0, 99.9), 0, 25 * MS);
        assert_in_range(excess_per_mille(), 180, 250);
    }
}

static void a_sparse_stream_is_covered_by_the_timer(void **state)
{
    (void)state;
    struct trial trial = lossy_path(0.05, 64);
    trial.streams[0].interval_ns = 30 * MS;
    must(trial_run(&trial, &result));
    assert_in_range(beyond_floor_ns(0, 99), MS, 17 * MS);
}

static void a_stock_member_of_a_group_repairs_by_nak_while_a_skua_member_uses_parity(void **state)
{
    (void)state;
    struct trial trial = lossy_path(0.01, 64);
    trial.duration_ns = 5 * SECONDS;
    trial.receiver_count = 2;
    trial.is_stock_receiver[1] = true;
    must(trial_run(&trial, &result));
    assert_in_range(beyond_floor_ns(0, 99), 0, 10 * MS);
    assert_in_range(beyond_floor_ns(1, 99), 2 * FLOOR_NS, SECONDS);
    assert_true(result.goodputs[0][1] > 0.97 * result.goodputs[0][0]);
}

static void a_stock_receiver_is_sent_no_parity(void **state)
{
    (void)state;
    struct trial trial = lossy_path(0, 64);
    trial.duration_ns = SECONDS;
    trial.is_stock_receiver[0] = true;
    must(trial_run(&trial, &result));
    assert_true(result.excess < 0.01);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_percent_of_loss_costs_no_round_trip),
        cmocka_unit_test(five_percent_of_loss_costs_no_round_trip),
        cmocka_unit_test(a_sparse_stream_is_covered_by_the_timer),
        cmocka_unit_test(a_stock_member_of_a_group_repairs_by_nak_while_a_skua_member_uses_parity),
        cmocka_unit_test(a_stock_receiver_is_sent_no_parity),
    };
    choose_test(argc, argv);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    machine_reset(0);
    return failures;
}
