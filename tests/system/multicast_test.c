/* Multicast, and the flow control of groups. */
#include "support/system.h"

#define GROUP "aeron:udp?endpoint=239.1.1.1:4000|interface=127.0.0.1"
#define GROUP_6 "aeron:udp?endpoint=[ff15::1]:4000|interface=[" SANDBOX_IPV6 "]"
#define WINDOW (32 * KIB)

static void a_group_reaches_every_driver_however_its_interface_is_named(void)
{
    static const char *const channels[] = {
        GROUP,
        "aeron:udp?endpoint=239.1.1.3:4001|interface=10.9.0.0/16",
        "aeron:udp?endpoint=239.1.1.5:4002|interface={" SANDBOX_INTERFACE "}",
        "aeron:udp?endpoint=239.1.1.7:4003",
        GROUP_6,
        "aeron:udp?endpoint=[ff15::3]:4005|interface={" SANDBOX_INTERFACE "}",
        "aeron:udp?endpoint=[ff15::5]:4006|interface=[fd09::]/32",
    };
    struct skuad *near = SKUAD(NULL);
    struct skuad *far = SKUAD(NULL);

    for (size_t i = 0; i < COUNT_OF(channels); i++) {
        struct writer *writer = publish(near, format("%s|fc=min,g:/2", channels[i]), 1);
        TRANSFER(writer, MANY, subscribe(near, channels[i], 1), subscribe(far, channels[i], 1));
    }
    assert_int_equal(skuad_system(near, SYSTEM_INVALID_PACKETS), 0);
}

static void groups_that_share_a_port_stay_apart(void)
{
    static const char *const groups[][2] = {
        {GROUP, "aeron:udp?endpoint=239.1.1.3:4000|interface=127.0.0.1"},
        {GROUP_6, "aeron:udp?endpoint=[ff15::3]:4000|interface=[" SANDBOX_IPV6 "]"},
    };
    struct skuad *driver = SKUAD(NULL);

    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        struct reader *bystander = subscribe(driver, groups[i][1], 1);
        pair_start(driver, driver, groups[i][0], 1);
        assert_int_equal(bystander->images_gained, 0);
    }
}

static void a_receiver_whose_ttl_is_lower_counts_it(void)
{
    struct skuad *from = SKUAD(NULL);
    struct skuad *to = SKUAD("aeron.socket.multicast.ttl=2");

    TRANSFER(publish(from, GROUP "|ttl=8", 1), 10, subscribe(to, GROUP, 1));
    AWAIT(skuad_system(to, SYSTEM_POSSIBLE_TTL_ASYMMETRY) > 0);
}

static void losses_at_several_receivers_are_repaired(void)
{
    struct skuad *from = SKUAD(NULL);
    struct skuad *first = SKUAD(TENTH_LOST, "aeron.nak.multicast.max.backoff=1ms");
    struct skuad *second = SKUAD(TENTH_LOST, "aeron.nak.multicast.max.backoff=1ms");

    TRANSFER(publish(from, GROUP "|fc=min,g:/2", 1), MANY, subscribe(first, GROUP, 1),
             subscribe(second, GROUP, 1));
    AWAIT(skuad_system(from, SYSTEM_RETRANSMITS_SENT) > 0);
}

/* A group of two drivers, of which the test may stop reading from one. */
struct group {
    struct skuad *from, *slow_driver;
    struct writer *writer;
    struct reader *fast, *slow;
};

static struct group group_start(const char *flow, const char *fast_tag, const char *slow_tag)
{
    struct group group = {.from = SKUAD(NULL), .slow_driver = SKUAD(NULL)};

    group.fast = subscribe(group.from, format(GROUP "|gtag=%s", fast_tag), 1);
    group.slow = subscribe(group.slow_driver, format(GROUP "|gtag=%s", slow_tag), 1);
    group.writer = publish(group.from, format(GROUP "|fc=%s", flow), 1);
    AWAIT(reader_sees(group.fast, group.writer) && reader_sees(group.slow, group.writer));
    return group;
}

static void assert_held_back(const struct group *group)
{
    AWAIT(stream_step(group->writer, group->fast) &&
          skuad_sum(group->from, COUNTER_TYPE_SENDER_POSITION) > WINDOW * 3 / 4);
    int64_t enough = skuad_system(group->from, SYSTEM_STATUS_MESSAGES_RECEIVED) + 20;
    AWAIT(stream_step(group->writer, group->fast) &&
          skuad_system(group->from, SYSTEM_STATUS_MESSAGES_RECEIVED) > enough);
    assert_in_range(skuad_sum(group->from, COUNTER_TYPE_SENDER_POSITION), 0, WINDOW);
}

static void max_follows_the_fastest_receiver(void)
{
    struct group group = group_start("max", "1", "1");
    TRANSFER(group.writer, MANY, group.fast);
}

static void min_waits_for_the_slowest_receiver(void)
{
    struct group group = group_start("min,g:/2", "1", "2");
    assert_held_back(&group);
    TRANSFER(group.writer, MANY, group.fast, group.slow);
    assert_int_equal(group.slow->count, group.writer->count);
}

static void min_drops_a_receiver_that_falls_silent(void)
{
    struct group group = group_start("min,t:500ms", "1", "1");
    AWAIT(skuad_sum(group.from, COUNTER_TYPE_FLOW_CONTROL_RECEIVERS) == 2);
    assert_held_back(&group);
    kill(group.slow_driver->pid, SIGKILL);
    skuad_await_exit(group.slow_driver);
    TRANSFER(group.writer, MANY, group.fast);
    AWAIT(skuad_sum(group.from, COUNTER_TYPE_FLOW_CONTROL_RECEIVERS) == 1);
}

static void tagged_waits_for_a_slow_receiver_with_its_tag(void)
{
    struct group group = group_start("tagged,g:7/2", "7", "7");
    assert_held_back(&group);
    TRANSFER(group.writer, MANY, group.fast, group.slow);
}

static void tagged_leaves_other_receivers_behind(void)
{
    struct group group = group_start("tagged,g:7/1", "7", "8");
    TRANSFER(group.writer, MANY, group.fast);
    assert_int_equal(skuad_sum(group.from, COUNTER_TYPE_FLOW_CONTROL_RECEIVERS), 1);
}

static void a_group_is_connected_only_at_its_minimum_size(void)
{
    struct skuad *from = SKUAD("aeron.multicast.FlowControl.supplier=multicast_min",
                               "aeron.flow.control.group.min.size=2");
    struct skuad *other = SKUAD(NULL);
    struct reader *first = subscribe(from, GROUP, 1);
    struct writer *writer = publish(from, GROUP, 1);

    skuad_await_status_messages(from, 5);
    assert_false(writer_is_connected(writer));
    struct reader *second = subscribe(other, GROUP, 1);
    TRANSFER(writer, MANY, first, second);
    skua_subscription_close(second->subscription);
    AWAIT(!writer_is_connected(writer));
}

SYSTEM_MAIN(TEST(a_group_reaches_every_driver_however_its_interface_is_named),
            TEST(groups_that_share_a_port_stay_apart),
            TEST(a_receiver_whose_ttl_is_lower_counts_it),
            TEST(losses_at_several_receivers_are_repaired), TEST(max_follows_the_fastest_receiver),
            TEST(min_waits_for_the_slowest_receiver), TEST(min_drops_a_receiver_that_falls_silent),
            TEST(tagged_waits_for_a_slow_receiver_with_its_tag),
            TEST(tagged_leaves_other_receivers_behind),
            TEST(a_group_is_connected_only_at_its_minimum_size))
