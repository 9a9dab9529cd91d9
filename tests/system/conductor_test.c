/* Odd commands, odd settings and persistent peers, none of which may harm the conductor. */
#include "support/system.h"

static void a_flood_of_distinct_warnings_is_cut_short(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct raw_client client;
    raw_open(&client, driver);
    for (int i = 0; i < 120; i++) {
        raw_add(&client, COMMAND_ADD_SUBSCRIPTION,
                format("aeron:udp?endpoint=127.0.0.1:0|so-sndbuf=%d", 2000000000 + i), 1);
        raw_await(&client, EVENT_SUBSCRIPTION_READY);
    }
    raw_close(&client);

    AWAIT(skuad_said(driver, "further ones are left out"));
    assert_true(skuad_said(driver, "wmem_max=2000000000"));
    assert_false(skuad_said(driver, "wmem_max=2000000119"));
}

static void lose_session(struct peer *peer, const struct reader *reader, int32_t session_id)
{
    struct wire_setup setup = peer_setup(session_id, 1);
    int gained = reader->images_gained;
    AWAIT((peer_connect(peer, &setup), reader->images_gained > gained));
    AWAIT(reader->images_lost > gained);
}

static void only_so_many_lost_sessions_are_remembered(void)
{
    struct skuad *driver = SKUAD("skua.limit.images=1", "aeron.image.liveness.timeout=100ms");
    const struct reader *reader = subscribe(driver, UDP "|rejoin=false", 1);
    struct peer *peer = peer_open(0, UDP_PORT);

    const int32_t sessions[] = {7, 8, 7};
    for (size_t i = 0; i < COUNT_OF(sessions); i++) {
        lose_session(peer, reader, sessions[i]);
        AWAIT(skuad_log_count(driver) == 0);
    }
}

static void an_entity_tag_outlives_a_namesake(void)
{
    struct skuad *driver = SKUAD(NULL);
    const struct writer *first = publish(driver, UDP "|tags=1,5", 1);
    skua_publication_close(publish(driver, UDP "|tags=1,5", 2)->publication);
    AWAIT(skuad_log_count(driver) == 1);

    const struct writer *like = publish(driver, OTHER_UDP "|session-id=tag:5", 1);
    assert_int_equal(skua_publication_session_id(like->publication),
                     skua_publication_session_id(first->publication));
}

static void parameters_that_an_earlier_uri_has_decided_get_a_warning(void)
{
    const char *const group = "aeron:udp?control=127.0.0.1:4002|control-mode=dynamic";
    struct skuad *driver = SKUAD(NULL);
    subscribe(driver, UDP "|rcv-wnd=64k|gtag=3", 1);
    subscribe(driver, UDP "|rcv-wnd=32k|gtag=3|cc=cubic", 2);
    publish(driver, group, 1);
    publish(driver, format("%s|fc=min", group), 2);
    writer_add(driver->client, IPC, 1, 0);
    writer_add(driver->client, IPC "?pub-wnd=8k", 1, 0);

    AWAIT(skuad_said(driver, "pub-wnd has no effect"));
    assert_true(skuad_said(driver, "rcv-wnd has no effect"));
    assert_true(skuad_said(driver, "cc has no effect"));
    assert_true(skuad_said(driver, "fc has no effect"));
    assert_false(skuad_said(driver, "gtag has no effect"));
}

static void running_out_of_session_ids_is_refused(void)
{
    struct skuad *driver = SKUAD("aeron.publication.reserved.session.id.low=-2147483648",
                                 "aeron.publication.reserved.session.id.high=2147483646");
    struct pair pair = pair_start(driver, driver, IPC, 1);
    struct raw_client client;
    raw_open(&client, driver);

    raw_send(&client, (struct command){.type = COMMAND_NEXT_SESSION_ID, .stream_id = 2});
    raw_await(&client, EVENT_NEXT_SESSION_ID);
    raw_add(&client, COMMAND_ADD_EXCLUSIVE_PUBLICATION, IPC, 1);
    raw_await(&client, EVENT_ERROR);
    raw_close(&client);
    assert_true(skuad_logged(driver, "no session id is free"));
    assert_flows(pair);
}

static void an_image_never_takes_an_id_that_a_client_has_made_up(void)
{
    struct skuad *driver = SKUAD(NULL);
    const struct reader *reader = subscribe(driver, UDP, 1);
    struct command command = {.type = COMMAND_ADD_PUBLICATION,
                              .client_id = skua_client_id(driver->client),
                              .correlation_id = cnc_next_correlation_id(&driver->cnc) + 1,
                              .channel = field_of(IPC)};
    uint8_t bytes[128];
    assert_true(ring_write(&driver->cnc.ring, (int32_t)command.type, bytes,
                           (int32_t)command_encode(&command, bytes, sizeof bytes)));
    AWAIT(skuad_count(driver, COUNTER_TYPE_PUBLISHER_LIMIT) == 1);

    struct peer *peer = peer_open(0, UDP_PORT);
    struct wire_setup setup = peer_setup(7, 1);
    AWAIT((peer_connect(peer, &setup), reader->images_gained == 1));
    assert_int_not_equal(skuad_counter(driver, COUNTER_TYPE_RECEIVER_POSITION).registration_id,
                         command.correlation_id);
    assert_true(skuad_logged(driver, "has used its id"));
}

static void an_ipc_response_does_not_answer_a_udp_request(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct reader *reader = subscribe(driver, UDP, 1);
    long long id = skua_subscription_registration_id(reader->subscription);
    const struct writer *request =
        publish(driver, format(OTHER_UDP "|response-correlation-id=%lld", id), 2);
    id = skua_publication_registration_id(request->publication);
    publish(driver, format(IPC "?control-mode=response|response-correlation-id=%lld", id), 1);

    TRANSFER(publish(driver, UDP, 1), 1, reader);
}

SYSTEM_MAIN(TEST(a_flood_of_distinct_warnings_is_cut_short),
            TEST(only_so_many_lost_sessions_are_remembered),
            TEST(an_entity_tag_outlives_a_namesake),
            TEST(parameters_that_an_earlier_uri_has_decided_get_a_warning),
            TEST(an_image_never_takes_an_id_that_a_client_has_made_up),
            TEST(an_ipc_response_does_not_answer_a_udp_request),
            TEST(running_out_of_session_ids_is_refused))
