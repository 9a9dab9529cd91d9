/* Moments for a take-over that the search comes upon too rarely to guard. */
#include "stage.h"

#define CHANNEL "aeron:udp?endpoint=10.0.0.2:40000"

static void take_over(struct node *node)
{
    const struct daemon *successor = node_launch(node, true);
    for (int i = 0; i < 100000 && node->daemon != successor; i++)
        run_for(US);
    assert_int_equal(node->take_overs, 1);
}

static void an_image_that_waits_for_storage_resumes_under_the_new_driver(void **state)
{
    (void)state;
    start_world(1, 2, MS);
    world.errors_expected = true;
    struct node *node = &world.nodes[1];
    struct flow *flow = world_add_flow();
    const struct actor *reader = add_actor(1, flow, false, CHANNEL);
    struct actor *publisher = add_actor(0, flow, true, CHANNEL);
    run_for(200 * MS);

    node->host->storage_full = true;
    offer(publisher, 100, 0);
    run_for(100 * MS);
    take_over(node);
    run_for(100 * MS);
    assert_in_range(reader->delivered, 1, 99);

    node->host->storage_full = false;
    run_for(300 * MS);
    assert_int_equal(reader->delivered, 100);
}

static void an_add_waits_for_a_port_that_only_the_old_driver_still_holds(void **state)
{
    (void)state;
    start_world(1, 2, MS);
    struct node *node = &world.nodes[1];
    struct flow *flow = world_add_flow();
    struct actor *first = add_actor(1, flow, false, CHANNEL);
    run_for(10 * MS);

    struct task *old = node->daemon->agents[ROLE_CONDUCTOR].task;
    old->latency_ns = MS;
    take_over(node);
    task_stall(old, machine.now_ns + 100 * MS);
    actor_dismiss(first, DEPART_CLOSE);
    run_for(10 * MS);
    const struct actor *second = add_actor(1, flow, false, CHANNEL);
    run_for(10 * MS);
    assert_false(second->ready);
    run_for(1100 * MS);
    assert_true(second->ready);
}

static void a_log_that_a_dead_driver_had_ended_is_given_to_no_new_publisher(void **state)
{
    (void)state;
    int deaths = 0;
    for (uint64_t seed = 1; seed <= 40; seed++) {
        start_world(seed, 1, MS);
        struct node *node = &world.nodes[0];
        struct flow *flow = world_add_flow();
        struct actor *first = add_actor(0, flow, true, "aeron:ipc");
        run_for(10 * MS);
        actor_dismiss(first, DEPART_CLOSE);
        run_for(10 * MS);

        /* The next commit is the one that removes the closed client. */
        node->daemon->doom = DOOM_COMMIT;
        run_for(1500 * MS);
        if (node_is_running(node))
            continue;
        deaths++;
        const struct actor *second = add_actor(0, flow, true, "aeron:ipc");
        run_for(10 * MS);
        node_launch(node, true);
        run_for(10 * MS);
        assert_true(second->ready);
        assert_int_equal(log_end_of_stream(&second->probe.log), INT64_MAX);
    }
    assert_true(deaths > 10);
}

static void a_socket_that_the_new_driver_cannot_watch_at_first_is_read_later(void **state)
{
    (void)state;
    start_world(1, 2, MS);
    world.errors_expected = true;
    struct node *node = &world.nodes[1];
    struct flow *flow = world_add_flow();
    const struct actor *reader = add_actor(1, flow, false, CHANNEL);
    struct actor *publisher = add_actor(0, flow, true, CHANNEL);
    run_for(200 * MS);

    node->host->failure_rates[CALL_WATCH] = 1;
    take_over(node);
    offer(publisher, 10, 0);
    run_for(100 * MS);
    assert_int_equal(reader->delivered, 0);

    node->host->failure_rates[CALL_WATCH] = 0;
    run_for(50 * MS);
    assert_int_equal(reader->delivered, 10);
}

static void the_time_that_a_restore_takes_cuts_off_no_untethered_reader(void **state)
{
    (void)state;
    start_world(1, 1, MS);
    struct node *node = &world.nodes[0];
    struct flow *flow = world_add_flow();
    add_actor(0, flow, false, "aeron:ipc");
    struct actor *slow = add_actor(0, flow, false, "aeron:ipc?tether=false");
    slow->untethered = true;
    struct actor *publisher =
        add_actor(0, flow, true, "aeron:ipc?untethered-window-limit-timeout=2s");
    run_for(10 * MS);
    slow->next_burst_ns = machine.now_ns + 4500 * MS;
    offer(publisher, 100, 0);
    run_for(10 * MS);

    /* The successor takes 3 s over making two longer state files. */
    node->capacities.journal_slack_length = MIB;
    node->host->storage_ns_per_mib = 750 * MS;
    process_kill(&node->daemon->process);
    node_launch(node, true);
    run_for(2900 * MS);
    assert_int_equal(node->recoveries, 0);
    run_for(4 * SECONDS);
    assert_int_equal(node->recoveries, 1);
    assert_int_equal(slow->images_lost, 0);
    assert_int_equal(slow->delivered, 100);
}

static void a_plain_restart_of_either_end_loses_no_accepted_offer(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 20; seed++) {
        start_world(seed, 2, MS);
        struct node *node = &world.nodes[seed % 2];
        struct flow *flow = world_add_flow();
        const struct actor *reader = add_actor(1, flow, false, CHANNEL);
        struct actor *publisher = add_actor(0, flow, true, CHANNEL);
        run_for(200 * MS);
        offer(publisher, 100, MS);
        run_for((int64_t)seed * 4 * MS);

        process_kill(&node->daemon->process);
        node_launch(node, false);
        run_for(SECONDS);
        assert_int_equal(node->recoveries, 1);
        assert_int_equal(reader->delivered, 100);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plain_restart_of_either_end_loses_no_accepted_offer),
        cmocka_unit_test(an_image_that_waits_for_storage_resumes_under_the_new_driver),
        cmocka_unit_test(an_add_waits_for_a_port_that_only_the_old_driver_still_holds),
        cmocka_unit_test(a_log_that_a_dead_driver_had_ended_is_given_to_no_new_publisher),
        cmocka_unit_test(a_socket_that_the_new_driver_cannot_watch_at_first_is_read_later),
        cmocka_unit_test(the_time_that_a_restore_takes_cuts_off_no_untethered_reader),
    };
    choose_test(argc, argv);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    machine_reset(0);
    return failures;
}
