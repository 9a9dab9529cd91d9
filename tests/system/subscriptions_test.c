/* Which subscription sees which stream, and on what terms. */
#include "support/system.h"

#include <time.h>

#define SPY "aeron-spy:"
#define QUICK_TETHER                                                                       \
    "aeron.untethered.window.limit.timeout=200ms", "aeron.untethered.linger.timeout=10ms", \
        "aeron.untethered.resting.timeout=200ms"

static void a_spy_reads_along_but_makes_no_connection(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct reader *early = subscribe(driver, SPY UDP, 1);
    struct writer *writer = publish(driver, UDP, 1);
    struct reader *late = subscribe(driver, SPY UDP, 1);

    assert_string_equal(skua_image_source(reader_image(early)), IPC);
    assert_int_equal(writer_offer(writer, 1), 0);
    assert_int_equal(skuad_count(driver, COUNTER_TYPE_RECEIVE_CHANNEL), 0);
    TRANSFER(writer, MANY, early, late, subscribe(driver, UDP, 1));
}

static void with_ssc_a_publication_is_connected_while_any_spy_remains(void)
{
    struct skuad *driver = SKUAD("aeron.publication.connection.timeout=300ms");
    struct skuad *remote = SKUAD(NULL);
    struct reader *spy = subscribe(driver, SPY UDP, 1);
    struct writer *writer = publish(driver, UDP "|ssc=true", 1);

    TRANSFER(writer, MANY, spy);
    /* Until the sender has heard the receiver, it follows the spy and would leave it behind. */
    struct reader *receiver = subscribe(remote, UDP, 1);
    AWAIT(skuad_system(driver, SYSTEM_STATUS_MESSAGES_RECEIVED) > 0);
    TRANSFER(writer, MANY, spy, receiver);
    assert_int_equal(skuad_stop(remote, SIGKILL), 128 + SIGKILL);
    for (int i = 0; i < 10; i++) {
        struct reader *next = subscribe(driver, SPY UDP, 1);
        AWAIT(reader_sees(next, writer));
        writer_offer(writer, 20);
        skua_subscription_close(spy->subscription);
        spy = next;
        assert_true(writer_is_connected(writer));
        TRANSFER(writer, 200, spy);
        assert_true(writer_is_connected(writer));
    }
    skua_subscription_close(spy->subscription);
    AWAIT(!writer_is_connected(writer));
}

static void of_two_untethered_subscribers_only_the_slow_one_is_dropped(void)
{
    static const struct {
        const char *publication, *subscription;
    } cases[] = {
        {IPC, IPC "?tether=false"},
        {UDP, UDP "|tether=false"},
        {OTHER_UDP "|ssc=true", SPY OTHER_UDP "|tether=false"},
    };
    struct skuad *driver = SKUAD(QUICK_TETHER);

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct reader *fast = subscribe(driver, cases[i].subscription, 1);
        struct reader *slow = subscribe(driver, cases[i].subscription, 1);

        TRANSFER(publish(driver, cases[i].publication, 1), MANY, fast);
        AWAIT(slow->images_lost > 0);
        assert_int_equal(fast->images_lost, 0);
    }
}

static void a_rested_subscriber_and_a_newcomer_both_start_at_a_live_position(void)
{
    struct skuad *driver = SKUAD(QUICK_TETHER);
    struct reader *rested = subscribe(driver, UDP "|tether=false", 1);
    struct pair pair = pair_start(driver, driver, UDP, 1);
    struct reader *newcomer = subscribe(driver, UDP, 1);

    assert_true(skua_image_join_position(reader_image(newcomer)) > 3 * 64 * KIB);
    AWAIT(rested->images_gained >= 2);
    assert_true(skua_image_join_position(reader_image(rested)) > 0);
    AWAIT(stream_step(pair.writer, pair.reader) && reader_poll(newcomer) >= 0 &&
          reader_poll(rested) >= 0 && rested->count > MANY && newcomer->count > MANY);
}

static void an_untethered_subscriber_that_will_not_rejoin_is_closed(void)
{
    struct skuad *driver = SKUAD(QUICK_TETHER);
    struct reader *slow = subscribe(driver, IPC "?tether=false|rejoin=false", 1);

    pair_start(driver, driver, IPC, 1);
    AWAIT(slow->images_lost == 1 && skuad_count(driver, COUNTER_TYPE_SUBSCRIBER_POSITION) == 1);
}

static void a_session_subscription_sees_only_its_session_and_outlives_the_others(void)
{
    static const char *const prefixes[] = {IPC "?", UDP "|"};
    struct skuad *driver = SKUAD(NULL);

    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        struct reader *any = subscribe(driver, format("%salias=any", prefixes[i]), 1);
        struct reader *only = subscribe(driver, format("%ssession-id=5", prefixes[i]), 1);
        struct writer *five = publish(driver, format("%ssession-id=5", prefixes[i]), 1);

        TRANSFER(publish(driver, format("%ssession-id=6", prefixes[i]), 1), MANY, any);
        TRANSFER(five, MANY, any, only);
        skua_subscription_close(any->subscription);
        TRANSFER(five, 3 * MANY, only);
        assert_int_equal(only->images_gained, 1);
        assert_int_equal(only->images_lost, 0);
    }
}

static void tags_name_an_endpoint_and_a_publication(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct skua_subscription *clash = NULL;
    struct pair pair = pair_start(driver, driver, UDP "|tags=1,2|term-length=128k", 1);
    struct writer *twin = publish(driver, "aeron:udp?tags=1|session-id=tag:2", 2);

    TRANSFER(twin, MANY, subscribe(driver, "aeron:udp?tags=1", 2),
             subscribe(driver, SPY "aeron:udp?tags=1", 2));
    assert_true(skua_publication_session_id(twin->publication) ==
                skua_publication_session_id(pair.writer->publication));
    assert_int_equal(skua_publication_term_length(twin->publication), 128 * KIB);
    assert_int_equal(skuad_count(driver, COUNTER_TYPE_SEND_CHANNEL), 1);
    assert_int_equal(skuad_count(driver, COUNTER_TYPE_RECEIVE_CHANNEL), 1);

    driver->errors_expected = true;
    assert_refused(skua_subscription_add(driver->client, OTHER_UDP "|tags=1", 3, 0, &clash), 11,
                   "has mismatched endpoint or control");
}

static void options_that_clash_with_an_existing_stream_are_refused(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct skua_subscription *subscription = NULL;
    struct skua_publication *publication = NULL;
    struct reader *reader = subscribe(driver, UDP, 1);
    struct writer *writer = writer_add(driver->client, UDP, 1, 0);

    driver->errors_expected = true;
    assert_refused(
        skua_subscription_add(driver->client, UDP "|reliable=false", 1, 0, &subscription), 11,
        "option conflicts with existing subscription");
    assert_refused(skua_publication_add(driver->client, UDP "|mtu=4k", 1, 0, &publication), 11,
                   "mtu");
    TRANSFER(writer, MANY, reader);
}

static void a_wildcard_port_is_reported_to_the_client(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct reader *first = subscribe(driver, "aeron:udp?endpoint=127.0.0.1:0", 1);
    struct reader *second = subscribe(driver, "aeron:udp?endpoint=127.0.0.1:0", 1);

    assert_string_not_equal(reader_address(first), reader_address(second));
    TRANSFER(publish(driver, format("aeron:udp?endpoint=%s", reader_address(second)), 1), MANY,
             second);
    assert_int_equal(first->images_gained, 0);
}

static void wildcard_ports_come_from_the_ranges(void)
{
    const char *any = "aeron:udp?endpoint=127.0.0.1:0";
    struct skuad *driver = SKUAD("aeron.receiver.wildcard.port.range=5000 5001",
                                 "aeron.sender.wildcard.port.range=6000 6000");
    struct skua_subscription *third = NULL;
    struct reader *first = subscribe(driver, any, 1);
    char address[SKUA_ADDRESS_CAPACITY];

    assert_string_equal(reader_address(first), "127.0.0.1:5000");
    assert_string_equal(reader_address(subscribe(driver, any, 1)), "127.0.0.1:5001");
    driver->errors_expected = true;
    assert_refused(skua_subscription_add(driver->client, any, 1, 0, &third), 11,
                   "no available ports in range 5000 5001");
    skua_subscription_close(first->subscription);
    AWAIT(skuad_count(driver, COUNTER_TYPE_RECEIVE_CHANNEL) == 1);
    assert_string_equal(reader_address(subscribe(driver, any, 1)), "127.0.0.1:5000");

    struct writer *writer =
        publish(driver, "aeron:udp?control=127.0.0.1:0|control-mode=dynamic", 1);
    assert_int_equal(skua_publication_local_address(writer->publication, address), 1);
    assert_string_equal(address, "127.0.0.1:6000");
}

static void a_sender_whose_mtu_exceeds_the_window_gets_no_image(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct reader *reader = subscribe(driver, UDP "|rcv-wnd=4k", 1);

    publish(driver, UDP "|mtu=8k", 1);
    AWAIT(skuad_logged(driver, "mtuLength=8192 > initialWindowLength=4096"));
    TRANSFER(publish(driver, UDP, 1), MANY, reader);
    assert_int_equal(reader->images_gained, 1);
}

struct stamps {
    int64_t sent_ns, at_socket_ns, at_driver_ns;
};

static void read_stamps(void *context, const void *data, size_t length,
                        const struct skua_header *header)
{
    struct stamps *stamps = context;
    memcpy(&stamps->at_socket_ns, data, min_size(length, 16));
    stamps->sent_ns = skua_header_reserved_value(header);
}

static int64_t epoch_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * SECOND_NS + now.tv_nsec;
}

static void three_timestamps_mark_a_message_on_its_way(void)
{
    const char *channel =
        UDP "|channel-snd-ts-offset=reserved|media-rcv-ts-offset=0|channel-rcv-ts-offset=8";
    struct skuad *driver = SKUAD(NULL);
    struct reader *reader = subscribe(driver, channel, 1);
    struct writer *writer = publish(driver, channel, 1);
    const uint8_t blank[16] = {0};
    struct stamps stamps = {0};

    reader_image(reader);
    int64_t before_ns = epoch_ns();
    AWAIT(skua_publication_offer(writer->publication, blank, sizeof blank) > 0);
    AWAIT(skua_subscription_poll(reader->subscription, read_stamps, &stamps, 1) == 1);
    assert_in_range(stamps.sent_ns, before_ns, stamps.at_socket_ns);
    assert_in_range(stamps.at_driver_ns, stamps.at_socket_ns, epoch_ns());
}

SYSTEM_MAIN(TEST(a_spy_reads_along_but_makes_no_connection),
            TEST(with_ssc_a_publication_is_connected_while_any_spy_remains),
            TEST(of_two_untethered_subscribers_only_the_slow_one_is_dropped),
            TEST(a_rested_subscriber_and_a_newcomer_both_start_at_a_live_position),
            TEST(an_untethered_subscriber_that_will_not_rejoin_is_closed),
            TEST(a_session_subscription_sees_only_its_session_and_outlives_the_others),
            TEST(tags_name_an_endpoint_and_a_publication),
            TEST(options_that_clash_with_an_existing_stream_are_refused),
            TEST(a_wildcard_port_is_reported_to_the_client),
            TEST(wildcard_ports_come_from_the_ranges),
            TEST(a_sender_whose_mtu_exceeds_the_window_gets_no_image),
            TEST(three_timestamps_mark_a_message_on_its_way))
