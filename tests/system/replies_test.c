/* Details of the conductor's answers that stock clients and their applications rely on. */
#include "support/system.h"
#include "support/take_over.h"

#include "shm/commands.h"
#include "shm/events.h"

static void rejecting_an_ipc_image_is_logged(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct pair pair = pair_start(driver, driver, IPC, 1);

    assert_ok(skua_image_reject(reader_image(pair.reader), "not this one"));
    AWAIT(skuad_logged(driver, "not this one"));
    assert_int_equal(skuad_system(driver, SYSTEM_ERRORS), 1);
}

/* Writes the command itself, since the library would refuse it. Returns the reply's length. */
static int32_t add_overlong_subscription(const struct skuad *driver)
{
    static char uri[5000] = IPC "?alias=";
    static uint8_t bytes[2 * sizeof uri];
    memset(uri + strlen(uri), 'x', sizeof uri - 1 - strlen(uri));
    struct command command = {.type = COMMAND_ADD_SUBSCRIPTION,
                              .client_id = skua_client_id(driver->client),
                              .correlation_id = cnc_next_correlation_id(&driver->cnc),
                              .channel = field_of(uri)};
    struct broadcast_listener events;
    broadcast_listener_init(&events, &driver->cnc.broadcast);
    assert_true(ring_write(&driver->cnc.ring, (int32_t)command.type, bytes,
                           (int32_t)command_encode(&command, bytes, sizeof bytes)));

    struct broadcast_record record = {.payload = bytes, .capacity = sizeof bytes};
    AWAIT(broadcast_read(&events, &record) == BROADCAST_RECORD && record.type == EVENT_ERROR);
    return record.length;
}

static void an_overlong_uri_is_quoted_unless_that_would_end_an_old_client(void)
{
    struct skuad *driver = SKUAD(NULL);
    subscribe(driver, IPC, 1);
    assert_true(add_overlong_subscription(driver) > EVENT_MAX_LENGTH + 16);

    int32_t heartbeat_id = skuad_counter(driver, COUNTER_TYPE_CLIENT_HEARTBEAT).id;
    counters_append_label(&driver->cnc.counters, heartbeat_id, " version=1.46.9");
    assert_int_equal(add_overlong_subscription(driver), EVENT_MAX_LENGTH);
    assert_true(skuad_logged(driver, "the limit is 4095"));
}

static void a_tag_is_matched_against_where_a_name_points_now(void)
{
    const char *const tagged = "aeron:udp?control=service:4000|tags=7";
    struct skuad *driver = SKUAD("aeron.name.resolver.supplier=csv_table",
                                 "aeron.name.resolver.init.args=service,127.0.0.2,127.0.0.3");
    struct reader *first = subscribe(driver, tagged, 1);
    counter_set(counters_value(&driver->cnc.counters,
                               skuad_counter(driver, COUNTER_TYPE_NAME_TABLE_ENTRY).id),
                1);
    struct writer *writer =
        publish(driver, "aeron:udp?control=127.0.0.3:4000|control-mode=dynamic", 1);
    TRANSFER(writer, 1, first);

    TRANSFER(writer, MANY, first, subscribe(driver, tagged, 1));
}

/* A UDP destination ignores these, and a subscription would refuse them. */
static void a_destination_is_known_by_its_address_whatever_else_it_says(void)
{
    const char *const named = "aeron:udp?endpoint=localhost:4000";
    struct skuad *driver = SKUAD(NULL);
    struct reader *reader = subscribe(driver, "aeron:udp?control-mode=manual", 1);
    assert_ok(skua_subscription_add_destination(reader->subscription, format("%s|cc=other", named),
                                                0, NULL));
    TRANSFER(publish(driver, UDP, 1), 1, reader);

    struct raw_client client;
    raw_open(&client, driver);
    raw_send(&client, (struct command){.type = COMMAND_REMOVE_RECEIVE_DESTINATION,
                                       .registration_id =
                                           skua_subscription_registration_id(reader->subscription),
                                       .channel = field_of(named)});
    raw_await(&client, EVENT_SUCCESS);
    raw_close(&client);
    AWAIT(skuad_count(driver, COUNTER_TYPE_LOCAL_ADDRESS) == 1);
}

static void a_reserved_session_id_is_never_given_out(void)
{
    struct skuad *driver = SKUAD("aeron.publication.reserved.session.id.low=-2147483648",
                                 "aeron.publication.reserved.session.id.high=2147483646");
    assert_int_equal(skua_publication_session_id(publish(driver, IPC, 1)->publication), INT32_MAX);
    assert_refused(skua_client_next_session_id(driver->client, 1, &(int32_t){0}), 11, "is free");

    skuad_replace(driver, LIVE,
                  TAKE_OVER(driver, "aeron.publication.reserved.session.id.low=-2147483648",
                            "aeron.publication.reserved.session.id.high=2147483647"));
    struct skua_publication *publication;
    assert_refused(skua_publication_add(driver->client, IPC, 2, 0, &publication), 11, "is free");
    assert_refused(skua_client_next_session_id(driver->client, 2, &(int32_t){0}), 11, "is free");
    publish(driver, IPC "?session-id=5", 2);
    assert_true(skuad_logged(driver, "narrow the range"));
}

SYSTEM_MAIN(TEST(a_reserved_session_id_is_never_given_out),
            TEST(a_destination_is_known_by_its_address_whatever_else_it_says),
            TEST(rejecting_an_ipc_image_is_logged),
            TEST(an_overlong_uri_is_quoted_unless_that_would_end_an_old_client),
            TEST(a_tag_is_matched_against_where_a_name_points_now))
