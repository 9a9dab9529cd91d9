/* The simulator's own promises. These few seeds are also the ones that the sanitizers see. */
#include "search/search.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#include <stdlib.h>

enum { SEEDS = 40 };

static uint64_t digest_of(uint64_t seed)
{
    if (!search_run(seed))
        fail_msg("seed %lu failed %s", seed, machine.failure);
    return machine.digest;
}

static void a_seed_runs_the_same_whatever_ran_before_it(void **state)
{
    (void)state;
    uint64_t digests[SEEDS];
    for (uint64_t seed = 0; seed < SEEDS; seed++)
        digests[seed] = digest_of(seed);
    for (uint64_t seed = SEEDS - 1; seed > 0; seed--) {
        if (digest_of(seed) != digests[seed])
            fail_msg("seed %lu runs otherwise after seed %lu than after seed %lu", seed, seed + 1,
                     seed - 1);
        assert_int_not_equal(digests[seed], digests[seed - 1]);
    }
}

static void leak(void *process)
{
    static void *volatile block;
    block = malloc(1);
    assert_non_null(block);
    process_exit(process);
}

static void a_process_that_exits_with_memory_fails_the_run(void **state)
{
    (void)state;
    static struct process process;
    machine_reset(1);
    process_start(&process, &machine.hosts[0]);
    task_start(&process, "leaker", leak, &process);
    assert_false(machine_run(machine.now_ns + SECONDS));
    assert_non_null(strstr(machine.failure, "left 1 blocks"));
}

/* A driver may die inside any call of its start, and the next one must start all the same. */
static void a_driver_killed_at_any_point_of_its_start_is_replaced(void **state)
{
    (void)state;
    struct node *node = &world.nodes[0];
    for (int64_t calls = 1;; calls++) {
        world_reset(1, 1);
        node_launch(node, false)->process.steps_until_death = calls;
        assert_true(machine_run(machine.now_ns + MS));
        if (node_is_running(node)) {
            assert_true(calls > 10);
            break;
        }
        assert_int_equal(node_daemon_count(node), 0);
        if (!world_start_drivers() || !world_wind_down(SECONDS))
            fail_msg("after a death in call %ld: %s", calls, machine.failure);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_seed_runs_the_same_whatever_ran_before_it),
        cmocka_unit_test(a_process_that_exits_with_memory_fails_the_run),
        cmocka_unit_test(a_driver_killed_at_any_point_of_its_start_is_replaced),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    machine_reset(0);
    return failures;
}
