/* Groups that get slices, and the receivers that join them without being able to read those. */
#include "stage.h"
#include "world/sealing.h"

#include "driver/sender/group_slices.h"
#include "protocol/galois.h"
#include "wire/control.h"
#include "wire/data.h"

#define ROUND_TRIP_NS (200 * US)

enum { SENDER, MEMBER, JOINER };
enum topology { MULTICAST, DYNAMIC, MANUAL, TOPOLOGY_COUNT };

static const char *const flow_controls[] = {"max", "min", "tagged,g:7"};

static struct stage {
    enum topology topology;
    const char *term_length;
    struct flow *flow;
    struct actor *publisher, *member, *joiner;
    int64_t slice_count;
    int64_t first_request_ns; /* When the joiner asked for a SETUP of the stream. */
    int statuses_to_lose;     /* Of the joiner. */
    int setups_to_lose;
} stage;

static bool tap(const struct datagram *datagram)
{
    struct wire_sm_message sm;
    int type = wire_type_of(datagram->bytes, (size_t)datagram->length);
    stage.slice_count += type == WIRE_SLICE;
    if (type == WIRE_SETUP)
        return stage.setups_to_lose-- <= 0;
    struct address joiner = host_address(JOINER, ADDRESS_IPV4);
    if (type != WIRE_SM || !address_same_host(&datagram->source, &joiner) ||
        !wire_sm_decode(datagram->bytes, (size_t)datagram->length, &sm))
        return true;
    if (!(sm.frame.header.flags & WIRE_SM_SEND_SETUP))
        return stage.statuses_to_lose-- <= 0;
    if (stage.first_request_ns == 0 && sm.frame.stream_id != 0)
        stage.first_request_ns = machine.now_ns;
    return true;
}

static const char *const sources[] = {
    [MULTICAST] = "endpoint=239.1.1.1:40000",
    [DYNAMIC] = "control=10.0.0.1:40001|control-mode=dynamic",
    [MANUAL] = "control-mode=manual",
};

static struct actor *add_reader(int node, const char *options)
{
    char address[64];
    snprintf(address, sizeof address, "endpoint=10.0.0.%d:40000", node + 1);
    return add_actor(node, stage.flow, false,
                     phrase("aeron:udp?%s%s",
                            stage.topology == MANUAL ? address : sources[stage.topology], options));
}

static void prepare(uint64_t seed)
{
    stage = (struct stage){.term_length = "8m"};
    world_reset(seed, 3);
    EACH_NODE (node) {
        for (int to = 0; to < world.node_count; to++)
            node->host->links[to].delay_ns = ROUND_TRIP_NS / 2;
    }
}

/* Offers bursts of uneven messages, which follow each other too closely for an early heartbeat
 * unless `pace_ns` is long. */
static void stream(int32_t count, int64_t pace_ns)
{
    offer(stage.publisher, count, pace_ns);
    stage.publisher->burst = 8;
}

static const char *message_is_missing(void)
{
    if (stage.publisher->quota > 0)
        return "not all is offered";
    const struct actor *readers[] = {stage.member, stage.joiner};
    for (size_t i = 0; i < COUNT_OF(readers) && readers[i]; i++) {
        const struct view *view = &readers[i]->views[0];
        if (!view->image || view_owed(view))
            return phrase("host%d lacks a message", readers[i]->node->host->index);
    }
    return NULL;
}

static void deliver(void)
{
    must(world_await("delivery", message_is_missing, 3 * SECONDS));
}

static bool is_sliced(void)
{
    stage.slice_count = 0;
    stream(64, 100 * US);
    deliver();
    return stage.slice_count > 0;
}

/* Leaves a group of one Skua receiver, past the time for which a SETUP keeps slices away. */
static void start_group(enum topology topology, const char *flow_control, bool has_parity)
{
    must(world_start_drivers());
    if (!machine.tap)
        machine.tap = tap;
    stage.topology = topology;
    stage.flow = world_add_flow();
    stage.member = add_reader(MEMBER, "|gtag=7");
    struct actor *publisher = stage.publisher = actor_new(&world.nodes[SENDER], stage.flow, true);
    snprintf(publisher->channel, CHANNEL_CAPACITY, "aeron:udp?%s|term-length=%s|fc=%s%s",
             sources[topology], stage.term_length, flow_control,
             has_parity && galois_is_available() ? "|fec=true" : "");
    for (int node = MEMBER; node <= JOINER && topology == MANUAL; node++)
        snprintf(publisher->destinations[publisher->destination_count++], CHANNEL_CAPACITY,
                 "aeron:udp?endpoint=10.0.0.%d:40000", node + 1);
    publisher->steady = true;
    publisher->min_length = 32;
    publisher->max_length = 1200;
    actor_start(publisher);
    run_for(2 * GROUP_SLICES_JOIN_NS + between(0, 100 * MS));
}

static void start_group_beside_stock(uint64_t seed)
{
    prepare(seed);
    node_imitate_stock(&world.nodes[JOINER]);
    start_group((enum topology)(seed % TOPOLOGY_COUNT),
                flow_controls[seed / TOPOLOGY_COUNT % COUNT_OF(flow_controls)],
                seed / TOPOLOGY_COUNT / COUNT_OF(flow_controls) % 2);
    assert_true(is_sliced());
}

/* Each topology under each flow control, without parity and with it. */
#define COMBINATIONS (TOPOLOGY_COUNT * COUNT_OF(flow_controls) * 2)

static const char *joiner_is_not_ready(void)
{
    return stage.joiner->ready ? NULL : "the joiner has not subscribed";
}

/* The reader itself fails the world if it skips a message after its join position. The joiner has
 * no tag, and so stays outside a tagged group. */
static void a_stock_receiver_joins_at_once_and_loses_nothing(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < COMBINATIONS; seed++) {
        start_group_beside_stock(seed);
        stream(3000, 100 * US);
        run_for(between(MS, 5 * MS));
        stage.joiner = add_reader(JOINER, "");
        must(world_await("a subscription", joiner_is_not_ready, SECONDS));
        deliver();
        /* A dynamic destination gets no data until it asks, and so learns of it by a heartbeat. */
        if (stage.topology != DYNAMIC) {
            assert_true(stage.first_request_ns - stage.joiner->ready_ns < MS + 2 * ROUND_TRIP_NS);
            assert_true(stage.joiner->delivered > 1500);
        }
        run_for(SECONDS);
        assert_false(is_sliced());
    }
}

/* The stream moves half a term in 3 ms, and a receiver further behind cannot be repaired. */
static void a_stock_receiver_that_is_slow_to_join_a_fast_group_is_not_outrun(void **state)
{
    (void)state;
    for (int setups_to_lose = 0; setups_to_lose < 2; setups_to_lose++) {
        prepare(1);
        node_imitate_stock(&world.nodes[JOINER]);
        stage.term_length = "1m";
        start_group(MULTICAST, "max", false);
        stage.setups_to_lose = setups_to_lose;
        stream(4000, 30 * US);
        run_for(5 * MS);
        stage.joiner = add_reader(JOINER, "");
        must(world_await("a subscription", joiner_is_not_ready, SECONDS));
        task_stall(world.nodes[JOINER].daemon->agents[ROLE_CONDUCTOR].task,
                   machine.now_ns + 30 * MS);
        deliver();
        assert_true(stage.joiner->delivered > 1000);
    }
}

static void a_stock_receiver_joins_amid_repairs(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < COMBINATIONS; seed++) {
        start_group_beside_stock(seed);
        for (int node = MEMBER; node <= JOINER; node++)
            machine.hosts[SENDER].links[node].loss = 0.05;
        stream(2000, MS);
        run_for(between(10 * MS, 30 * MS));
        stage.joiner = add_reader(JOINER, "");
        deliver();
        assert_true(node_counter(&world.nodes[SENDER], SYSTEM_RETRANSMITS_SENT) > 0);
    }
}

/* An unreliable reader would skip what came as slices, and the reliable flow would fail for that.
 */
static void an_unreliable_joiner_whose_first_status_is_lost_skips_nothing(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 2 * (uint64_t)TOPOLOGY_COUNT; seed++) {
        prepare(seed);
        if (seed >= TOPOLOGY_COUNT)
            node_imitate_stock(&world.nodes[JOINER]);
        start_group((enum topology)(seed % TOPOLOGY_COUNT), "max", false);
        stage.statuses_to_lose = 1;
        stage.joiner = add_reader(JOINER, "|reliable=false");
        deliver();
        stream(2000, 2 * MS);
        deliver();
        assert_int_equal(stage.joiner->delivered, 2000);
    }
}

static void a_multi_destination_subscription_gets_whole_frames(void **state)
{
    (void)state;
    prepare(1);
    start_group(MULTICAST, "max", false);
    stage.joiner = actor_new(&world.nodes[JOINER], stage.flow, false);
    snprintf(stage.joiner->channel, CHANNEL_CAPACITY, "aeron:udp?control-mode=manual");
    snprintf(stage.joiner->destinations[stage.joiner->destination_count++], CHANNEL_CAPACITY,
             "aeron:udp?%s", sources[MULTICAST]);
    actor_start(stage.joiner);
    run_for(SECONDS);
    assert_false(is_sliced());
}

static void replace_driver(struct node *node, bool kills)
{
    if (kills)
        process_kill(&node->daemon->process);
    const struct daemon *successor = node_launch(node, true);
    run_for(100 * MS);
    assert_ptr_equal(node->daemon, successor);
}

/* A stock sender would go on serving a receiver that it no longer hears. */
static void a_stock_receiver_that_is_not_heard_goes_on_reading(void **state)
{
    (void)state;
    for (int is_replaced = 0; is_replaced < 2; is_replaced++) {
        start_group_beside_stock(0);
        stage.joiner = add_reader(JOINER, "");
        run_for(SECONDS);
        machine.hosts[JOINER].links[SENDER].cut = true;
        if (is_replaced)
            replace_driver(&world.nodes[SENDER], false);
        for (int i = 0; i < 10; i++) {
            run_for(2 * SECONDS);
            assert_false(is_sliced());
        }
    }
}

static void a_stock_receiver_that_was_forgotten_is_repaired_when_it_is_heard_again(void **state)
{
    (void)state;
    start_group_beside_stock(0);
    struct actor *joiner = add_reader(JOINER, "");
    run_for(SECONDS);
    machine.hosts[JOINER].links[SENDER].cut = true;
    run_for(GROUP_SLICES_SILENCE_NS);
    assert_true(is_sliced());
    machine.hosts[JOINER].links[SENDER].cut = false;
    stage.joiner = joiner;
    deliver();
    assert_int_equal(joiner->delivered, 64);
}

static void slices_go_on_under_loss_while_either_end_is_replaced(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 2 * COMBINATIONS; seed++) {
        prepare(seed);
        start_group((enum topology)(seed % TOPOLOGY_COUNT), "min", seed % 2);
        stage.joiner = add_reader(JOINER, "");
        run_for(2 * GROUP_SLICES_JOIN_NS);
        for (int node = MEMBER; node <= JOINER; node++)
            machine.hosts[SENDER].links[node].loss = 0.05;
        stream(1000, MS);
        run_for(between(10 * MS, 30 * MS));
        assert_true(stage.slice_count > 0);
        replace_driver(&world.nodes[chance(0.5) ? SENDER : MEMBER], chance(0.5));
        deliver();
        run_for(2 * GROUP_SLICES_JOIN_NS);
        assert_true(is_sliced());
    }
}

static int64_t length_sent_as_data(void)
{
    const struct node *node = &world.nodes[SENDER];
    return node_counter(node, SYSTEM_BYTES_SENT) -
           WIRE_DATA_HEADER_LENGTH * node_counter(node, SYSTEM_HEARTBEATS_SENT);
}

/* A sealed datagram hides its type, but only the headers of slices add to the bytes of a stream. */
static void a_sealed_group_gets_slices(void **state)
{
    (void)state;
    for (enum topology topology = 0; topology < TOPOLOGY_COUNT; topology++) {
        prepare(topology);
        world.errors_expected = true;
        sealing_start(0.01);
        start_group(topology, "min", false);
        stage.joiner = add_reader(JOINER, "");
        run_for(2 * SECONDS);
        int64_t before = length_sent_as_data();
        stream(1000, 100 * US);
        deliver();
        int64_t length = stage.publisher->session->messages[999].end_position;
        assert_true(length_sent_as_data() - before > length + length / 100);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stock_receiver_joins_at_once_and_loses_nothing),
        cmocka_unit_test(a_stock_receiver_that_is_slow_to_join_a_fast_group_is_not_outrun),
        cmocka_unit_test(a_stock_receiver_joins_amid_repairs),
        cmocka_unit_test(an_unreliable_joiner_whose_first_status_is_lost_skips_nothing),
        cmocka_unit_test(a_multi_destination_subscription_gets_whole_frames),
        cmocka_unit_test(a_stock_receiver_that_is_not_heard_goes_on_reading),
        cmocka_unit_test(a_stock_receiver_that_was_forgotten_is_repaired_when_it_is_heard_again),
        cmocka_unit_test(slices_go_on_under_loss_while_either_end_is_replaced),
        cmocka_unit_test(a_sealed_group_gets_slices),
    };
    choose_test(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
