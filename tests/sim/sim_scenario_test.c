/* Situations in which drivers have failed their users, staged in virtual time so that slowness
 * fails too. */
#include "stage.h"

#include "shm/loss_report.h"
#include "wire/control.h"
#include "wire/data.h"

#define UNICAST "aeron:udp?endpoint=10.0.0.2:40000|term-length=1m"
#define MULTICAST "aeron:udp?endpoint=239.1.1.1:40000"
#define SEEDS 10

/* Publisher on host 0, reader on host 1, and what the tap knows. */
static struct stage {
    struct actor *publisher, *reader;
    int64_t round_trip_ns;
    struct wire_data first; /* The first data header of the stream. */
    int64_t high_offset;    /* The end of all that was sent. The streams stay in one term. */
    int64_t lose_from, lose_to;
    int repairs_to_lose;
    int64_t lost_length;
    int32_t widest_window;
} stage;

static void set_up_world(uint64_t seed, int node_count, int64_t round_trip_ns)
{
    stage = (struct stage){.round_trip_ns = round_trip_ns};
    start_world(seed, node_count, round_trip_ns);
}

static const char *message_is_missing(void)
{
    const struct view *view = &stage.reader->views[0];
    if (stage.publisher->quota > 0 || !view->image)
        return "not all is offered";
    return view_owed(view) ? phrase("%ld is missing", view_owed(view)->start_position) : NULL;
}

static void deliver_within(double round_trips)
{
    must(world_await("delivery", message_is_missing,
                     (int64_t)(round_trips * (double)stage.round_trip_ns)));
}

/* Loses the first copy of each datagram in the chosen range, and then some of its repairs. */
static bool tap(const struct datagram *datagram)
{
    struct wire_data header;
    size_t length = (size_t)datagram->length;
    if (!wire_type_is_data(wire_type_of(datagram->bytes, length)) ||
        !wire_data_decode(datagram->bytes, length, &header) || header.header.frame_length == 0 ||
        header.stream_id != 1)
        return true;
    if (stage.high_offset == 0)
        stage.first = header;
    int64_t end = header.term_offset + datagram->length -
                  (header.header.type == WIRE_SLICE ? WIRE_DATA_HEADER_LENGTH : 0);
    bool is_repair = end <= stage.high_offset;
    stage.high_offset = max_i64(stage.high_offset, end);
    if (is_repair)
        return stage.repairs_to_lose-- <= 0;
    bool is_lost = end > stage.lose_from && end <= stage.lose_to;
    stage.lost_length += is_lost ? end - header.term_offset : 0;
    return !is_lost;
}

/* Leaves a stream that has carried one message and is quiet. */
static void connect_stream(const char *channel)
{
    struct flow *flow = world_add_flow();
    machine.tap = tap;
    stage.reader = add_actor(1, flow, false, channel);
    stage.publisher = add_actor(0, flow, true, channel);
    offer(stage.publisher, 1, 0);
    must(world_await("a connection", message_is_missing, 3 * SECONDS));
    run_for(4 * stage.round_trip_ns + between(0, 100 * MS));
    stage.reader->worst_delay_ns = 0;
}

/* Of the messages yet to be offered, counted from 0. */
static void lose_message(int index)
{
    stage.lose_to = stage.high_offset + (index + 1) * (FULL_LENGTH + FRAME_HEADER_LENGTH);
    stage.lose_from = stage.lose_to - FULL_LENGTH;
}

static struct loss_report_entry loss_entry(int node)
{
    const struct file *file =
        file_find(world.nodes[node].host, DRIVER_DIRECTORY "/" LOSS_REPORT_FILE_NAME);
    struct loss_report_entry entry;
    assert_true(
        loss_report_next(file_bytes(file), (int32_t)file_length(file), &(int32_t){0}, &entry));
    return entry;
}

static void lose_in_bursts(int from, int to)
{
    struct link *link = &machine.hosts[from].links[to];
    link->burst_rate = 0.03;
    link->burst_length = 5;
}

static void all_gaps_in_a_window_are_repaired_in_one_round_trip(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        set_up_world(seed, 2, 250 * MS);
        connect_stream(UNICAST "|rcv-wnd=512k"); /* All 300 messages fit in one window. */
        lose_in_bursts(0, 1);
        offer(stage.publisher, 300, 0);
        run_for(MS);
        machine.hosts[0].links[1] = (struct link){.delay_ns = stage.round_trip_ns / 2};
        deliver_within(3);
        assert_true(loss_entry(1).observations >= 3);
    }
}

static void a_long_path_that_also_loses_repairs_recovers_in_a_few_round_trips(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        set_up_world(seed, 2, 250 * MS);
        connect_stream(UNICAST);
        lose_in_bursts(0, 1);
        lose_in_bursts(1, 0);
        offer(stage.publisher, 300, 0);
        deliver_within(10);
        assert_true(node_counter(&world.nodes[0], SYSTEM_RETRANSMITTED_BYTES) < 100 * 1408);
    }
}

static void the_last_datagram_of_a_burst_does_not_wait_for_a_heartbeat(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        set_up_world(seed, 2, MS);
        connect_stream(UNICAST);
        lose_message(9);
        offer(stage.publisher, 10, 0);
        deliver_within(5);
        assert_true(stage.lost_length > 0);
    }
}

static void a_lost_repair_does_not_wait_for_a_linger(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        set_up_world(seed, 2, MS);
        connect_stream(UNICAST);
        lose_message(4);
        stage.repairs_to_lose = 1;
        offer(stage.publisher, 10, 0);
        deliver_within(6);
        assert_true(stage.repairs_to_lose < 0);
    }
}

static void an_overrun_unreliable_reader_rejoins_at_once_and_the_loss_is_recorded(void **state)
{
    (void)state;
    set_up_world(1, 3, MS);
    struct flow *flow = world_add_flow();
    flow->reliable = false;
    const struct actor *fast = add_actor(2, flow, false, MULTICAST "|reliable=false");
    stage.reader = add_actor(1, flow, false, MULTICAST "|reliable=false");
    stage.publisher = add_actor(0, flow, true, MULTICAST);
    offer(stage.publisher, 3000, 200 * US);
    run_for(300 * MS);
    assert_true(stage.reader->delivered > 0);

    int64_t delivered = fast->delivered;
    task_stall(stage.reader->task, machine.now_ns + 100 * MS);
    run_for(100 * MS);
    assert_true((fast->delivered - delivered) * FULL_LENGTH > 5 * 64 * KIB);
    int64_t resumed_ns = machine.now_ns;
    run_for(5 * stage.round_trip_ns);
    assert_true(stage.reader->views[0].last_offered_ns > resumed_ns);
    assert_true(loss_entry(1).bytes_lost > 4 * 64 * KIB);
}

static void send_from_nowhere(const uint8_t *bytes, size_t length, const char *host, int sender)
{
    struct datagram datagram = {.source = host_address(MAX_HOSTS - 1, ADDRESS_IPV4),
                                .bytes = bytes,
                                .length = (int32_t)length};
    datagram.source.port = (uint16_t)(30000 + sender);
    address_parse_host(host, &datagram.destination);
    datagram.destination.port = 40000;
    network_inject(&datagram);
}

static void a_storm_of_naks_is_bounded_and_starves_nothing(void **state)
{
    (void)state;
    enum { RANGE = 10 * 1408, RECEIVERS = 50, STORM_MS = 100 };
    set_up_world(1, 2, MS);
    connect_stream(MULTICAST "|term-length=1m");
    struct flow *other = world_add_flow();
    struct actor *other_reader = add_actor(1, other, false, MULTICAST);
    struct actor *other_publisher = add_actor(0, other, true, MULTICAST);
    offer(stage.publisher, 20, 0);
    run_for(SECONDS);

    struct wire_nak nak = {.session_id = stage.first.session_id,
                           .stream_id = 1,
                           .term_id = stage.first.term_id,
                           .length = RANGE};
    uint8_t bytes[WIRE_CONTROL_CAPACITY];
    size_t length = wire_nak_encode(bytes, &nak);
    offer(stage.publisher, STORM_MS, MS);
    offer(other_publisher, STORM_MS, MS);
    for (int i = 0; i < STORM_MS * RECEIVERS * 4; i++) {
        send_from_nowhere(bytes, length, "239.1.1.2", i % RECEIVERS);
        run_for(MS / RECEIVERS / 4);
    }
    deliver_within(3);
    assert_int_equal(other_reader->delivered, STORM_MS);
    assert_in_range(stage.reader->worst_delay_ns, 0, stage.round_trip_ns);
    assert_in_range(other_reader->worst_delay_ns, 0, stage.round_trip_ns);
    /* Asked for 20,000 times, and sent at most once a round trip. */
    assert_in_range(node_counter(&world.nodes[0], SYSTEM_RETRANSMITTED_BYTES), RANGE,
                    (STORM_MS + 1) * RANGE);
}

static void a_gap_that_is_asked_for_again_and_again_is_reported_once(void **state)
{
    (void)state;
    set_up_world(1, 2, MS);
    connect_stream(MULTICAST);
    lose_message(4);
    stage.repairs_to_lose = 5;
    offer(stage.publisher, 10, 0);
    deliver_within(500);
    assert_true(node_counter(&world.nodes[1], SYSTEM_NAKS_SENT) > 5);
    assert_int_equal(loss_entry(1).observations, 1);
    assert_int_equal(loss_entry(1).bytes_lost, stage.lost_length);
}

static int64_t destinations_after_status(int32_t term_offset)
{
    const struct skua_publication *publication = stage.publisher->publication;
    struct wire_sm_message status = {
        .frame = {.session_id = skua_publication_session_id(publication),
                  .stream_id = 1,
                  .term_id = skua_publication_initial_term_id(publication),
                  .term_offset = term_offset,
                  .window = 4096,
                  .receiver_id = 1}};
    uint8_t bytes[WIRE_CONTROL_CAPACITY];
    send_from_nowhere(bytes, wire_sm_encode(bytes, &status), "10.0.0.1", 0);
    run_for(10 * MS);

    struct counter_info info = {.id = -1};
    while (info.type_id != COUNTER_TYPE_DESTINATIONS)
        assert_true(counters_next(&world.nodes[0].cnc.counters, info.id + 1, &info));
    return info.value;
}

static void a_far_status_message_makes_no_connection_and_no_destination(void **state)
{
    (void)state;
    set_up_world(1, 1, MS);
    stage.publisher = add_actor(0, world_add_flow(), true,
                                "aeron:udp?control=10.0.0.1:40000|control-mode=dynamic");
    run_for(10 * MS);
    assert_int_equal(destinations_after_status(32 * KIB + 32), 0);
    assert_false(skua_publication_is_connected(stage.publisher->publication));
    assert_int_equal(node_counter(&world.nodes[0], SYSTEM_STATUS_MESSAGES_REJECTED), 1);

    assert_int_equal(destinations_after_status(0), 1);
    assert_true(skua_publication_is_connected(stage.publisher->publication));
}

static void assert_heartbeat_is_fresh(const struct node *node)
{
    int64_t age_ms =
        (machine.now_ns + node->host->wall_offset_ns) / MS - cnc_heartbeat_ms(&node->cnc);
    assert_in_range(age_ms, 0, 10);
}

/* A client that was told of a time-out has failed the world already. */
static void assert_stream_is_undisturbed(void)
{
    run_for(30 * SECONDS);
    offer(stage.publisher, 10, 0);
    deliver_within(2);
    assert_int_equal(stage.reader->images_lost, 0);
    EACH_NODE (node)
        assert_int_equal(node_counter(node, SYSTEM_CLIENT_TIMEOUTS), 0);
}

static void a_step_of_the_wall_clock_expires_nobody(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        set_up_world(seed, 2, MS);
        connect_stream(UNICAST);
        run_for(between(0, 2 * SECONDS));
        EACH_NODE (node)
            node->host->wall_offset_ns += (seed % 2 ? 3600 : -3600) * SECONDS;
        /* The heartbeat is written once a millisecond, by a conductor that polls as often. */
        run_for(MS);
        EACH_NODE (node)
            node_stir(node);
        run_for(MS);
        EACH_NODE (node)
            assert_heartbeat_is_fresh(node);
        assert_stream_is_undisturbed();
    }
}

static void a_driver_that_is_stopped_and_continued_expires_nobody(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        set_up_world(seed, 2, MS);
        world.driver_timeout_ms = 120000;
        struct flow *flow = world_add_flow();
        stage.reader = add_actor(0, flow, false, "aeron:ipc");
        stage.publisher = add_actor(0, flow, true, "aeron:ipc");
        run_for(SECONDS + between(0, SECONDS));

        int64_t continued_ns = machine.now_ns + 60 * SECONDS;
        node_stall(&world.nodes[0], continued_ns);
        /* When a whole container is frozen, the driver may be the first to thaw. */
        if (seed % 2) {
            EACH_ACTOR (actor)
                task_stall(actor->task, continued_ns + 100 * MS);
        }
        run_for(60 * SECONDS + MS);
        assert_heartbeat_is_fresh(&world.nodes[0]);
        assert_stream_is_undisturbed();
    }
}

/* Adds a stream of its own, and keeps the staged one busy for `duration_ns`. */
static void assert_nobody_waits(int64_t duration_ns)
{
    offer(stage.publisher, (int32_t)(duration_ns / (20 * MS)), 20 * MS);
    for (int i = 0; i < 8; i++) {
        const struct actor *newcomer = add_actor(0, &world.flows[1], true, "aeron:ipc");
        run_for(duration_ns / 8);
        assert_true(newcomer->ready);
        assert_in_range(newcomer->ready_ns - newcomer->start_ns, 0, MS);
    }
    deliver_within(25);
    assert_in_range(stage.reader->worst_delay_ns, 0, stage.round_trip_ns);
}

static void nobody_waits_while_a_huge_log_is_created_or_deleted(void **state)
{
    (void)state;
    set_up_world(1, 2, MS);
    connect_stream(UNICAST);
    world_add_flow();
    struct computer *host = world.nodes[0].host;
    int64_t storage_before = host->storage_used;
    host->storage_ns_per_mib = MS / 2;
    struct actor *giant =
        add_actor(0, world_add_flow(), true, "aeron:ipc?term-length=1g|sparse=false");
    assert_nobody_waits(5 * SECONDS);
    assert_true(giant->ready);
    assert_true(giant->ready_ns - giant->start_ns > SECONDS);

    actor_dismiss(giant, DEPART_CLOSE);
    assert_nobody_waits(12 * SECONDS);
    assert_true(host->storage_used < storage_before + 10 * MIB);
}

static void nobody_waits_while_a_look_up_hangs(void **state)
{
    (void)state;
    set_up_world(1, 2, MS);
    world.driver_timeout_ms = 60000;
    connect_stream(UNICAST);
    world_add_flow();
    world.nodes[0].host->lookup_ns = 8 * SECONDS;
    const struct actor *named = add_actor(0, world_add_flow(), true, "aeron:udp?endpoint=host1:1");
    assert_nobody_waits(7 * SECONDS);
    assert_false(named->ready);
    run_for(2 * SECONDS);
    assert_true(named->ready);
}

static bool note_window(const struct datagram *datagram)
{
    struct wire_sm_message sm;
    size_t length = (size_t)datagram->length;
    if (wire_type_of(datagram->bytes, length) == WIRE_SM &&
        wire_sm_decode(datagram->bytes, length, &sm))
        stage.widest_window = max_i32(stage.widest_window, sm.frame.window);
    return true;
}

/* The path is so long that the window would otherwise grow to half of the term. */
static void an_automatic_window_leaves_a_stock_sender_room_for_padding(void **state)
{
    (void)state;
    stage = (struct stage){.round_trip_ns = 100 * MS};
    world_reset(1, 2);
    node_set(&world.nodes[0], "skua.wire.extensions", "false");
    machine.hosts[0].links[1].delay_ns = machine.hosts[1].links[0].delay_ns = 50 * MS;
    must(world_start_drivers());
    connect_stream(UNICAST);
    machine.tap = note_window;
    offer(stage.publisher, 3000, 0);
    deliver_within(30);
    assert_int_equal(stage.widest_window, MIB / 8 * 3);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_gaps_in_a_window_are_repaired_in_one_round_trip),
        cmocka_unit_test(a_long_path_that_also_loses_repairs_recovers_in_a_few_round_trips),
        cmocka_unit_test(the_last_datagram_of_a_burst_does_not_wait_for_a_heartbeat),
        cmocka_unit_test(a_lost_repair_does_not_wait_for_a_linger),
        cmocka_unit_test(an_overrun_unreliable_reader_rejoins_at_once_and_the_loss_is_recorded),
        cmocka_unit_test(a_storm_of_naks_is_bounded_and_starves_nothing),
        cmocka_unit_test(a_gap_that_is_asked_for_again_and_again_is_reported_once),
        cmocka_unit_test(a_far_status_message_makes_no_connection_and_no_destination),
        cmocka_unit_test(a_step_of_the_wall_clock_expires_nobody),
        cmocka_unit_test(a_driver_that_is_stopped_and_continued_expires_nobody),
        cmocka_unit_test(nobody_waits_while_a_huge_log_is_created_or_deleted),
        cmocka_unit_test(nobody_waits_while_a_look_up_hangs),
        cmocka_unit_test(an_automatic_window_leaves_a_stock_sender_room_for_padding),
    };
    choose_test(argc, argv);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    machine_reset(0);
    return failures;
}
