#include "runtime_testing.h"

#include "base/random.h"
#include "driver/runtime/naps.h"

struct poller {
    struct naps naps;
    int64_t now_ns;
    int nap_count;
};

/* Naps until a message written at `written_ns` is found, and returns how late that is. */
static int64_t find(struct poller *poller, int64_t written_ns)
{
    for (; poller->now_ns < written_ns; poller->nap_count++)
        poller->now_ns +=
            naps_nap_ns(&poller->naps, 10 * MICROSECOND_NS, MILLISECOND_NS, poller->now_ns);
    naps_note_data(&poller->naps, poller->now_ns);
    return poller->now_ns - written_ns;
}

static void a_periodic_stream_is_found_quickly_with_few_naps(void **state)
{
    (void)state;
    struct poller poller = {.now_ns = SECOND_NS};
    struct random random = {1};
    for (int i = 1; i <= 120; i++) {
        int64_t jitter_ns = random_below(&random, 100 * MICROSECOND_NS);
        int64_t late_ns = find(&poller, SECOND_NS + i * 5 * MILLISECOND_NS + jitter_ns);
        assert_true(late_ns <= (i <= 20 ? MILLISECOND_NS : 60 * MICROSECOND_NS));
    }
    assert_true(poller.nap_count < 120 * 30);
}

static void a_stream_that_stops_is_soon_polled_at_the_slowest_rate(void **state)
{
    (void)state;
    struct poller poller = {.now_ns = SECOND_NS};
    for (int i = 1; i <= 10; i++)
        find(&poller, SECOND_NS + i * 5 * MILLISECOND_NS);
    poller.nap_count = 0;
    assert_true(find(&poller, poller.now_ns + SECOND_NS) <= MILLISECOND_NS);
    assert_in_range(poller.nap_count, 1000, 1050);
}

static void a_stir_shortens_the_naps(void **state)
{
    (void)state;
    struct naps naps = {0};
    assert_int_equal(naps_nap_ns(&naps, 10, 1000, SECOND_NS), 1000);
    naps_note_activity(&naps, SECOND_NS);
    assert_int_equal(naps_nap_ns(&naps, 10, 1000, SECOND_NS), 10);
    assert_int_equal(naps_nap_ns(&naps, 10, 1000, SECOND_NS + 400), 200);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_periodic_stream_is_found_quickly_with_few_naps),
        cmocka_unit_test(a_stream_that_stops_is_soon_polled_at_the_slowest_rate),
        cmocka_unit_test(a_stir_shortens_the_naps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
