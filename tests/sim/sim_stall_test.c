/* Corners in which a stream could stop for good. The search meets each of them only rarely. */
#include "stage.h"

#define UNICAST "aeron:udp?endpoint=10.0.0.2:40000"
#define NAMED "aeron:udp?endpoint=host1:40000"
#define MULTICAST "aeron:udp?endpoint=239.1.1.1:40000"
#define CONTROL "control=10.0.0.1:40001|control-mode=dynamic"

/* The first message trips the receiver's request for storage while none is due yet. */
static void a_sparse_image_that_starts_slowly_grows_beyond_its_first_reservation(void **state)
{
    (void)state;
    start_world(1, 2, MS);
    struct flow *flow = world_add_flow();
    const struct actor *reader = add_actor(1, flow, false, UNICAST);
    struct actor *publisher = add_actor(0, flow, true, UNICAST);
    offer(publisher, 1, 0);
    run_for(300 * MS);
    assert_int_equal(reader->delivered, 1);

    offer(publisher, 200, 0);
    run_for(100 * MS);
    assert_int_equal(reader->delivered, 201);
}

static void a_stream_ends_although_its_last_claim_never_got_a_header(void **state)
{
    (void)state;
    for (int variant = 0; variant < 4; variant++) {
        int reading_node = variant % 2;
        const char *channel = reading_node == 0 ? "aeron:ipc" : UNICAST;
        start_world(1, 2, MS);
        struct flow *flow = world_add_flow();
        const struct actor *reader = add_actor(reading_node, flow, false, channel);
        struct actor *publisher = add_actor(0, flow, true, channel);
        publisher->exclusive = variant >= 2;
        offer(publisher, 3, 0);
        run_for(300 * MS);

        actor_dismiss(publisher, DEPART_DIE_BEFORE_HEADER);
        run_for(20 * SECONDS);
        assert_int_equal(reader->delivered, 3);
        assert_int_equal(reader->images_lost, 1);
        assert_int_equal(node_counter(&world.nodes[0], SYSTEM_UNBLOCKED_PUBLICATIONS), 1);
    }
}

/* With its receiver gone, the sender never gets as far as the claim. */
static void a_spy_ahead_of_the_sender_gets_past_a_dead_claim(void **state)
{
    (void)state;
    start_world(1, 2, MS);
    struct flow *flow = world_add_flow();
    const struct actor *spy = add_actor(0, flow, false, "aeron-spy:" UNICAST);
    struct actor *reader = add_actor(1, flow, false, UNICAST "|rcv-wnd=8k");
    struct actor *publisher = add_actor(0, flow, true, UNICAST);
    run_for(300 * MS);

    actor_dismiss(reader, DEPART_DIE);
    offer(publisher, 10, 0);
    run_for(10 * MS);
    actor_dismiss(publisher, DEPART_DIE_IN_CLAIM);
    run_for(20 * SECONDS);
    assert_int_equal(spy->delivered, 10);
    assert_int_equal(spy->images_lost, 1);
}

/* The publication gives up draining when its only receiver goes, and then another one comes. */
static void a_reader_that_joins_a_lingering_publication_sees_its_end(void **state)
{
    (void)state;
    const char *cast = "aeron:udp?" CONTROL, *member = UNICAST "|" CONTROL "|rcv-wnd=8k";
    for (int variant = 0; variant < 2; variant++) {
        start_world(1, 2, MS);
        struct flow *flow = world_add_flow();
        struct actor *first = add_actor(1, flow, false, member);
        struct actor *publisher = add_actor(0, flow, true, cast);
        run_for(300 * MS);
        first->next_burst_ns = NEVER_NS;
        offer(publisher, 15, 0);
        run_for(10 * MS);
        actor_dismiss(publisher, variant == 0 ? DEPART_CLOSE : DEPART_DIE_IN_CLAIM);
        run_for(12 * SECONDS);
        actor_dismiss(first, DEPART_CLOSE);
        run_for(2 * SECONDS);

        const struct actor *late = add_actor(1, flow, false, member);
        run_for(4 * SECONDS);
        assert_true(late->delivered > 0);
        assert_int_equal(late->images_lost, 1);
    }
}

/* The range of distances spans the furthest that the sender can repair. */
static void an_image_that_its_group_has_outrun_is_repaired_or_ends(void **state)
{
    (void)state;
    for (int32_t missed = 27; missed <= 36; missed++) {
        start_world(1, 3, MS);
        struct flow *flow = world_add_flow();
        flow->lossless = false;
        const struct actor *fast = add_actor(2, flow, false, MULTICAST);
        const struct actor *slow = add_actor(1, flow, false, MULTICAST);
        struct actor *publisher = add_actor(0, flow, true, MULTICAST);
        run_for(300 * MS);

        machine.hosts[0].links[1].cut = true;
        offer(publisher, missed, 0);
        run_for(100 * MS);
        assert_int_equal(fast->delivered, missed);
        machine.hosts[0].links[1].cut = false;
        run_for(15 * SECONDS);
        assert_true(slow->delivered == missed || slow->images_lost == 1);
    }
}

/* Too far behind for its status messages to be believed, but near enough to be repaired. */
static void a_dynamic_destination_that_joins_far_behind_is_repaired_or_ends(void **state)
{
    (void)state;
    for (int32_t missed = 22; missed <= 32; missed++) {
        start_world(1, 3, MS);
        struct flow *flow = world_add_flow();
        flow->lossless = false;
        add_actor(2, flow, false, "aeron:udp?endpoint=10.0.0.3:40000|" CONTROL);
        const struct actor *slow = add_actor(1, flow, false, UNICAST "|" CONTROL);
        struct actor *publisher = add_actor(0, flow, true, "aeron:udp?" CONTROL);
        run_for(300 * MS);

        /* The sender forgets it, and its image stays. */
        machine.hosts[1].links[0].cut = true;
        run_for(4900 * MS);
        machine.hosts[0].links[1].cut = true;
        offer(publisher, missed, 0);
        run_for(500 * MS);
        machine.hosts[0].links[1].cut = machine.hosts[1].links[0].cut = false;
        run_for(15 * SECONDS);
        assert_true(slow->delivered == missed || slow->images_lost == 1);
    }
}

static void an_untethered_reader_does_not_hold_up_the_end_of_a_stream(void **state)
{
    (void)state;
    for (int reading_node = 0; reading_node < 2; reading_node++) {
        const char *channel = reading_node == 0 ? "aeron:ipc?alias=x" : UNICAST;
        start_world(1, 2, MS);
        struct flow *flow = world_add_flow();
        const struct actor *reader = add_actor(reading_node, flow, false, channel);
        struct actor *idler =
            add_actor(reading_node, flow, false, phrase("%s|tether=false", channel));
        struct actor *publisher = add_actor(0, flow, true, channel);
        idler->untethered = true;
        run_for(300 * MS);

        idler->next_burst_ns = NEVER_NS;
        offer(publisher, 21, 0);
        run_for(10 * MS);
        actor_dismiss(publisher, DEPART_CLOSE);
        run_for(30 * SECONDS);
        assert_int_equal(reader->delivered, 21);
        assert_int_equal(reader->images_lost, 1);
    }
}

static void a_rejection_does_not_clean_a_log_under_a_reader_that_has_yet_to_hear(void **state)
{
    (void)state;
    start_world(1, 1, MS);
    struct flow *flow = world_add_flow();
    flow->lossless = false;
    struct actor *fast = add_actor(0, flow, false, "aeron:ipc");
    struct actor *slow = add_actor(0, flow, false, "aeron:ipc");
    struct actor *publisher = add_actor(0, flow, true, "aeron:ipc");
    run_for(300 * MS);

    task_stall(slow->task, machine.now_ns + SECONDS);
    offer(publisher, 20, 0);
    run_for(10 * MS);
    world.errors_expected = true;
    fast->rejects_image = true;
    offer(publisher, 1, 0);
    run_for(100 * MS);
    assert_int_equal(fast->images_lost, 1);
    assert_int_equal(slow->delivered, 0);
    assert_true(frame_length(log_frame(&slow->views[0].probe.log, 0)) > 0);
}

/* The removal of the old image makes the receiver forget that it has asked for the new one. */
static void a_session_gets_one_image_although_its_last_one_goes_meanwhile(void **state)
{
    (void)state;
    start_world(1, 3, MS);
    struct flow *flow = world_add_flow();
    struct actor *old_reader = add_actor(1, flow, false, UNICAST);
    struct actor *old_publisher = add_actor(0, flow, true, UNICAST "|session-id=7");
    run_for(300 * MS);
    actor_dismiss(old_publisher, DEPART_CLOSE);
    run_for(1000 * MS);

    const struct actor *reader = add_actor(1, flow, false, UNICAST);
    run_for(10 * MS);
    world.nodes[1].host->files_blocked_until_ns = machine.now_ns + SECONDS;
    add_actor(2, flow, true, UNICAST "|session-id=7");
    run_for(50 * MS);
    actor_dismiss(old_reader, DEPART_CLOSE);
    run_for(1500 * MS);
    assert_int_equal(skua_subscription_image_count(reader->subscription), 1);
}

/* Its one page gives a window too short for a datagram, so nothing would arrive to ask for more. */
static void an_image_whose_credit_ends_while_its_log_is_made_still_gets_storage(void **state)
{
    (void)state;
    world_reset(1, 2);
    world.errors_expected = true;
    struct computer *host = world.nodes[1].host;
    world.nodes[1].capacities.shared_reserve_length = 1;
    host->has_logs_on_credit = true;
    must(world_start_drivers());
    struct flow *flow = world_add_flow();
    const struct actor *reader = add_actor(1, flow, false, UNICAST);
    run_for(10 * MS);

    for (int i = 0; i < WORKER_COUNT; i++)
        task_stall(world.nodes[1].daemon->worker_tasks[i], machine.now_ns + 100 * MS);
    struct actor *publisher = add_actor(0, flow, true, UNICAST "|mtu=8192");
    publisher->min_length = publisher->max_length = 8000;
    offer(publisher, 3, 0);
    run_for(20 * MS);
    host->storage_full = true;
    node_stir(&world.nodes[1]);
    run_for(70 * MS);
    host->storage_full = false;
    run_for(SECONDS);
    assert_int_equal(reader->delivered, 3);
}

/* The sender is far ahead from the start, so the high-water mark stands still while the reader
 * catches up. Some lead leaves it less than a datagram short of the end of the log's storage. */
static void a_reader_that_catches_up_with_the_end_of_its_storage_gets_more(void **state)
{
    (void)state;
    for (int32_t lead = 12; lead <= 22; lead++) {
        start_world(1, 2, 20 * MS);
        struct flow *flow = world_add_flow();
        struct actor *reader = add_actor(1, flow, false, UNICAST "|rcv-wnd=8192");
        add_actor(0, flow, false, "aeron-spy:" UNICAST);
        run_for(10 * MS);
        reader->next_burst_ns = machine.now_ns + 500 * MS;
        struct actor *publisher = add_actor(0, flow, true, UNICAST "|ssc=true");
        run_for(5 * MS);
        offer(publisher, lead, 0);
        run_for(SECONDS);
        offer(publisher, 10, 0);
        run_for(SECONDS);
        assert_int_equal(reader->delivered, lead + 10);
    }
}

/* A worker that offers a busy CPU after every piece reserves 8 MB/s here. A stock publisher takes
 * its own page faults, and so would never wait for that. */
static void a_first_lap_is_not_held_to_the_pace_of_a_polite_worker(void **state)
{
    (void)state;
    enum { LAP = 3 * MIB / FULL_LENGTH };
    for (int variant = 0; variant < 4; variant++) {
        int reading_node = variant % 2;
        const char *channel =
            reading_node == 0 ? "aeron:ipc?term-length=1m" : UNICAST "|term-length=1m";
        world_reset(1, 2);
        EACH_NODE (node) {
            node->host->has_logs_on_credit = true;
            node->host->offered_turn_ns = MS;
            if (variant >= 2)
                node->capacities.shared_reserve_length = 1;
        }
        must(world_start_drivers());
        struct flow *flow = world_add_flow();
        const struct actor *reader = add_actor(reading_node, flow, false, channel);
        struct actor *publisher = add_actor(0, flow, true, channel);
        offer(publisher, LAP, 0);
        run_for(60 * MS);
        assert_int_equal(reader->delivered, LAP);
    }
}

/* A log on credit may run only two terms beyond the storage that has really been given back. The
 * calls begin to fail at many places, so that at some the failed task has only that to do. */
static void a_log_on_credit_moves_again_after_it_has_failed_to_give_storage_back(void **state)
{
    (void)state;
    for (int32_t lead = 0; lead < 200; lead += 4) {
        world_reset(1, 1);
        world.errors_expected = true;
        struct computer *host = world.nodes[0].host;
        world.nodes[0].capacities.shared_reserve_length = 1;
        host->has_logs_on_credit = true;
        must(world_start_drivers());
        struct flow *flow = world_add_flow();
        const struct actor *reader = add_actor(0, flow, false, "aeron:ipc");
        struct actor *publisher = add_actor(0, flow, true, "aeron:ipc");
        offer(publisher, lead, 100 * US);
        run_for(50 * MS);

        host->storage_used += host->storage_capacity / 5 * 4;
        host->failure_rates[CALL_RESERVE] = 1;
        offer(publisher, 300, 100 * US);
        run_for(200 * MS);
        host->failure_rates[CALL_RESERVE] = 0;
        run_for(500 * MS);
        assert_int_equal(reader->delivered, lead + 300);
    }
}

static void a_destination_whose_name_did_not_resolve_is_soon_looked_up_again(void **state)
{
    (void)state;
    start_world(1, 2, MS);
    world.errors_expected = true;
    struct flow *flow = world_add_flow();
    const struct actor *reader = add_actor(1, flow, false, UNICAST);
    world.nodes[0].host->failure_rates[CALL_LOOK_UP] = 1;
    struct actor *publisher = add_actor(0, flow, true, "aeron:udp?control-mode=manual");
    strcpy(publisher->destinations[publisher->destination_count++], NAMED);
    offer(publisher, 1, 0);
    run_for(500 * MS);
    assert_true(publisher->ready);
    assert_int_equal(node_counter(&world.nodes[0], SYSTEM_ERRORS), 0);

    world.nodes[0].host->failure_rates[CALL_LOOK_UP] = 0;
    run_for(1500 * MS);
    assert_int_equal(reader->delivered, 1);
}

/* The publisher is told before the commit, and the recovery then finds no reader until the command
 * has run again. The look-up of a name makes that take a while. */
static void a_crash_just_as_a_local_reader_joins_disconnects_no_publisher(void **state)
{
    (void)state;
    int deaths = 0;
    for (uint64_t seed = 1; seed <= 60; seed++) {
        start_world(seed, 2, MS);
        struct node *node = &world.nodes[0];
        struct flow *flow = world_add_flow();
        struct actor *publisher = add_actor(0, flow, true, NAMED "|ssc=true");
        run_for(10 * MS);

        node->host->lookup_ns = 10 * MS;
        struct actor *reader = add_actor(0, flow, false, "aeron-spy:" NAMED);
        run_for(5 * MS);
        node->daemon->doom = DOOM_COMMIT;
        run_for(10 * MS);
        if (node_is_running(node) || !log_is_connected(&publisher->probe.log))
            continue;
        deaths++;
        node_launch(node, true);
        for (int i = 0; i < 100 && !reader->ready; i++) {
            run_for(MS);
            assert_true(log_is_connected(&publisher->probe.log));
        }
        offer(publisher, 1, 0);
        run_for(2 * SECONDS);
        assert_int_equal(reader->delivered, 1);

        actor_dismiss(reader, DEPART_CLOSE);
        run_for(2 * SECONDS);
        assert_false(log_is_connected(&publisher->probe.log));
    }
    assert_true(deaths > 5);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sparse_image_that_starts_slowly_grows_beyond_its_first_reservation),
        cmocka_unit_test(a_stream_ends_although_its_last_claim_never_got_a_header),
        cmocka_unit_test(a_spy_ahead_of_the_sender_gets_past_a_dead_claim),
        cmocka_unit_test(a_reader_that_joins_a_lingering_publication_sees_its_end),
        cmocka_unit_test(an_image_that_its_group_has_outrun_is_repaired_or_ends),
        cmocka_unit_test(a_dynamic_destination_that_joins_far_behind_is_repaired_or_ends),
        cmocka_unit_test(an_untethered_reader_does_not_hold_up_the_end_of_a_stream),
        cmocka_unit_test(a_rejection_does_not_clean_a_log_under_a_reader_that_has_yet_to_hear),
        cmocka_unit_test(a_session_gets_one_image_although_its_last_one_goes_meanwhile),
        cmocka_unit_test(an_image_whose_credit_ends_while_its_log_is_made_still_gets_storage),
        cmocka_unit_test(a_first_lap_is_not_held_to_the_pace_of_a_polite_worker),
        cmocka_unit_test(a_log_on_credit_moves_again_after_it_has_failed_to_give_storage_back),
        cmocka_unit_test(a_destination_whose_name_did_not_resolve_is_soon_looked_up_again),
        cmocka_unit_test(a_crash_just_as_a_local_reader_joins_disconnects_no_publisher),
        cmocka_unit_test(a_reader_that_catches_up_with_the_end_of_its_storage_gets_more),
    };
    choose_test(argc, argv);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    machine_reset(0);
    return failures;
}
