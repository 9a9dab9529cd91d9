/* Channels with several destinations. */
#include "support/sender_rig.h"

static struct rig_stream *stream_to_three(void)
{
    rig_open(SEND_MANUAL);
    for (uint16_t port = 1; port <= 3; port++)
        rig_post((struct sender_mail){.kind = SENDER_ADD_DESTINATION,
                                      .endpoint = &rig.endpoint,
                                      .destination_id = port,
                                      .address = rig_address(port)});
    struct rig_stream *stream = rig_add_stream();
    rig_connect(stream, 1);
    rig_publish(stream, 120, 1376);
    return stream;
}

static void all_destinations_are_served_by_one_system_call(void **state)
{
    (void)state;
    struct rig_stream *stream = stream_to_three();
    rig_settle();
    for (uint16_t port = 1; port <= 3; port++)
        rig_assert_got(stream, port, 0, stream->tail);
    assert_int_equal(rig.call_count, 1);
    assert_int_equal(rig.destination_count, 3);
}

static void a_failing_destination_leaves_the_others_each_datagram_once(void **state)
{
    (void)state;
    struct rig_stream *stream = stream_to_three();
    rig.failing_port = 2;
    rig.fault = OS_SEND_FAILED;
    rig_settle();
    rig_assert_got(stream, 1, 0, stream->tail);
    rig_assert_got(stream, 3, 0, stream->tail);
    assert_int_equal(rig.told[CONDUCTOR_ERROR], 1);
}

static void a_socket_that_fills_between_destinations_loses_and_doubles_nothing(void **state)
{
    (void)state;
    struct rig_stream *stream = stream_to_three();
    for (int i = 0; i < 20; i++) {
        rig.room = 1 + i % 2;
        rig_settle();
    }
    for (uint16_t port = 1; port <= 3; port++)
        rig_assert_got(stream, port, 0, stream->tail);
}

static void a_destination_that_refuses_offload_still_gets_everything(void **state)
{
    for (uint16_t refuser = 1; refuser <= 3; refuser++) {
        if (refuser > 1)
            rig_close(state);
        struct rig_stream *stream = stream_to_three();
        rig.failing_port = refuser;
        rig.fault = OS_SEND_OFFLOAD_REFUSED;
        rig_settle();
        for (uint16_t port = 1; port <= 3; port++)
            rig_assert_got(stream, port, 0, stream->tail);
    }
}

static void data_goes_only_to_those_who_named_its_stream_and_others_can_join(void **state)
{
    (void)state;
    rig_open(SEND_DYNAMIC);
    for (uint16_t port = 1; port <= 4; port++)
        rig_connect(rig_add_stream(), port);
    struct rig_stream *busy = &rig.streams[0];
    for (int i = 0; i < 100; i++) {
        rig_publish(busy, 1, 100);
        rig_settle();
        rig_pass(10 * MILLISECOND_NS);
    }
    rig_assert_got(busy, 1, 0, busy->tail);
    assert_int_equal(rig_count(2, WIRE_DATA), 0);
    assert_int_equal(rig_count(2, RIG_HEARTBEAT), 4 * 10);

    struct wire_sm_message request = rig_status(busy, 2, 0);
    request.frame.header.flags = WIRE_SM_SEND_SETUP;
    rig_send_status(2, request);
    assert_int_equal(rig_count(2, WIRE_SETUP), 1);
    int64_t start = busy->tail;
    rig_publish(busy, 1, 100);
    rig_settle();
    rig_assert_got(busy, 2, start, busy->tail);

    assert_int_equal(rig.destination_count, 4);
    rig_pass(5100 * MILLISECOND_NS);
    assert_int_equal(rig.destination_count, 0);
}

static void a_status_message_from_far_away_makes_no_connection_or_destination(void **state)
{
    (void)state;
    rig_open(SEND_DYNAMIC);
    struct rig_stream *stream = rig_add_stream();
    rig_send_status(1, rig_status(stream, 1, RIG_TERM_LENGTH / 2 + 32));
    assert_int_equal(rig.counters[SYSTEM_STATUS_MESSAGES_REJECTED], 1);
    assert_int_equal(rig.destination_count, 0);
    assert_false(rig.is_connected);
}

static void destinations_beyond_the_limit_are_refused(void **state)
{
    (void)state;
    rig_open(SEND_DYNAMIC);
    rig.config.limit_destinations = 2;
    struct rig_stream *stream = rig_add_stream();
    for (uint16_t port = 1; port <= 4; port++)
        rig_connect(stream, port);
    assert_int_equal(rig.destination_count, 2);
    assert_int_equal(rig.told[CONDUCTOR_PEER_CHANGED], 2);
    assert_int_equal(rig.told[CONDUCTOR_ERROR], 1);
}

static void a_crowd_asking_for_one_range_gets_it_once_per_linger(void **state)
{
    (void)state;
    struct rig_stream *stream = stream_to_three();
    rig_settle();
    for (int i = 0; i < 1000; i++) {
        rig_nak(stream, 0, RIG_MTU);
        rig_settle();
        rig_pass(100 * MICROSECOND_NS);
    }
    assert_int_equal(rig.counters[SYSTEM_RETRANSMITS_SENT], 10);

    for (int64_t i = 0; i < 20; i++)
        rig_nak(stream, i * RIG_MTU, RIG_MTU);
    rig_settle();
    assert_int_equal(rig.counters[SYSTEM_RETRANSMIT_OVERFLOWS], 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(all_destinations_are_served_by_one_system_call, rig_close),
        cmocka_unit_test_teardown(a_failing_destination_leaves_the_others_each_datagram_once,
                                  rig_close),
        cmocka_unit_test_teardown(
            a_socket_that_fills_between_destinations_loses_and_doubles_nothing, rig_close),
        cmocka_unit_test_teardown(a_destination_that_refuses_offload_still_gets_everything,
                                  rig_close),
        cmocka_unit_test_teardown(data_goes_only_to_those_who_named_its_stream_and_others_can_join,
                                  rig_close),
        cmocka_unit_test_teardown(a_status_message_from_far_away_makes_no_connection_or_destination,
                                  rig_close),
        cmocka_unit_test_teardown(destinations_beyond_the_limit_are_refused, rig_close),
        cmocka_unit_test_teardown(a_crowd_asking_for_one_range_gets_it_once_per_linger, rig_close),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
