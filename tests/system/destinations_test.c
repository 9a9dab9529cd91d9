/* Channels with several destinations, and response channels. */
#include "support/system.h"

#define MANUAL "aeron:udp?control-mode=manual"
#define DYNAMIC "aeron:udp?control=127.0.0.1:4400|control-mode=dynamic"
#define RESPONSE "aeron:udp?control=127.0.0.1:4400|control-mode=response"

static struct skua_destination *send_to(const struct writer *writer, const char *channel)
{
    struct skua_destination *destination = NULL;
    assert_ok(skua_publication_add_destination(writer->publication, channel, 0, &destination));
    return destination;
}

static struct skua_destination *receive_from(const struct reader *reader, const char *channel)
{
    struct skua_destination *destination = NULL;
    assert_ok(skua_subscription_add_destination(reader->subscription, channel, 0, &destination));
    return destination;
}

static void a_publisher_adds_and_removes_destinations(void)
{
    struct skuad *from = SKUAD(NULL);
    struct skuad *to = SKUAD(NULL);
    struct reader *first = subscribe(to, UDP, 1);
    struct reader *second = subscribe(to, OTHER_UDP, 1);
    struct writer *writer = publish(from, MANUAL "|fc=min,t:500ms", 1);

    struct skua_destination *leaving = send_to(writer, UDP);
    TRANSFER(writer, MANY, first);
    send_to(writer, OTHER_UDP);
    AWAIT(skuad_sum(from, COUNTER_TYPE_FLOW_CONTROL_RECEIVERS) == 2);
    TRANSFER(writer, MANY, first, second);

    skua_destination_close(leaving);
    AWAIT(skuad_sum(from, COUNTER_TYPE_DESTINATIONS) == 1);
    TRANSFER(writer, 20, second);
    assert_int_equal(reader_poll(first), 0);
    skua_subscription_close(first->subscription);
    TRANSFER(writer, MANY, second);
}

static void subscribers_enrol_themselves_also_in_a_busy_stream(void)
{
    struct skuad *from = SKUAD(NULL);
    struct skuad *plain = SKUAD("skua.wire.extensions=false");
    struct writer *writer = publish(from, DYNAMIC "|fc=min", 1);
    struct reader *first = subscribe(from, DYNAMIC "|endpoint=127.0.0.1:4000", 1);

    TRANSFER(writer, MANY, first);
    struct reader *late = subscribe(plain, DYNAMIC, 1);
    AWAIT(stream_step(writer, first) && reader_poll(late) >= 0 && late->count > MANY);
    assert_int_equal(skuad_sum(from, COUNTER_TYPE_DESTINATIONS), 2);
}

static void a_stream_goes_only_to_the_destinations_that_want_it(void)
{
    struct skuad *from = SKUAD(NULL);
    struct skuad *to = SKUAD(NULL);
    struct pair pairs[4];

    for (int i = 0; i < 4; i++) {
        pairs[i].writer = publish(from, DYNAMIC, i + 1);
        pairs[i].reader = subscribe(to, format(DYNAMIC "|endpoint=127.0.0.1:400%d", i), i + 1);
    }
    for (int i = 0; i < 4; i++)
        AWAIT(writer_is_connected(pairs[i].writer));
    TRANSFER(pairs[0].writer, 3 * MANY, pairs[0].reader);

    int64_t once = skua_publication_position(pairs[0].writer->publication);
    assert_in_range(skuad_system(to, SYSTEM_BYTES_RECEIVED), once / 2, once * 3 / 2);
}

/* Adds up the data that has come, which has to be in order and without repeats. */
static int32_t received_in_order(struct peer *peer, int32_t *length)
{
    while (peer_receive(peer, WIRE_DATA)) {
        if (peer->frame.header.frame_length == 0)
            continue;
        assert_int_equal(peer->frame.data.term_offset, *length);
        *length += (int32_t)peer->length;
    }
    return *length;
}

static void a_destination_that_fails_costs_the_others_nothing(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct peer *peers[] = {peer_open(4000, 0), peer_open(4002, 0)};
    struct writer *writer = publish(driver, MANUAL "|linger=0", 1);
    int32_t lengths[2] = {0};

    send_to(writer, UDP);
    send_to(writer, "aeron:udp?endpoint=10.99.0.1:4000"); /* The sandbox has no route there. */
    send_to(writer, OTHER_UDP);
    AWAIT(peer_receive(peers[0], WIRE_SETUP));
    peer_send_status(peers[0], &peers[0]->frame.setup, 32 * KIB);

    for (int round = 0; round < 10; round++) {
        AWAIT(writer_offer(writer, 4) > 0);
        int64_t position = skua_publication_position(writer->publication);
        for (size_t i = 0; i < COUNT_OF(peers); i++)
            AWAIT(received_in_order(peers[i], &lengths[i]) == position);
    }
    AWAIT(skuad_logged(driver, "Network is unreachable"));
}

static void one_subscription_merges_two_paths_of_a_stream(void)
{
    struct skuad *from = SKUAD(NULL);
    struct skuad *to = SKUAD(NULL);
    struct reader *reader = subscribe(to, MANUAL, 1);
    struct writer *writer = publish(from, MANUAL, 1);

    struct skua_destination *first_path = receive_from(reader, UDP);
    receive_from(reader, OTHER_UDP);
    send_to(writer, UDP);
    send_to(writer, OTHER_UDP);
    TRANSFER(writer, MANY, reader);
    skua_destination_close(first_path);
    AWAIT(skuad_count(to, COUNTER_TYPE_LOCAL_ADDRESS) == 1);
    TRANSFER(writer, MANY, reader);
    assert_int_equal(reader->images_gained, 1);
}

static void one_subscription_takes_every_kind_of_destination(void)
{
    static const struct {
        const char *publication, *destination;
    } paths[] = {
        {UDP, UDP},
        {IPC, IPC},
        {OTHER_UDP "|ssc=true", "aeron-spy:" OTHER_UDP},
        {DYNAMIC, "aeron:udp?control=127.0.0.1:4400|endpoint=127.0.0.1:0"},
        {"aeron:udp?endpoint=239.1.1.1:4004", "aeron:udp?endpoint=239.1.1.1:4004"},
    };
    struct skuad *driver = SKUAD(NULL);
    struct reader *reader = subscribe(driver, MANUAL, 1);
    struct skua_destination *destinations[COUNT_OF(paths)];

    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        destinations[i] = receive_from(reader, paths[i].destination);
        TRANSFER(publish(driver, paths[i].publication, 1), MANY, reader);
    }
    skua_destination_close(destinations[1]);
    skua_destination_close(destinations[2]);
    AWAIT(reader->images_lost == 2);
}

static void only_a_manual_channel_takes_destinations(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct pair pair = pair_start(driver, driver, UDP, 1);

    driver->errors_expected = true;
    assert_refused(skua_publication_add_destination(pair.writer->publication, OTHER_UDP, 0, NULL),
                   11, "manual");
    assert_refused(skua_subscription_add_destination(pair.reader->subscription, OTHER_UDP, 0, NULL),
                   1, "manual");
}

/* One side of a conversation. */
struct party {
    struct reader *reader;
    struct writer *writer;
};

static struct party request(struct skuad *driver, const char *requests, const char *responses)
{
    struct party client = {.reader = subscribe(driver, responses, 2)};
    int64_t id = skua_subscription_registration_id(client.reader->subscription);
    client.writer = publish(driver, format("%s|response-correlation-id=%jd", requests, id), 1);
    return client;
}

static struct writer *respond(struct skuad *driver, struct reader *requests, int image_index,
                              const char *responses)
{
    struct skua_image *image = NULL;
    AWAIT((image = skua_subscription_retain_image(requests->subscription, image_index)) != NULL);
    int64_t id = skua_image_id(image);
    return publish(driver, format("%s|response-correlation-id=%jd", responses, id), 2);
}

static void each_client_gets_only_its_own_responses(void)
{
    static const char *const channels[][2] = {
        {UDP, RESPONSE},
        {IPC "?alias=requests", IPC "?control-mode=response"},
    };
    struct skuad *server = SKUAD(NULL);
    struct skuad *remote = SKUAD(NULL);

    for (size_t i = 0; i < COUNT_OF(channels); i++) {
        struct reader *requests = subscribe(server, channels[i][0], 1);
        struct party clients[2];
        for (int j = 0; j < 2; j++) {
            clients[j] = request(i == 0 ? remote : server, channels[i][0], channels[i][1]);
            TRANSFER(clients[j].writer, 10, requests);
            TRANSFER(respond(server, requests, j, channels[i][1]), MANY, clients[j].reader);
        }
        assert_int_equal(reader_poll(clients[0].reader), 0);
        assert_int_equal(clients[0].reader->images_gained + clients[1].reader->images_gained, 2);
    }
}

static void responses_resume_after_the_server_restarts(void)
{
    struct skuad *remote = SKUAD(NULL);
    struct party client = request(remote, UDP, RESPONSE);

    for (int life = 0; life < 2; life++) {
        struct skuad *server = SKUAD(NULL);
        struct reader *requests = subscribe(server, UDP, 1);
        TRANSFER(client.writer, 10, requests);
        TRANSFER(respond(server, requests, 0, RESPONSE), MANY, client.reader);
        kill(server->pid, SIGKILL);
        skuad_await_exit(server);
    }
}

static void a_response_needs_an_image_that_asked_for_one(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct pair pair = pair_start(driver, driver, UDP, 1);
    struct skua_publication *publication = NULL;
    const char *unasked =
        format(RESPONSE "|response-correlation-id=%jd", skua_image_id(reader_image(pair.reader)));

    driver->errors_expected = true;
    assert_refused(skua_publication_add(driver->client, unasked, 2, 0, &publication), 11,
                   "did not request a response channel");
    assert_refused(skua_publication_add(driver->client, UDP "|response-correlation-id=999", 2, 0,
                                        &publication),
                   11, "unable to find response subscription");
    publish(driver, RESPONSE "|response-correlation-id=prototype", 2);
}

SYSTEM_MAIN(TEST(a_publisher_adds_and_removes_destinations),
            TEST(subscribers_enrol_themselves_also_in_a_busy_stream),
            TEST(a_stream_goes_only_to_the_destinations_that_want_it),
            TEST(a_destination_that_fails_costs_the_others_nothing),
            TEST(one_subscription_merges_two_paths_of_a_stream),
            TEST(one_subscription_takes_every_kind_of_destination),
            TEST(only_a_manual_channel_takes_destinations),
            TEST(each_client_gets_only_its_own_responses),
            TEST(responses_resume_after_the_server_restarts),
            TEST(a_response_needs_an_image_that_asked_for_one))
