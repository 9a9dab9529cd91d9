/* Clients: their counters, their deaths, and commands that are wrong. */
#include "support/system.h"

#define SHORT_LIVENESS \
    "aeron.client.liveness.timeout=1s", "aeron.publication.unblock.timeout=1100ms"

static void a_counter_is_seen_by_others_until_it_is_closed(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct skua_client *other = skuad_connect(driver, NULL);
    struct skua_counter *counter = NULL;
    int64_t value = 0;

    assert_ok(skua_counter_add(driver->client, 1234, "key", 3, "orders", 0, &counter));
    skua_counter_set(counter, 42);
    int32_t id = skua_counter_id(counter);
    assert_ok(skua_client_read_counter(other, id, &value));
    assert_int_equal(value, 42);

    struct counter_info info = skuad_counter(driver, 1234);
    assert_string_equal(info.label, "orders");
    assert_memory_equal(info.key.bytes, "key", 4);
    assert_int_equal(info.owner_id, skua_client_id(driver->client));
    skua_counter_close(counter);
    AWAIT(skuad_count(driver, 1234) == 0);
}

static void a_static_counter_outlives_its_client(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct skua_client *first = skuad_connect(driver, NULL);
    struct skua_counter *counter = NULL;

    assert_ok(skua_counter_add_static(first, 1234, 7, NULL, 0, "total", 0, &counter));
    skua_counter_set(counter, 42);
    skuad_disconnect(driver, first);
    AWAIT(skuad_count(driver, COUNTER_TYPE_CLIENT_HEARTBEAT) == 0);
    assert_ok(skua_counter_add_static(driver->client, 1234, 7, NULL, 0, "other", 0, &counter));
    assert_int_equal(skua_counter_get(counter), 42);

    assert_ok(skua_counter_add(driver->client, 1235, NULL, 0, "ordinary", 0, &counter));
    int64_t taken = skuad_counter(driver, 1235).registration_id;
    assert_refused(skua_counter_add_static(driver->client, 1235, taken, NULL, 0, "", 0, &counter),
                   11, "a non-static counter exists");
    AWAIT(skuad_logged(driver, "non-static"));
}

static void session_ids_avoid_the_reserved_range_and_each_other(void)
{
    struct skuad *driver = SKUAD("aeron.publication.reserved.session.id.low=-2147483648",
                                 "aeron.publication.reserved.session.id.high=2147483000");
    int32_t next = 0;

    int32_t assigned = skua_publication_session_id(publish(driver, IPC, 1)->publication);
    assert_ok(skua_client_next_session_id(driver->client, 1, &next));
    assert_true(assigned > 2147483000 && next > 2147483000 && next != assigned);
    struct writer *writer = publish(driver, format(IPC "?session-id=%d", next), 1);
    assert_int_equal(skua_publication_session_id(writer->publication), next);
}

static void a_silent_client_is_timed_out_and_its_streams_end(void)
{
    struct skuad *driver = SKUAD(SHORT_LIVENESS);
    struct skua_client *mortal = skuad_connect_mortal(driver);
    struct pair pair = pair_start(driver, driver, IPC, 1);
    struct reader *orphan = subscribe(driver, UDP, 2);

    reader_add(mortal, IPC, 1);
    writer_add(mortal, UDP, 2, 0);
    /* The dead subscriber holds this stream back until it is timed out. */
    assert_flows(pair);
    assert_int_equal(skuad_system(driver, SYSTEM_CLIENT_TIMEOUTS), 1);
    AWAIT(orphan->images_lost == 1);
    AWAIT(skua_client_work(mortal) == SKUA_ERROR_CLOSED);
}

static void a_client_that_closes_is_no_time_out(void)
{
    struct skuad *driver = SKUAD(NULL);
    pair_start(driver, driver, UDP, 1);
    pair_start(driver, driver, IPC, 1);
    skuad_await_empty(driver);
    assert_int_equal(skuad_system(driver, SYSTEM_CLIENT_TIMEOUTS), 0);
}

static void the_claim_of_a_dead_publisher_is_padded_over(void)
{
    static const char *const channels[] = {IPC, UDP};
    struct skuad *driver = SKUAD(SHORT_LIVENESS);
    struct skua_client *mortal = skuad_connect_mortal(driver);
    struct pair pairs[COUNT_OF(channels)];
    void *data = NULL;

    for (size_t i = 0; i < COUNT_OF(channels); i++) {
        pairs[i].reader = subscribe(driver, channels[i], 1);
        pairs[i].writer = writer_add(driver->client, channels[i], 1, 0);
        TRANSFER(pairs[i].writer, 10, pairs[i].reader);
    }
    for (size_t i = 0; i < COUNT_OF(channels); i++) {
        struct writer *dying = writer_add(mortal, channels[i], 1, 0);
        assert_ok(skua_publication_claim(dying->publication, 100, &data));
    }
    for (size_t i = 0; i < COUNT_OF(channels); i++)
        assert_flows(pairs[i]);
    AWAIT(skuad_system(driver, SYSTEM_UNBLOCKED_PUBLICATIONS) == 2);
}

static void the_claim_of_a_dead_command_writer_is_padded_over(void)
{
    struct skuad *driver = SKUAD(SHORT_LIVENESS);

    atomic_fetch_add(&driver->cnc.ring.trailer->tail, 64);
    pair_start(driver, driver, IPC, 1);
    assert_int_equal(skuad_system(driver, SYSTEM_UNBLOCKED_COMMANDS), 1);
}

static void a_malformed_command_disturbs_nothing(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct pair pair = pair_start(driver, driver, UDP, 1);
    const struct {
        int64_t client_id, correlation_id;
        int32_t stream_id, channel_length;
    } add = {900, 901, 1, INT32_MAX};

    assert_true(ring_write(&driver->cnc.ring, 0x77, &add, sizeof add));
    assert_true(ring_write(&driver->cnc.ring, COMMAND_ADD_PUBLICATION, &add, sizeof add));
    assert_true(ring_write(&driver->cnc.ring, COMMAND_ADD_SUBSCRIPTION, &add, 4));
    AWAIT(skuad_system(driver, SYSTEM_ERRORS) == 3);
    AWAIT(skuad_logged(driver, "add publication"));
    assert_flows(pair);
    pair_start(driver, driver, IPC, 1);
}

static void a_command_about_nothing_gets_its_error_code(void)
{
    static const struct {
        enum command_type type;
        int32_t code;
    } cases[] = {
        {COMMAND_REMOVE_PUBLICATION, 3},      {COMMAND_REMOVE_SUBSCRIPTION, 2},
        {COMMAND_REMOVE_COUNTER, 5},          {COMMAND_ADD_SEND_DESTINATION, 3},
        {COMMAND_REMOVE_SEND_DESTINATION, 3}, {COMMAND_REMOVE_SEND_DESTINATION_BY_ID, 3},
        {COMMAND_ADD_RECEIVE_DESTINATION, 2}, {COMMAND_REMOVE_RECEIVE_DESTINATION, 2},
        {COMMAND_REJECT_IMAGE, 11},
    };
    struct skuad *driver = SKUAD(NULL);
    struct raw_client client;

    driver->errors_expected = true;
    raw_open(&client, driver);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t id = raw_send(&client, (struct command){.type = cases[i].type,
                                                        .registration_id = 12345,
                                                        .channel = field_of(UDP)});
        const struct event *error = raw_await(&client, EVENT_ERROR);
        assert_int_equal(error->id, id);
        assert_int_equal(error->error_code, cases[i].code);
    }
}

static void a_remove_may_follow_its_add_without_waiting(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct raw_client client;

    raw_open(&client, driver);
    int64_t added =
        raw_add(&client, COMMAND_ADD_PUBLICATION, "aeron:udp?endpoint=localhost:4000", 1);
    int64_t removed = raw_send(
        &client, (struct command){.type = COMMAND_REMOVE_PUBLICATION, .registration_id = added});
    assert_int_equal(raw_await(&client, EVENT_PUBLICATION_READY)->id, added);
    assert_int_equal(raw_await(&client, EVENT_SUCCESS)->id, removed);
    raw_close(&client);
}

static void a_bad_uri_is_explained_in_the_first_line(void)
{
    static const struct {
        const char *channel, *part;
        int32_t code;
    } cases[] = {
        {"aeron:udp?endpont=localhost:4000", "endpont", 1},
        {"aeron:udp?control=localhost:4000|control-mode=dynamc", "dynamc", 11},
        {UDP "&mtu=1408", "'&'", 11},
        {"aeron:udp?endpoint=localhost", "port", 11},
        {UDP "|mtu=1500", "mtu=1500", 11},
        {"aeron:udp?endpoint=nowhere.invalid:4000", "nowhere.invalid", 9},
        {"aeron:udp?endpoint=239.1.1.1:4000|interface={absent0}", "unknown interface absent0", 11},
    };
    struct skuad *driver = SKUAD(NULL);
    struct pair pair = pair_start(driver, driver, UDP, 1);
    struct skua_publication *publication = NULL;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_refused(skua_publication_add(driver->client, cases[i].channel, 2, 0, &publication),
                       cases[i].code, cases[i].channel);
        const char *text = skua_last_error();
        assert_contains(format("%.*s", (int)strcspn(text, "\n"), text), cases[i].part);
        AWAIT(skuad_logged(driver, cases[i].channel) && skuad_said(driver, cases[i].part));
    }
    assert_flows(pair);
}

static void a_misspelt_key_is_accepted_with_a_hint(void)
{
    struct skuad *driver = SKUAD(NULL);
    pair_start(driver, driver, IPC "?term-lenght=128k|desk=rates", 1);
    AWAIT(skuad_said(driver, "did you mean 'term-length'?"));
}

static void an_error_is_printed_once_and_counted_each_time(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct skua_publication *publication = NULL;

    for (int i = 0; i < 3; i++)
        assert_refused(skua_publication_add(driver->client, "aeron:tcp", 1, 0, &publication), 1,
                       "");
    assert_refused(skua_publication_add(driver->client, "aeron:last", 1, 0, &publication), 1, "");
    AWAIT(skuad_said(driver, "'last'") && skuad_logged(driver, "'tcp'"));
    assert_null(strstr(strstr(skuad_output(driver), "'tcp'") + 1, "'tcp'"));
    assert_int_equal(skuad_system(driver, SYSTEM_ERRORS), 4);
}

static void foreign_text_puts_no_control_character_in_the_output(void)
{
    struct skuad *driver = SKUAD("aeron.event.log=admin");
    struct skua_publication *publication = NULL;
    struct skua_counter *counter = NULL;

    assert_ok(skua_counter_add(driver->client, 1000, NULL, 0, "\x1b[2J\nFORGED", 0, &counter));
    assert_refused(skua_publication_add(driver->client, UDP "|mtu=\x1b[2J\r\a\xc2\x9b\nFORGED", 1,
                                        0, &publication),
                   11, "mtu");
    struct pair pair = pair_start(driver, driver, UDP "|alias=\x1b[2J\nFORGED|mt\x1b=1", 1);
    assert_ok(skua_image_reject(reader_image(pair.reader), "\x1b]0;\a\nFORGED reason"));
    AWAIT(skuad_logged(driver, "FORGED reason") && skuad_said(driver, "FORGED reason"));

    skuad_stop(driver, SIGTERM);
    assert_null(strpbrk(skuad_output(driver), "\x1b\r\a\x9b"));
    assert_false(skuad_said(driver, "Z FORGED"));
}

SYSTEM_MAIN(TEST(a_counter_is_seen_by_others_until_it_is_closed),
            TEST(a_static_counter_outlives_its_client),
            TEST(session_ids_avoid_the_reserved_range_and_each_other),
            TEST(a_silent_client_is_timed_out_and_its_streams_end),
            TEST(a_client_that_closes_is_no_time_out),
            TEST(the_claim_of_a_dead_publisher_is_padded_over),
            TEST(the_claim_of_a_dead_command_writer_is_padded_over),
            TEST(a_malformed_command_disturbs_nothing),
            TEST(a_command_about_nothing_gets_its_error_code),
            TEST(a_remove_may_follow_its_add_without_waiting),
            TEST(a_bad_uri_is_explained_in_the_first_line),
            TEST(a_misspelt_key_is_accepted_with_a_hint),
            TEST(an_error_is_printed_once_and_counted_each_time),
            TEST(foreign_text_puts_no_control_character_in_the_output))
