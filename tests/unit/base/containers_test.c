/* The containers, each against a plain model under seeded random use. */
#include "support/expect.h"

#include "base/deadlines.h"
#include "base/list.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/sweep.h"

enum { ITEMS = 300, STEPS = 50000 };

static void map_agrees_with_an_array(void **state)
{
    (void)state;
    struct random random = {1};
    struct map map = {0};
    bool present[ITEMS] = {0};
    size_t count = 0;
    for (int step = 0; step < STEPS; step++) {
        int64_t i = random_below(&random, ITEMS);
        struct map_key key = map_key(i % 7, i / 7);
        assert_ptr_equal(map_get(&map, key), present[i] ? &present[i] : NULL);
        count -= present[i];
        if (random_below(&random, 2)) {
            map_put(&map, key, &present[i]);
            present[i] = true;
        } else {
            assert_ptr_equal(map_remove(&map, key), present[i] ? &present[i] : NULL);
            present[i] = false;
        }
        count += present[i];
        assert_int_equal(map.count, count);
    }
    for (size_t cursor = 0; map_next(&map, &cursor);)
        count--;
    assert_int_equal(count, 0);
    map_free(&map);
}

static void deadlines_come_out_earliest_first(void **state)
{
    (void)state;
    struct random random = {2};
    struct deadlines deadlines = {0};
    struct deadline all[ITEMS] = {0};
    for (int step = 0; step < STEPS / 10; step++) {
        struct deadline *chosen = &all[random_below(&random, ITEMS)];
        if (random_below(&random, 3))
            deadlines_set(&deadlines, chosen, random_below(&random, 1000));
        else
            deadlines_cancel(&deadlines, chosen);
        int64_t earliest_ns = NEVER_NS;
        for (int i = 0; i < ITEMS; i++)
            earliest_ns = all[i].place ? min_i64(earliest_ns, all[i].due_ns) : earliest_ns;
        assert_int_equal(deadlines_next(&deadlines), earliest_ns);
    }
    int64_t last_ns = 0;
    for (struct deadline *due; (due = deadlines_pop(&deadlines, 500)); last_ns = due->due_ns)
        assert_in_range(due->due_ns, last_ns, 500);
    assert_true(deadlines_next(&deadlines) > 500);
    deadlines_free(&deadlines);
}

struct element {
    int value;
    struct list_node node;
};

static void a_list_lets_its_walker_remove(void **state)
{
    (void)state;
    struct element elements[5];
    struct list list = {0};
    for (int i = 0; i < 5; i++) {
        elements[i].value = i;
        list_append(&list, &elements[i].node);
    }
    LIST_EACH (struct element, element, &list, node) {
        if (element->value % 2 == 0)
            list_remove(&list, &element->node);
    }
    assert_false(list_holds(&list, &elements[0].node));
    assert_true(list_holds(&list, &elements[1].node));
    assert_ptr_equal(LIST_POP(&list, struct element, node), &elements[1]);
    assert_ptr_equal(LIST_POP(&list, struct element, node), &elements[3]);
    assert_null(list_pop(&list));
    assert_int_equal(list.count, 0);
}

struct stream {
    struct sweep_item item;
    int pending, visits;
};

static int visit(void *context, struct sweep_item *item, int64_t now_ns)
{
    (void)now_ns;
    struct stream *stream = CONTAINER_OF(item, struct stream, item);
    int work = stream->pending;
    stream->pending = 0;
    stream->visits++;
    ++*(int *)context;
    return work;
}

static void a_sweep_spares_idle_streams_and_misses_none(void **state)
{
    (void)state;
    struct random random = {3};
    struct sweep sweep = {0};
    struct stream streams[ITEMS] = {0};
    int64_t now_ns = 0;
    int visits = 0;
    for (int i = 0; i < ITEMS; i++)
        sweep_touch(&sweep, &streams[i].item, now_ns);

    for (int round = 0; round < 50; round++) {
        sweep_run(&sweep, now_ns += 2 * SWEEP_COOLING_NS, visit, &visits);
        assert_int_equal(sweep.hot_count, 0);
        visits = 0;
        sweep_run(&sweep, now_ns += MICROSECOND_NS, visit, &visits);
        assert_in_range(visits, 1, SWEEP_LEAST_COLD_VISITS + 1);

        int woken = 0;
        for (int i = 0; i < ITEMS; i++)
            woken += streams[i].pending = random_below(&random, 4) == 0;
        sweep_hurry(&sweep);
        assert_int_equal(sweep_run(&sweep, now_ns, visit, &visits), woken);
        assert_int_equal(sweep.hot_count, woken);
    }
    for (int i = 0; i < ITEMS; i++)
        sweep_remove(&sweep, &streams[i].item);
    assert_int_equal(sweep.all.count + sweep.hot_count, 0);
    sweep_free(&sweep);
}

static void a_round_of_ten_thousand_idle_streams_takes_between_15_and_20_ms(void **state)
{
    (void)state;
    enum { STREAMS = 10000 };
    struct stream *streams = memory_new(STREAMS * sizeof *streams);
    struct sweep sweep = {0};
    for (int i = 0; i < STREAMS; i++) {
        sweep_touch(&sweep, &streams[i].item, 0);
        sweep_cool(&sweep, &streams[i].item);
    }
    int64_t now_ns = 0;
    for (int visits = 0; visits < STREAMS;)
        sweep_run(&sweep, now_ns += 100 * MICROSECOND_NS, visit, &visits);
    assert_in_range(now_ns, 15 * MILLISECOND_NS, 20 * MILLISECOND_NS);
    sweep_free(&sweep);
    free(streams);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(map_agrees_with_an_array),
        cmocka_unit_test(deadlines_come_out_earliest_first),
        cmocka_unit_test(a_list_lets_its_walker_remove),
        cmocka_unit_test(a_sweep_spares_idle_streams_and_misses_none),
        cmocka_unit_test(a_round_of_ten_thousand_idle_streams_takes_between_15_and_20_ms),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
