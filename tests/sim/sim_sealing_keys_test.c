/* The life of session keys: how they pass to a successor, heal after a crash, and are renewed. */
#include "net/sealed/format.h"
#include "stage.h"
#include "world/sealing.h"

#define UNICAST "aeron:udp?endpoint=10.0.0.2:40000"
#define MULTICAST "aeron:udp?endpoint=239.1.1.1:40000"
#define DYNAMIC "aeron:udp?control=10.0.0.1:40001|control-mode=dynamic"

/* An unreliable stream, on which each datagram that sealing drops is a message lost. */
#define UNRELIABLE(channel) channel "|reliable=false"

enum { MOST_KEYS = 16 };

struct copy {
    struct datagram datagram;
    uint8_t bytes[2048];
};

static struct {
    uint64_t group_key_ids[MOST_KEYS];
    int group_key_count, setup_count;
    struct copy withheld;
    bool withholds_data; /* The next full datagram goes to `withheld`, and not on its way. */
} seen;

static struct sealed_header header_of(const struct datagram *datagram)
{
    struct sealed_header header;
    memcpy(&header, datagram->bytes, sizeof header);
    return header;
}

static void note_group_key(uint64_t key_id)
{
    for (int i = 0; i < seen.group_key_count; i++) {
        if (seen.group_key_ids[i] == key_id)
            return;
    }
    if (seen.group_key_count < MOST_KEYS)
        seen.group_key_ids[seen.group_key_count++] = key_id;
}

static bool watch(const struct datagram *datagram)
{
    if (header_of(datagram).kind == SEALED_GROUP)
        note_group_key(header_of(datagram).key_id);
    if (!seen.withholds_data || datagram->length < FULL_LENGTH)
        return true;
    seen.withholds_data = false;
    seen.withheld.datagram = *datagram;
    seen.withheld.datagram.bytes =
        memcpy(seen.withheld.bytes, datagram->bytes, (size_t)datagram->length);
    return false;
}

static void prepare(uint64_t seed, int node_count)
{
    memset(&seen, 0, sizeof seen);
    world_reset(seed, node_count);
    sealing_start(0);
    sealing_watch(watch);
    EACH_NODE (node) {
        for (int to = 0; to < node_count; to++)
            node->host->links[to].delay_ns = 2 * MS;
    }
}

struct stream {
    struct actor *publisher;
    const struct actor *readers[2];
};

/* From host 0 to each other host. */
static struct stream start_stream(const char *channel)
{
    must(world_start_drivers());
    struct flow *flow = world_add_flow();
    struct stream stream = {.readers[0] = add_actor(1, flow, false, channel)};
    if (world.node_count > 2)
        stream.readers[1] = add_actor(2, flow, false, channel);
    stream.publisher = add_actor(0, flow, true, channel);
    run_for(2 * SECONDS);
    return stream;
}

static void take_over(struct node *node)
{
    const struct daemon *successor = node_launch(node, true);
    run_for(100 * MS);
    assert_ptr_equal(node->daemon, successor);
}

static void crash(struct node *node)
{
    process_kill(&node->daemon->process);
    node_launch(node, true);
}

static const char *const unreliable_channels[] = {UNRELIABLE(UNICAST), UNRELIABLE(MULTICAST),
                                                  UNRELIABLE(DYNAMIC)};

static void a_take_over_of_either_end_loses_nothing_and_needs_no_handshake(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 9; seed++) {
        prepare(seed, 2);
        /* Epochs pass too. */
        world.nodes[0].capacities.epoch_datagrams = 16;
        struct stream stream = start_stream(unreliable_channels[seed % 3]);
        offer(stream.publisher, 500, MS);
        for (int i = 0; i < 4; i++)
            take_over(&world.nodes[i % 2]);
        run_for(SECONDS);
        assert_int_equal(stream.readers[0]->delivered, 500);
        EACH_NODE (node)
            assert_int_equal(sealing_count(node, SECURITY_HANDSHAKES), 0);
    }
}

/* The stand-in for the cipher fails the run if a key and a nonce recur. */
static void a_successor_that_dies_at_any_step_repeats_no_nonce(void **state)
{
    (void)state;
    int outcomes[2] = {0};
    for (int64_t steps = 1; outcomes[1] < 10; steps++) {
        prepare((uint64_t)steps, 2);
        world.errors_expected = true;
        struct stream stream = start_stream(steps / 2 % 2 ? UNICAST : MULTICAST);
        struct node *node = &world.nodes[steps % 2];
        const struct daemon *old = node->daemon;
        offer(stream.publisher, 200, MS);
        run_for(20 * MS);
        struct daemon *successor = node_launch(node, true);
        successor->process.steps_until_death = steps;
        run_for(50 * MS);
        successor->process.steps_until_death = 0;
        outcomes[!old->process.alive]++;
        take_over(node);
        run_for(2 * SECONDS);
        assert_int_equal(stream.readers[0]->delivered, 200);
    }
    assert_true(outcomes[0] >= 10);
}

static void a_successor_refuses_what_its_predecessor_had_taken(void **state)
{
    (void)state;
    for (int i = 0; i < 2; i++) {
        prepare(1, 2);
        struct stream stream = start_stream(i ? MULTICAST : UNICAST);
        seen.withholds_data = true;
        offer(stream.publisher, 1, 0);
        run_for(MS);
        network_inject(&seen.withheld.datagram);
        run_for(10 * MS);
        take_over(&world.nodes[1]);
        network_inject(&seen.withheld.datagram);
        run_for(10 * MS);
        assert_int_equal(sealing_count(&world.nodes[1], SECURITY_REPLAYS), 1);
    }
}

static void a_group_key_is_replaced_only_if_one_who_holds_it_loses_the_right(void **state)
{
    (void)state;
    static const char *const rights[] = {"subscribe=1", "subscribe=2", NULL};
    for (size_t i = 0; i < COUNT_OF(rights); i++) {
        prepare(1, 3);
        world.errors_expected = true;
        struct stream stream = start_stream(UNRELIABLE(MULTICAST));
        /* The first successor must remember who holds the key. */
        take_over(&world.nodes[0]);
        offer(stream.publisher, 500, MS);
        sealing_set_rights(&world.nodes[0], &world.nodes[2], rights[i]);
        take_over(&world.nodes[0]);
        run_for(SECONDS);
        assert_int_equal(seen.group_key_count, i == 0 ? 1 : 2);
        assert_int_equal(stream.readers[0]->delivered, 500);
        assert_int_equal(stream.readers[1] && stream.readers[1]->delivered == 500, i == 0);
    }
}

/* Otherwise a revoked member could go on forging under the key that it has. */
static void a_member_drops_a_group_key_that_has_been_replaced(void **state)
{
    (void)state;
    prepare(1, 3);
    world.errors_expected = true;
    struct stream stream = start_stream(UNRELIABLE(MULTICAST));
    seen.withholds_data = true;
    offer(stream.publisher, 1, 0);
    run_for(MS);
    const struct copy *old = &seen.withheld;
    sealing_set_rights(&world.nodes[0], &world.nodes[2], NULL);
    world.flows[0].reliable = world.flows[0].lossless = false;
    take_over(&world.nodes[0]);
    run_for(SECONDS);

    /* Under a key that it still had, the second copy would count as a replay. */
    network_inject(&old->datagram);
    network_inject(&old->datagram);
    run_for(10 * MS);
    assert_int_equal(sealing_count(&world.nodes[1], SECURITY_REPLAYS), 0);
}

static void a_crash_of_the_sender_loses_nothing(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 9; seed++) {
        prepare(seed, 2);
        struct stream stream = start_stream(unreliable_channels[seed % 3]);
        offer(stream.publisher, 300, MS);
        run_for(50 * MS + (int64_t)seed * 100 * US);
        crash(&world.nodes[0]);
        run_for(2 * SECONDS);
        assert_int_equal(stream.readers[0]->delivered, 300);
    }
}

/* Until it has an image, this subscriber sends only one datagram a second. */
static void a_quiet_subscriber_finds_that_its_publisher_has_restarted(void **state)
{
    (void)state;
    for (int64_t moment_ns = 0; moment_ns < 60 * MS; moment_ns += MS) {
        prepare(1, 2);
        must(world_start_drivers());
        struct flow *flow = world_add_flow();
        add_actor(0, flow, true, DYNAMIC);
        run_for(100 * MS);
        const struct actor *reader = add_actor(1, flow, false, DYNAMIC);
        run_for(moment_ns / 2);
        (moment_ns / MS % 2 ? crash : take_over)(&world.nodes[0]);
        /* In plain text, the request that it repeats after a second would be answered. */
        run_for(1200 * MS);
        assert_non_null(reader->views[0].image);
    }
}

static bool lose_all_to_second_port(const struct datagram *datagram)
{
    return datagram->destination.port != 40001;
}

/* Here only a SETUP is longer than a heartbeat and shorter than a message. */
static bool count_setups(const struct datagram *datagram)
{
    seen.setup_count +=
        datagram->destination.port == 40001 && header_of(datagram).kind == SEALED_FRAME &&
        datagram->length > SEALED_OVERHEAD + FRAME_HEADER_LENGTH && datagram->length < FULL_LENGTH;
    return true;
}

static void a_path_that_comes_up_late_brings_no_old_setup(void **state)
{
    (void)state;
    static const char *const paths[] = {UNICAST, "aeron:udp?endpoint=10.0.0.2:40001"};
    prepare(1, 2);
    must(world_start_drivers());
    sealing_watch(lose_all_to_second_port);
    struct flow *flow = world_add_flow();
    struct actor *actors[2];
    for (int i = 0; i < 2; i++) {
        actors[i] = add_actor(1 - i, flow, i == 1, "aeron:udp?control-mode=manual");
        for (size_t path = 0; path < COUNT_OF(paths); path++)
            snprintf(actors[i]->destinations[actors[i]->destination_count++], CHANNEL_CAPACITY,
                     "%s", paths[path]);
    }
    /* Until the first path is up too, the sender repeats its SETUP on both. */
    world.nodes[0].host->links[1].cut = true;
    run_for(250 * MS);
    world.nodes[0].host->links[1].cut = false;
    offer(actors[1], 5, 0);
    run_for(200 * MS);
    actor_dismiss(actors[1], DEPART_CLOSE);
    run_for(350 * MS);
    assert_int_equal(actors[0]->delivered, 5);

    sealing_watch(count_setups);
    run_for(SECONDS);
    assert_int_equal(sealing_count(&world.nodes[1], SECURITY_HANDSHAKES), 2);
    assert_int_equal(seen.setup_count, 0);
}

static void keys_are_renewed_within_the_hour_and_nothing_is_lost(void **state)
{
    (void)state;
    prepare(1, 2);
    world.longest_nap_ns = 200 * MS;
    struct stream stream = start_stream(UNRELIABLE(MULTICAST));
    int64_t handshakes = sealing_count(&world.nodes[1], SECURITY_HANDSHAKES);
    offer(stream.publisher, 3700, SECONDS);
    run_for(3000 * SECONDS);
    assert_int_equal(seen.group_key_count, 1);
    run_for(600 * SECONDS);
    assert_int_equal(seen.group_key_count, 2);
    run_for(110 * SECONDS);
    assert_true(sealing_count(&world.nodes[1], SECURITY_HANDSHAKES) > handshakes);
    assert_int_equal(stream.readers[0]->delivered, 3700);
}

static void the_key_of_the_previous_epoch_opens_only_for_a_few_seconds(void **state)
{
    (void)state;
    for (int i = 0; i < 4; i++) {
        bool is_late = i >= 2;
        prepare(1, 2);
        world.nodes[0].capacities.epoch_datagrams = 1000;
        struct stream stream = start_stream(i % 2 ? MULTICAST : UNICAST);
        seen.withholds_data = true;
        offer(stream.publisher, 1100, 100 * US);
        run_for(is_late ? 5 * SECONDS : SECONDS);
        assert_int_equal(stream.readers[0]->delivered, 1100);
        network_inject(&seen.withheld.datagram);
        run_for(10 * MS);
        assert_int_equal(sealing_count(&world.nodes[1], SECURITY_REPLAYS), is_late);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_take_over_of_either_end_loses_nothing_and_needs_no_handshake),
        cmocka_unit_test(a_successor_that_dies_at_any_step_repeats_no_nonce),
        cmocka_unit_test(a_successor_refuses_what_its_predecessor_had_taken),
        cmocka_unit_test(a_group_key_is_replaced_only_if_one_who_holds_it_loses_the_right),
        cmocka_unit_test(a_member_drops_a_group_key_that_has_been_replaced),
        cmocka_unit_test(a_crash_of_the_sender_loses_nothing),
        cmocka_unit_test(a_quiet_subscriber_finds_that_its_publisher_has_restarted),
        cmocka_unit_test(a_path_that_comes_up_late_brings_no_old_setup),
        cmocka_unit_test(keys_are_renewed_within_the_hour_and_nothing_is_lost),
        cmocka_unit_test(the_key_of_the_previous_epoch_opens_only_for_a_few_seconds),
    };
    choose_test(argc, argv);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    machine_reset(0);
    return failures;
}
