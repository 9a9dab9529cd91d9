#include "runtime_testing.h"

#include "base/memory.h"
#include "driver/map_ahead.h"

static void streams_that_pause_together_get_one_step_a_cycle_between_them(void **state)
{
    (void)state;
    enum { TERM = 64 * 1024 };
    struct log log;
    struct log_params params = {
        .geometry = {.term_length = TERM, .page_size = 4096, .mtu_length = 1024},
        .kind = LOG_IMAGE};
    log_init(&log, memory_new_aligned((size_t)log_file_length(TERM, 4096)), &params);
    struct map_ahead first = {0}, second = {0};
    struct map_ahead_turn turn = {0};

    map_ahead_step(&first, &log, 0, INT64_MAX, &turn, 1);
    map_ahead_step(&second, &log, 0, INT64_MAX, &turn, 1);
    assert_int_equal(first.position, MAP_AHEAD_STEP);
    assert_int_equal(second.position, 0);

    /* A stream that has no storage for a step leaves the turn to another. */
    map_ahead_step(&first, &log, 0, MAP_AHEAD_STEP, &turn, 2);
    map_ahead_step(&second, &log, 0, INT64_MAX, &turn, 2);
    assert_int_equal(first.position, MAP_AHEAD_STEP);
    assert_int_equal(second.position, MAP_AHEAD_STEP);
    free(log.terms);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(streams_that_pause_together_get_one_step_a_cycle_between_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
