/* Messages arrive, over every medium and in every way that the driver can be run. */
#include "support/system.h"

#include "os/socket.h"

static void ipc_reaches_every_subscriber(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct reader *first = subscribe(driver, IPC, 1);
    struct reader *second = reader_add(skuad_connect(driver, NULL), IPC, 1);
    struct reader *other_stream = subscribe(driver, IPC, 2);

    TRANSFER(publish(driver, IPC, 1), 5 * MANY, first, second);
    assert_int_equal(other_stream->images_gained, 0);
}

static void udp_carries_a_stream_between_two_drivers(void)
{
    struct skuad *from = SKUAD(NULL);
    struct skuad *to = SKUAD(NULL);
    struct pair pair = pair_start(from, to, UDP, 1);

    TRANSFER(pair.writer, 5 * MANY, pair.reader);
    int64_t position = skua_publication_position(pair.writer->publication);
    AWAIT(skuad_sum(from, COUNTER_TYPE_SENDER_POSITION) == position);
    AWAIT(skuad_sum(from, COUNTER_TYPE_PUBLISHER_POSITION) == position);
    AWAIT(skuad_sum(to, COUNTER_TYPE_RECEIVER_POSITION) == position);
    AWAIT(skuad_sum(to, COUNTER_TYPE_RECEIVER_HWM) == position);
    AWAIT(skuad_system(from, SYSTEM_BYTES_SENT) > position * 9 / 10);
    AWAIT(skuad_system(to, SYSTEM_BYTES_RECEIVED) > position * 9 / 10);
    AWAIT(skuad_system(to, SYSTEM_HEARTBEATS_RECEIVED) > 0);
    assert_int_equal(skuad_system(to, SYSTEM_INVALID_PACKETS), 0);
}

static void udp_works_over_ipv6_and_by_name(void)
{
    struct skuad *from = SKUAD(NULL);
    struct skuad *to = SKUAD(NULL);
    struct pair pair = pair_start(from, to, "aeron:udp?endpoint=[::1]:4000", 1);

    struct skua_image *image = reader_image(pair.reader);
    assert_contains(skua_image_source(image), "[::1]:");
    pair_start(from, to, "aeron:udp?endpoint=localhost:4002", 1);
}

static void the_smallest_and_the_largest_mtu_work(void)
{
    struct skuad *driver = SKUAD(NULL);
    pair_start(driver, driver, UDP "|mtu=64", 1);
    pair_start(driver, driver, UDP "|mtu=65504|term-length=1m", 2);
    pair_start(driver, driver, IPC "?mtu=64", 3);
}

static void shared_publications_are_one_session(void)
{
    static const char *const channels[] = {IPC, UDP};
    struct skuad *driver = SKUAD(NULL);
    struct skua_client *second_client = skuad_connect(driver, NULL);

    for (size_t i = 0; i < COUNT_OF(channels); i++) {
        struct reader *reader = subscribe(driver, channels[i], 1);
        struct writer *first = writer_add(driver->client, channels[i], 1, 0);
        struct writer *second = writer_add(second_client, channels[i], 1, 0);

        TRANSFER(first, MANY, reader);
        TRANSFER(second, MANY, reader);
        skua_publication_close(first->publication);
        TRANSFER(second, MANY, reader);
        assert_int_equal(reader->images_gained, 1);
        TRANSFER(publish(driver, channels[i], 1), MANY, reader);
        AWAIT(reader->images_gained == 2);
    }
}

static void a_stream_starts_at_a_given_position_and_its_term_id_wraps(void)
{
    static const char *const channels[] = {IPC "?", UDP "|"};
    struct skuad *driver = SKUAD(NULL);

    for (size_t i = 0; i < COUNT_OF(channels); i++) {
        const char *channel =
            format("%sinit-term-id=2147483640|term-id=2147483646|term-offset=4096", channels[i]);
        struct pair pair = pair_start(driver, driver, channel, 1);
        struct skua_image *image = reader_image(pair.reader);
        assert_int_equal(skua_image_join_position(image), 6 * 64 * KIB + 4096);
        assert_true(skua_image_position(image) > 9 * 64 * KIB);
    }
}

static void a_subscriber_that_stops_holds_the_publisher_back(void)
{
    static const char *const channels[] = {IPC, UDP};
    struct skuad *driver = SKUAD(NULL);

    for (size_t i = 0; i < COUNT_OF(channels); i++) {
        struct pair pair = pair_start(driver, driver, channels[i], 1);
        int64_t start = skua_publication_position(pair.writer->publication);
        int64_t limits = skuad_system(driver, SYSTEM_SENDER_FLOW_CONTROL_LIMITS);

        AWAIT(writer_offer(pair.writer, MANY) == 0 &&
              (i == 0 || skuad_system(driver, SYSTEM_SENDER_FLOW_CONTROL_LIMITS) > limits));
        assert_in_range(skua_publication_position(pair.writer->publication) - start, 0, 80 * KIB);
        assert_flows(pair);
    }
}

static void run_both_media(struct skuad *driver)
{
    pair_start(driver, driver, IPC, 1);
    pair_start(driver, driver, UDP, 1);
    skuad_await_empty(driver);
    assert_int_equal(skuad_stop(driver, SIGTERM), 0);
}

static void every_threading_mode_delivers(void)
{
    static const char *const modes[] = {"DEDICATED", "SHARED_NETWORK", "SHARED", "INVOKER"};

    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        struct skuad *driver = SKUAD(format("aeron.threading.mode=%s", modes[i]));
        AWAIT(skuad_system(driver, SYSTEM_CONDUCTOR_MAX_CYCLE_TIME) > 0);
        run_both_media(driver);
        AWAIT(skuad_system(driver, SYSTEM_SENDER_MAX_CYCLE_TIME) > 0);
        AWAIT(skuad_system(driver, SYSTEM_RECEIVER_MAX_CYCLE_TIME) > 0);
    }
}

static void every_idle_strategy_delivers(void)
{
    static const char *const strategies[] = {"backoff", "sleep-ns", "sleep-ms",    "yield",
                                             "spin",    "noop",     "controllable"};

    for (size_t i = 0; i < COUNT_OF(strategies); i++)
        run_both_media(SKUAD("aeron.threading.mode=SHARED",
                             format("aeron.shared.idle.strategy=%s", strategies[i])));
}

static void each_offload_and_extension_can_be_off_at_either_end(void)
{
    struct skuad *full = SKUAD(NULL);
    struct skuad *reduced[] = {
        SKUAD("skua.udp.gso=false", "skua.udp.gro=false"),
        SKUAD("skua.wire.extensions=false", "aeron.driver.connect=false"),
        SKUAD("aeron.receiver.io.vector.capacity=1", "aeron.sender.io.vector.capacity=1",
              "aeron.network.publication.max.messages.per.send=1"),
    };

    for (size_t i = 0; i < COUNT_OF(reduced); i++) {
        pair_start(full, reduced[i], format("aeron:udp?endpoint=127.0.0.1:410%zu", i), 1);
        pair_start(reduced[i], full, format("aeron:udp?endpoint=127.0.0.1:420%zu", i), 1);
    }
}

/* The route's MTU is below the channel's, so the kernel refuses to segment and has to fragment. */
static void a_send_that_the_kernel_will_not_segment_falls_back(void)
{
    struct skuad *driver = SKUAD(NULL);

    assert_true(sandbox_ip("route add local 127.7.0.1 dev lo mtu lock 1000 table local"));
    pair_start(driver, driver, "aeron:udp?endpoint=127.7.0.1:4000", 1);
}

static void the_probe_is_not_misled_by_a_loopback_device_without_offload(void)
{
    struct os_offloads before, after;
    os_socket_probe(&before);
    assert_true(sandbox_ip("link set lo gso_max_segs 1"));
    os_socket_probe(&after);
    assert_int_equal(after.segmentation, before.segmentation);
    assert_int_equal(after.gro, before.gro);
}

SYSTEM_MAIN(TEST(ipc_reaches_every_subscriber), TEST(udp_carries_a_stream_between_two_drivers),
            TEST(udp_works_over_ipv6_and_by_name), TEST(the_smallest_and_the_largest_mtu_work),
            TEST(shared_publications_are_one_session),
            TEST(a_stream_starts_at_a_given_position_and_its_term_id_wraps),
            TEST(a_subscriber_that_stops_holds_the_publisher_back),
            TEST(every_threading_mode_delivers), TEST(every_idle_strategy_delivers),
            TEST(each_offload_and_extension_can_be_off_at_either_end),
            TEST(a_send_that_the_kernel_will_not_segment_falls_back),
            TEST(the_probe_is_not_misled_by_a_loopback_device_without_offload))
