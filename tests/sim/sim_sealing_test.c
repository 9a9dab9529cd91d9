/* Rights and revocation among drivers that seal, with an attacker on the network. */
#include "stage.h"
#include "world/sealing.h"

#define UNICAST "aeron:udp?endpoint=10.0.0.2:40000"
#define MULTICAST "aeron:udp?endpoint=239.1.1.1:40000"
#define DYNAMIC "aeron:udp?control=10.0.0.1:40001|control-mode=dynamic"

static void prepare(uint64_t seed)
{
    world_reset(seed, 3);
    world.errors_expected = true;
    sealing_start(0.1);
}

static void take_over(struct node *node)
{
    const struct daemon *successor = node_launch(node, true);
    run_for(100 * MS);
    assert_ptr_equal(node->daemon, successor);
}

/* Whether a stream from host 0 reaches host 1, given what each of the two lists for the other. */
static bool flows(const char *channel, const char *senders_rights, const char *receivers_rights)
{
    prepare(1);
    sealing_set_rights(&world.nodes[0], &world.nodes[1], receivers_rights);
    sealing_set_rights(&world.nodes[1], &world.nodes[0], senders_rights);
    must(world_start_drivers());
    struct flow *flow = world_add_flow();
    const struct actor *reader = add_actor(1, flow, false, channel);
    struct actor *publisher = add_actor(0, flow, true, channel);
    run_for(2 * SECONDS);
    offer(publisher, 10, 0);
    run_for(500 * MS);
    assert_int_equal(reader->views[0].image != NULL, reader->delivered == 10);
    return reader->delivered > 0;
}

static void a_stream_flows_only_if_both_ends_grant_the_right(void **state)
{
    (void)state;
    static const char *const channels[] = {UNICAST, MULTICAST, DYNAMIC};
    for (size_t i = 0; i < COUNT_OF(channels); i++) {
        assert_true(flows(channels[i], "", ""));
        assert_true(flows(channels[i], "publish=1@40000,1@40001", "subscribe=0-5@40000,*@40001"));
        assert_false(flows(channels[i], "publish=2", ""));
        assert_false(flows(channels[i], "subscribe=1", ""));
        assert_false(flows(channels[i], "publish=1@40002", ""));
        assert_false(flows(channels[i], "", "subscribe=2"));
        assert_false(flows(channels[i], "", "publish=1"));
        assert_false(flows(channels[i], "", "subscribe=1@40002"));
        assert_false(flows(channels[i], NULL, ""));
        assert_false(flows(channels[i], "", NULL));
    }
}

static void a_revoked_member_gets_nothing_more_and_the_others_everything(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 10; seed++) {
        const char *channel = seed % 2 ? MULTICAST : DYNAMIC;
        prepare(seed);
        must(world_start_drivers());
        struct flow *flow = world_add_flow();
        const struct actor *kept = add_actor(1, flow, false, channel),
                           *revoked = add_actor(2, flow, false, channel);
        struct actor *publisher = add_actor(0, flow, true, channel);
        run_for(2 * SECONDS);
        offer(publisher, 200, 10 * MS);
        run_for(500 * MS);

        sealing_set_rights(&world.nodes[0], &world.nodes[2], NULL);
        take_over(&world.nodes[0]);
        int64_t delivered = revoked->delivered;
        assert_in_range(delivered, 40, 70);
        run_for(3 * SECONDS);
        assert_int_equal(kept->delivered, 200);
        assert_int_equal(revoked->delivered, delivered);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stream_flows_only_if_both_ends_grant_the_right),
        cmocka_unit_test(a_revoked_member_gets_nothing_more_and_the_others_everything),
    };
    choose_test(argc, argv);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    machine_reset(0);
    return failures;
}
