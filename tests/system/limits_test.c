/* Past a limit, or out of a resource, the driver refuses clearly and running streams go on. */
#include "support/system.h"

static void clients_are_limited(void)
{
    struct skuad *driver = SKUAD("skua.limit.clients=2");
    struct pair pair = pair_start(driver, driver, IPC, 1);
    struct skua_client *second = skuad_connect(driver, NULL);
    struct skua_client *third = skuad_connect(driver, NULL);
    struct skua_subscription *refused = NULL;

    reader_add(second, IPC, 2);
    driver->errors_expected = true;
    assert_refused(skua_subscription_add(third, IPC, 2, 0, &refused), 11, "skua.limit.clients");
    assert_flows(pair);
    skuad_disconnect(driver, second);
    AWAIT(skuad_count(driver, COUNTER_TYPE_CLIENT_HEARTBEAT) == 1);
    reader_add(third, IPC, 2);
}

static void streams_are_limited(void)
{
    struct skuad *driver = SKUAD("skua.limit.streams=3");
    struct pair pair = pair_start(driver, driver, UDP, 1);
    struct reader *last = subscribe(driver, IPC, 2);
    struct skua_subscription *subscription = NULL;
    struct skua_publication *publication = NULL;

    driver->errors_expected = true;
    assert_refused(skua_subscription_add(driver->client, IPC, 3, 0, &subscription), 11,
                   "skua.limit.streams");
    assert_refused(skua_publication_add(driver->client, IPC, 3, 0, &publication), 11,
                   "skua.limit.streams");
    assert_flows(pair);
    skua_subscription_close(last->subscription);
    publish(driver, IPC, 3);
}

static void destinations_are_limited(void)
{
    struct skuad *driver = SKUAD("skua.limit.destinations=1");
    struct writer *writer = publish(driver, "aeron:udp?control-mode=manual", 1);
    struct reader *reader = subscribe(driver, "aeron:udp?control-mode=manual", 1);

    assert_ok(skua_publication_add_destination(writer->publication, UDP, 0, NULL));
    assert_ok(skua_subscription_add_destination(reader->subscription, UDP, 0, NULL));
    driver->errors_expected = true;
    assert_refused(skua_publication_add_destination(writer->publication, OTHER_UDP, 0, NULL), 11,
                   "skua.limit.destinations");
    assert_refused(skua_subscription_add_destination(reader->subscription, OTHER_UDP, 0, NULL), 11,
                   "skua.limit.destinations");
    TRANSFER(writer, MANY, reader);
}

static void destinations_that_enrol_themselves_are_limited(void)
{
    const char *channel = "aeron:udp?control=127.0.0.1:4400|control-mode=dynamic";
    struct skuad *driver = SKUAD("skua.limit.destinations=1");
    struct pair pair = pair_start(driver, driver, channel, 1);
    struct reader *surplus = subscribe(driver, format("%s|endpoint=127.0.0.1:4000", channel), 1);

    AWAIT(skuad_logged(driver, "skua.limit.destinations"));
    assert_flows(pair);
    assert_int_equal(surplus->images_gained, 0);
}

/* The driver has room for one image of 64k terms, and a second sender has to wait for it. */
static void assert_one_image_at_a_time(struct skuad *to, const char *complaint)
{
    struct skuad *from = SKUAD(NULL);
    struct pair pair = pair_start(from, to, UDP, 1);
    struct writer *second = publish(from, UDP, 1);

    AWAIT(skuad_logged(to, complaint));
    assert_flows(pair);
    assert_int_equal(pair.reader->images_gained, 1);
    skua_publication_close(pair.writer->publication);
    TRANSFER(second, MANY, pair.reader);
}

#define BRIEF_IMAGES "aeron.image.liveness.timeout=700ms"

static void images_are_limited(void)
{
    assert_one_image_at_a_time(SKUAD("skua.limit.images=1", BRIEF_IMAGES), "skua.limit.images");
}

static void the_bytes_of_images_are_limited(void)
{
    assert_one_image_at_a_time(SKUAD("skua.limit.image.bytes=300k", BRIEF_IMAGES),
                               "skua.limit.image.bytes");
}

static void the_sessions_of_a_stream_are_limited(void)
{
    assert_one_image_at_a_time(SKUAD("aeron.driver.stream.session.limit=1", BRIEF_IMAGES),
                               "session limit");
}

static void a_uri_is_limited(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct raw_client client;
    char channel[10000] = IPC "?alias=";

    memset(channel + strlen(channel), 'x', sizeof channel - strlen(channel) - 1);
    raw_open(&client, driver);
    raw_add(&client, COMMAND_ADD_PUBLICATION, channel, 1);
    assert_int_equal(raw_await(&client, EVENT_ERROR)->error_code, 1);
    AWAIT(skuad_logged(driver, "limit is 4095"));

    channel[4095] = '\0';
    pair_start(driver, driver, channel, 1);
    raw_close(&client);
}

static void a_failed_bind_leaves_nothing_behind(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct skua_subscription *subscription = NULL;
    struct skua_publication *publication = NULL;

    peer_open(UDP_PORT, 0);
    driver->errors_expected = true;
    assert_refused(skua_subscription_add(driver->client, UDP, 1, 0, &subscription), 11,
                   "Address already in use");
    assert_contains(skua_last_error(), UDP);
    assert_refused(skua_publication_add(driver->client, OTHER_UDP "|control=127.0.0.1:4000", 1, 0,
                                        &publication),
                   11, "Address already in use");
    AWAIT(skuad_stream_counter_count(driver) == 1); /* The client's heartbeat. */
    AWAIT(skuad_descriptor_count(driver) == driver->first_descriptor_count);
}

/* With one more counter free each time, an add fails at each of its steps in turn. */
static void running_out_of_counters_at_any_step_leaves_nothing_behind(void)
{
    struct skuad *driver =
        SKUAD("aeron.counters.buffer.length=32k", "aeron.counters.free.to.reuse.timeout=0");
    struct pair pair = pair_start(driver, driver, UDP, 1);
    struct skua_counter *ballast[256];
    struct skua_publication *publication = NULL;
    int count = 0;

    driver->errors_expected = true;
    while (skua_counter_add(driver->client, 1000, NULL, 0, "", 0, &ballast[count]) == SKUA_OK)
        count++;
    assert_contains(skua_last_error(), "aeron.counters.buffer.length");
    int in_use = skuad_stream_counter_count(driver);
    int descriptors = skuad_descriptor_count(driver);

    const char *channel = "aeron:udp?control-mode=manual|fc=min";
    while (skua_publication_add(driver->client, channel, 2, 0, &publication) != SKUA_OK) {
        assert_contains(skua_last_error(), "aeron.counters.buffer.length");
        assert_true(count > 0);
        skua_counter_close(ballast[--count]);
        in_use--;
        AWAIT(skuad_stream_counter_count(driver) == in_use && skuad_log_count(driver) == 2);
        AWAIT(skuad_descriptor_count(driver) <= descriptors);
    }
    assert_flows(pair);
}

static void running_out_of_descriptors_is_a_refusal(void)
{
    struct skuad *driver = skuad_start(&(struct skuad_options){.descriptor_limit = 64});
    struct pair pair = pair_start(driver, driver, UDP, 1);
    struct skua_client *greedy = skuad_connect(driver, NULL);
    struct skua_subscription *subscription = NULL;
    struct skua_publication *publication = NULL;
    int result = SKUA_OK;

    driver->errors_expected = true;
    for (int i = 0; i < 64 && result == SKUA_OK; i++)
        result =
            skua_subscription_add(greedy, "aeron:udp?endpoint=127.0.0.1:0", 1, 0, &subscription);
    assert_refused(result, 11, "Too many open files");
    assert_refused(skua_publication_add(greedy, IPC, 1, 0, &publication), 11,
                   "Too many open files");
    assert_flows(pair);

    skuad_disconnect(driver, greedy);
    AWAIT(skuad_count(driver, COUNTER_TYPE_RECEIVE_CHANNEL) == 1);
    pair_start(driver, driver, OTHER_UDP, 1);
}

/* A sanitizer makes each mapping so slow that the full number would take minutes. */
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
#define STREAM_COUNT 500
#else
#define STREAM_COUNT 10000
#endif
#define STREAM_BATCH 50

static void read_stream_id(void *context, const void *data, size_t length,
                           const struct skua_header *header)
{
    (void)header;
    if (length == sizeof(int32_t))
        memcpy(context, data, length);
}

static bool is_taken(struct skua_publication *publication, int32_t message)
{
    assert_ok(skua_publication_ready(publication));
    return skua_publication_offer(publication, &message, sizeof message) > 0;
}

static void ten_thousand_streams_each_deliver(void)
{
    static struct skua_publication *publications[STREAM_COUNT];
    static struct skua_subscription *subscriptions[STREAM_COUNT];
    struct skuad *driver =
        SKUAD("aeron.counters.buffer.length=8m", "aeron.clients.buffer.length=16777344",
              "aeron.timer.interval=100ms", "aeron.rcv.status.message.timeout=500ms",
              "aeron.publication.connection.timeout=10s");

    for (int32_t i = 0; i < STREAM_COUNT; i++) {
        const char *channel = i % 20 == 0 ? UDP : IPC;
        assert_ok(
            skua_subscription_add(driver->client, channel, i, SKUA_NO_WAIT, &subscriptions[i]));
        assert_ok(skua_publication_add(driver->client, channel, i, SKUA_NO_WAIT, &publications[i]));
        if (i % STREAM_BATCH == 0)
            AWAIT(skua_publication_ready(publications[i]) != 0);
    }
    for (int32_t i = 0; i < STREAM_COUNT; i++)
        AWAIT(is_taken(publications[i], i));
    for (int32_t i = 0; i < STREAM_COUNT; i++) {
        int32_t received = -1;
        AWAIT(skua_subscription_poll(subscriptions[i], read_stream_id, &received, 1) == 1);
        assert_int_equal(received, i);
    }
}

SYSTEM_MAIN(TEST(clients_are_limited), TEST(streams_are_limited), TEST(destinations_are_limited),
            TEST(destinations_that_enrol_themselves_are_limited), TEST(images_are_limited),
            TEST(the_bytes_of_images_are_limited), TEST(the_sessions_of_a_stream_are_limited),
            TEST(a_uri_is_limited), TEST(a_failed_bind_leaves_nothing_behind),
            TEST(running_out_of_counters_at_any_step_leaves_nothing_behind),
            TEST(running_out_of_descriptors_is_a_refusal), TEST(ten_thousand_streams_each_deliver))
