#include "base/random.h"
#include "protocol/gaps.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void assert_gap(const struct gaps *gaps, size_t index, int64_t start, int64_t end)
{
    assert_in_range(index, 0, gaps->open.count - 1);
    assert_int_equal(gaps->open.items[index].start, start);
    assert_int_equal(gaps->open.items[index].end, end);
}

static void stream_without_loss_allocates_nothing(void **state)
{
    (void)state;
    struct gaps gaps = {.high_position = 64};
    gaps_fill(&gaps, 64, 128);
    gaps_fill(&gaps, 96, 256);
    gaps_hear(&gaps, 256);
    assert_int_equal(gaps_complete_position(&gaps), 256);
    assert_int_equal(gaps.open.capacity, 0);
}

static void both_halves_of_a_split_gap_keep_its_timer(void **state)
{
    (void)state;
    struct gaps gaps = {0};
    gaps_hear(&gaps, 300);
    gaps.open.items[0].due_ns = 7;
    gaps_fill(&gaps, 100, 200);
    assert_gap(&gaps, 0, 0, 100);
    assert_gap(&gaps, 1, 200, 300);
    assert_int_equal(gaps.open.items[1].due_ns, 7);
    gaps_free(&gaps);
}

static void forgetting_reopens_everything_up_to_the_high_position(void **state)
{
    (void)state;
    struct gaps gaps = {0};
    gaps_fill(&gaps, 0, 100);
    gaps_fill(&gaps, 200, 300);
    gaps_forget(&gaps, 50);
    assert_int_equal(gaps.open.count, 1);
    assert_gap(&gaps, 0, 50, 300);
    gaps_free(&gaps);
}

static void full_set_forgets_arrivals_and_still_completes(void **state)
{
    (void)state;
    struct gaps gaps = {0};
    int64_t end = 4 * GAPS_MAX;
    for (int64_t at = 1; at < end; at += 2)
        gaps_fill(&gaps, at, at + 1);
    assert_int_equal(gaps.open.count, GAPS_MAX);
    assert_gap(&gaps, GAPS_MAX - 1, 2 * GAPS_MAX - 2, end - 1);
    gaps_fill(&gaps, end - 10, end - 9);
    assert_int_equal(gaps.open.count, GAPS_MAX);

    while (gaps_any(&gaps))
        gaps_fill(&gaps, gaps.open.items[0].start, gaps.open.items[0].end);
    assert_int_equal(gaps_complete_position(&gaps), end);
    gaps_free(&gaps);
}

enum { MODEL_LENGTH = 600 };

static bool matches_model(const struct gaps *gaps, const bool *arrived)
{
    int64_t at = 0;
    ARRAY_EACH (const struct gap, gap, &gaps->open) {
        if (gap->start < at || gap->end <= gap->start)
            return false;
        for (; at < gap->end; at++)
            if (arrived[at] != (at < gap->start))
                return false;
    }
    for (; at < MODEL_LENGTH; at++)
        if (arrived[at] != (at < gaps->high_position))
            return false;
    return true;
}

static void any_order_of_arrivals_matches_a_bitmap(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 300; seed++) {
        struct random random = {seed};
        struct gaps gaps = {0};
        bool arrived[MODEL_LENGTH] = {0};
        int64_t longest = 1 + random_below(&random, 40);
        for (int64_t step = 0; step < 200; step++) {
            int64_t start = random_below(&random, 20 + 2 * step);
            int64_t end = start + 1 + random_below(&random, longest);
            if (random_below(&random, 8) == 0) {
                gaps_hear(&gaps, end);
            } else {
                gaps_fill(&gaps, start, end);
                memset(arrived + start, true, (size_t)(end - start));
            }
            if (!matches_model(&gaps, arrived))
                fail_msg("seed %ju, step %jd", (uintmax_t)seed, (intmax_t)step);
        }
        gaps_free(&gaps);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stream_without_loss_allocates_nothing),
        cmocka_unit_test(both_halves_of_a_split_gap_keep_its_timer),
        cmocka_unit_test(forgetting_reopens_everything_up_to_the_high_position),
        cmocka_unit_test(full_set_forgets_arrivals_and_still_completes),
        cmocka_unit_test(any_order_of_arrivals_matches_a_bitmap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
