/* Set-up, heartbeats, endings and the control frames of a unicast or response stream. */
#include "support/sender_rig.h"

static struct wire_sm_message setup_request(const struct rig_stream *stream, uint16_t port)
{
    struct wire_sm_message sm = rig_status(stream, port, 0);
    sm.frame.header.flags = WIRE_SM_SEND_SETUP;
    return sm;
}

static unsigned last_flags(void)
{
    return ((const struct wire_header *)rig.sent.items[rig.sent.count - 1].bytes)->flags;
}

static void setup_repeats_until_answered_and_heartbeats_then_take_its_place(void **state)
{
    (void)state;
    rig_open(SEND_UNICAST);
    struct rig_stream *stream = rig_add_stream();
    rig_publish(stream, 1, 8);
    rig_settle();
    rig_pass(SECOND_NS);
    assert_int_equal(rig.sent.count, 11);
    assert_int_equal(rig_count(RIG_PORT, WIRE_SETUP), 11);
    struct wire_setup_message setup;
    assert_true(wire_setup_decode(rig.sent.items[0].bytes, rig.sent.items[0].length, &setup));
    assert_int_equal(setup.extension.features, WIRE_FEATURE_SLICES);

    rig_connect(stream, RIG_PORT);
    assert_true(rig.is_connected);
    rig_pass(SECOND_NS);
    assert_int_equal(rig_count(RIG_PORT, WIRE_SETUP), 0);
    assert_int_equal(rig_count(RIG_PORT, RIG_HEARTBEAT), 11);

    rig_send_status(RIG_PORT, setup_request(stream, RIG_PORT));
    rig_pass(SECOND_NS);
    assert_int_equal(rig_count(RIG_PORT, WIRE_SETUP), 1);
    rig_pass(3 * SECOND_NS);
    assert_false(rig.is_connected);
    assert_int_equal(rig.told[CONDUCTOR_PEER_GONE], 1);
}

static void a_crowd_of_unanswered_streams_repeats_its_setup_less_often(void **state)
{
    (void)state;
    rig_open(SEND_UNICAST);
    for (int i = 0; i < RIG_STREAMS; i++) {
        rig_add_stream();
        rig_settle();
    }
    rig_pass(SECOND_NS);
    rig_forget();
    rig_pass(SECOND_NS);
    assert_in_range(rig.sent.count, 3000, 5000);
}

static void a_burst_is_followed_by_a_heartbeat_but_a_ping_pong_is_not(void **state)
{
    (void)state;
    rig_open(SEND_UNICAST);
    struct rig_stream *stream = rig_add_stream();
    rig_connect(stream, RIG_PORT);
    for (int i = 0; i < 1000; i++) {
        rig_publish(stream, 1, 32);
        rig_settle();
        rig_pass(300 * MICROSECOND_NS);
    }
    assert_int_equal(rig.call_count, 1000);

    rig_publish(stream, 10, 1376);
    rig_settle();
    rig_pass(200 * MICROSECOND_NS);
    assert_int_equal(rig_count(RIG_PORT, RIG_HEARTBEAT), 1);
}

static void the_heartbeats_of_idle_streams_share_system_calls(void **state)
{
    (void)state;
    rig_open(SEND_UNICAST);
    for (int i = 0; i < RIG_STREAMS; i++)
        rig_connect(rig_add_stream(), RIG_PORT);
    rig_pass(SECOND_NS);
    rig_forget();
    rig_pass(SECOND_NS);
    assert_int_equal(rig_count(RIG_PORT, RIG_HEARTBEAT), 10 * RIG_STREAMS);
    assert_int_equal(rig.call_count, 10 * (RIG_STREAMS / OS_MAX_SEGMENTS + 1));
}

static void a_receiver_that_has_room_for_few_heartbeats_soon_hears_every_stream(void **state)
{
    (void)state;
    enum { STREAMS = 60, ROOM = 10 };
    bool is_heard[STREAMS] = {0};
    rig_open(SEND_UNICAST);
    for (int i = 0; i < STREAMS; i++)
        rig_connect(rig_add_stream(), RIG_PORT);
    for (int round = 0; round < 10; round++) {
        rig_forget();
        rig_pass(100 * MILLISECOND_NS);
        assert_int_equal(rig_count(RIG_PORT, RIG_HEARTBEAT), STREAMS);
        for (int i = 0; i < ROOM; i++)
            is_heard[((const struct wire_data *)rig.sent.items[i].bytes)->stream_id] = true;
    }
    for (int i = 0; i < STREAMS; i++)
        assert_true(is_heard[i]);
}

static void the_setups_of_unanswered_streams_share_system_calls(void **state)
{
    (void)state;
    rig_open(SEND_UNICAST);
    for (int i = 0; i < RIG_STREAMS; i++)
        rig_add_stream();
    rig_settle();
    rig_pass(SECOND_NS);
    rig_forget();
    rig_pass(SECOND_NS);
    assert_true(rig_count(RIG_PORT, WIRE_SETUP) >= RIG_STREAMS);
    assert_in_range(rig.message_count, 1, rig_count(RIG_PORT, WIRE_SETUP) / 20);
}

static void the_end_is_signalled_confirmed_and_still_repaired(void **state)
{
    (void)state;
    rig_open(SEND_UNICAST);
    struct rig_stream *stream = rig_add_stream();
    rig_connect(stream, RIG_PORT);
    rig_publish(stream, 1, 32);
    rig_settle();
    rig_post((struct sender_mail){.kind = SENDER_END_PUBLICATION, .publication = &stream->link});
    rig_settle();
    rig_pass(SEND_END_HOLD_NS);
    assert_int_equal(last_flags(), 0xE0);

    rig_forget();
    rig_nak(stream, 0, 64);
    rig_send_status(RIG_PORT, setup_request(stream, RIG_PORT));
    rig_assert_got(stream, RIG_PORT, 0, 64);
    assert_int_equal(rig_count(RIG_PORT, WIRE_SETUP), 0);

    struct wire_sm_message sm = rig_status(stream, RIG_PORT, 0);
    sm.frame.header.flags = WIRE_SM_EOS;
    rig_send_status(RIG_PORT, sm);
    assert_int_equal(rig.told[CONDUCTOR_END_CONFIRMED], 1);
    assert_false(rig.is_connected);
}

static void an_end_is_held_back_for_as_long_as_a_stock_sender_takes(void **state)
{
    (void)state;
    rig_open(SEND_UNICAST);
    for (int revokes = 0; revokes <= 1; revokes++) {
        struct rig_stream *stream = rig_add_stream();
        rig_connect(stream, RIG_PORT);
        rig_publish(stream, 1, 32);
        rig_settle();
        rig_post((struct sender_mail){.kind = revokes ? SENDER_REVOKE_PUBLICATION
                                                      : SENDER_END_PUBLICATION,
                                      .publication = &stream->link});
        rig_settle();
        for (int64_t passed_ns = 0; passed_ns < 100 * MILLISECOND_NS; passed_ns += MILLISECOND_NS) {
            assert_int_equal(last_flags() & WIRE_DATA_EOS, 0);
            rig_pass(MILLISECOND_NS);
        }
        assert_int_equal(last_flags(), revokes ? 0xF0 : 0xE0);
        rig_post(
            (struct sender_mail){.kind = SENDER_REMOVE_PUBLICATION, .publication = &stream->link});
        rig_settle();
    }
}

static void an_end_is_signalled_even_if_the_removal_comes_with_it(void **state)
{
    (void)state;
    rig_open(SEND_UNICAST);
    for (int revokes = 0; revokes <= 1; revokes++) {
        struct rig_stream *stream = rig_add_stream();
        rig_connect(stream, RIG_PORT);
        rig_post((struct sender_mail){.kind = revokes ? SENDER_REVOKE_PUBLICATION
                                                      : SENDER_END_PUBLICATION,
                                      .publication = &stream->link});
        rig_post(
            (struct sender_mail){.kind = SENDER_REMOVE_PUBLICATION, .publication = &stream->link});
        rig_settle();
        assert_int_equal(rig_count(RIG_PORT, RIG_HEARTBEAT), 1);
        assert_int_equal(last_flags(), revokes ? 0xF0 : 0xE0);
    }
}

static void a_revoked_stream_sends_nothing_but_its_revocation(void **state)
{
    (void)state;
    rig_open(SEND_UNICAST);
    struct rig_stream *stream = rig_add_stream();
    rig_connect(stream, RIG_PORT);
    rig_publish(stream, 1, 32);
    rig_post((struct sender_mail){.kind = SENDER_REVOKE_PUBLICATION, .publication = &stream->link});
    rig_pass(SECOND_NS);
    assert_int_equal(rig_count(RIG_PORT, WIRE_DATA), 0);
    assert_int_equal(last_flags(), 0xF0);
}

static void a_rejection_is_reported_once_and_a_round_trip_request_is_answered(void **state)
{
    (void)state;
    uint8_t bytes[WIRE_ERR_CAPACITY];
    rig_open(SEND_UNICAST);
    rig_connect(rig_add_stream(), RIG_PORT);
    struct wire_rttm rttm = {
        .header.flags = WIRE_RTTM_REQUEST, .session_id = RIG_SESSION, .echo_timestamp_ns = 42};
    rig_arrive(RIG_PORT, bytes, wire_rttm_encode(bytes, &rttm));
    struct wire_err_message err = {
        .frame = {.session_id = RIG_SESSION, .receiver_id = RIG_PORT, .text_length = 2},
        .text = "no"};
    rig_arrive(RIG_PORT, bytes, wire_err_encode(bytes, &err));
    rig_arrive(RIG_PORT, bytes, wire_err_encode(bytes, &err));
    rig_arrive(RIG_PORT, bytes, 20);
    rig_settle();

    assert_true(wire_rttm_decode(rig.sent.items[0].bytes, rig.sent.items[0].length, &rttm));
    assert_int_equal(rttm.header.flags, 0);
    assert_int_equal(rttm.echo_timestamp_ns, 42);
    assert_int_equal(rig.told[CONDUCTOR_PEER_ERROR], 1);
    assert_int_equal(rig.counters[SYSTEM_ERROR_FRAMES_RECEIVED], 2);
    assert_int_equal(rig.counters[SYSTEM_INVALID_PACKETS], 1);
    assert_false(rig.is_connected);
}

static bool has_finding(enum finding_kind kind, struct finding *finding)
{
    for (size_t slot = 0; slot < FINDINGS_PER_TABLE; slot++)
        if (findings_read(&rig.findings.sender, slot, rig.now_ns, finding) &&
            finding->kind == (int32_t)kind && finding->address.port == RIG_PORT)
            return true;
    return false;
}

static void what_holds_a_stream_up_is_noted_for_as_long_as_it_does(void **state)
{
    (void)state;
    struct finding finding = {0};
    uint8_t bytes[WIRE_REFUSAL_CAPACITY];
    rig_open(SEND_UNICAST);
    struct rig_stream *stream = rig_add_stream();
    rig.failing_port = RIG_PORT;
    rig.fault = OS_SEND_REFUSED;
    rig_settle();
    assert_true(has_finding(FINDING_NOBODY_LISTENS, &finding));

    rig.failing_port = 0;
    struct wire_refusal refusal = {RIG_SESSION, 0, "no\033room", 7};
    rig_arrive(RIG_PORT, bytes, wire_refusal_encode(bytes, &refusal));
    rig_settle();
    assert_true(has_finding(FINDING_REFUSED_BY_PEER, &finding));
    assert_string_equal(finding.text, "no?room");

    rig_connect(stream, RIG_PORT);
    rig_pass(SECOND_NS);
    assert_false(has_finding(FINDING_SLOW_RECEIVER, &finding));
    rig_publish(stream, 400, 1376);
    rig_pass(SECOND_NS);
    assert_true(has_finding(FINDING_SLOW_RECEIVER, &finding));

    rig_connect(stream, RIG_PORT);
    rig_pass(4 * SECOND_NS);
    assert_false(has_finding(FINDING_SLOW_RECEIVER, &finding));
    assert_false(has_finding(FINDING_NOBODY_LISTENS, &finding));
}

static void a_silent_name_is_looked_up_and_followed_there_and_back(void **state)
{
    (void)state;
    rig_open(SEND_UNICAST);
    rig_connect(rig_add_stream(), RIG_PORT);
    rig_pass(4900 * MILLISECOND_NS);
    assert_int_equal(rig.told[CONDUCTOR_DESTINATION_SILENT], 0);
    rig_pass(2 * SECOND_NS);
    assert_int_equal(rig.told[CONDUCTOR_DESTINATION_SILENT], 2);

    for (uint16_t port = RIG_PORT + 1; port >= RIG_PORT; port--) {
        rig_forget();
        rig_post((struct sender_mail){.kind = SENDER_MOVE_DESTINATION,
                                      .endpoint = &rig.endpoint,
                                      .address = rig_address(port)});
        rig_settle();
        assert_int_equal(rig_count(port, RIG_HEARTBEAT), 1);
    }
}

static void a_response_stream_is_silent_until_asked_and_follows_the_asker(void **state)
{
    (void)state;
    rig_open(SEND_RESPONSE);
    struct rig_stream *stream = rig_add_stream();
    rig_settle();
    rig_pass(SECOND_NS);
    assert_int_equal(rig.sent.count, 0);

    for (uint16_t port = 1; port <= 2; port++) {
        int64_t start = stream->tail;
        rig_send_status(port, setup_request(stream, port));
        assert_int_equal(rig_count(port, WIRE_SETUP), 1);
        assert_int_equal(rig.told[CONDUCTOR_RESPONSE_ADDRESS], port);
        rig_connect(stream, port);
        rig_publish(stream, 3, 100);
        rig_pass(SECOND_NS);
        rig_assert_got(stream, port, start, stream->tail);
        assert_int_equal(rig_count(3 - port, WIRE_DATA), 0);
    }
}

static void spies_set_the_pace_only_while_no_receiver_is_live(void **state)
{
    (void)state;
    rig_open(SEND_UNICAST);
    struct rig_stream *stream = rig_add_stream();
    stream->link.params.spies_simulate_connection = true;
    rig_publish(stream, 10, 32);
    stream->link.spy_position = stream->tail;
    rig_settle();
    assert_int_equal(stream->position, stream->tail);
    assert_int_equal(stream->limit, stream->tail);

    int64_t start = stream->tail;
    rig_connect(stream, RIG_PORT);
    rig_publish(stream, 400, 1376);
    stream->link.spy_position = stream->tail;
    rig_settle();
    assert_true(stream->position < stream->tail);
    rig_assert_got(stream, RIG_PORT, start, stream->position);
    rig_pass(6 * SECOND_NS);
    assert_int_equal(stream->position, stream->tail);
}

/* Nothing wakes the sender when a spy moves, and among so many a round of the sweep is long. */
static void the_sender_polls_for_a_spy_beside_thousands_of_idle_streams(void **state)
{
    (void)state;
    rig_open(SEND_UNICAST);
    struct rig_stream *spied = rig_add_stream();
    spied->link.params.spies_simulate_connection = true;
    spied->link.spy_position = 0;
    while (rig.stream_count < 2 * RIG_STREAMS)
        rig_connect(rig_add_stream(), RIG_PORT);
    rig_publish(spied, 1, 32);
    rig_pass(SECOND_NS);

    for (int cycle = 0; cycle < 100; cycle++) {
        sender_do_work(rig.sender, rig.now_ns += 100 * MICROSECOND_NS);
        assert_true(sender_must_poll(rig.sender));
    }
}

static void a_resumed_stream_is_connected_at_once_and_sends_no_setup(void **state)
{
    (void)state;
    rig_open(SEND_UNICAST);
    struct rig_stream *stream = rig_add_stream();
    rig_publish(stream, 4, 32);
    stream->position = 128;
    stream->limit = 4096;
    rig_post((struct sender_mail){.kind = SENDER_RESUME_PUBLICATION, .publication = &stream->link});
    rig_post((struct sender_mail){.kind = SENDER_RESUME_PEER, .publication = &stream->link});
    rig_settle();

    assert_true(rig.is_connected);
    assert_int_equal(rig.told[CONDUCTOR_CONNECTED], 1);
    assert_int_equal(rig_count(RIG_PORT, WIRE_SETUP), 0);
    rig_assert_got(stream, RIG_PORT, 128, stream->tail);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(setup_repeats_until_answered_and_heartbeats_then_take_its_place,
                                  rig_close),
        cmocka_unit_test_teardown(a_crowd_of_unanswered_streams_repeats_its_setup_less_often,
                                  rig_close),
        cmocka_unit_test_teardown(a_burst_is_followed_by_a_heartbeat_but_a_ping_pong_is_not,
                                  rig_close),
        cmocka_unit_test_teardown(the_heartbeats_of_idle_streams_share_system_calls, rig_close),
        cmocka_unit_test_teardown(
            a_receiver_that_has_room_for_few_heartbeats_soon_hears_every_stream, rig_close),
        cmocka_unit_test_teardown(the_setups_of_unanswered_streams_share_system_calls, rig_close),
        cmocka_unit_test_teardown(the_end_is_signalled_confirmed_and_still_repaired, rig_close),
        cmocka_unit_test_teardown(an_end_is_held_back_for_as_long_as_a_stock_sender_takes,
                                  rig_close),
        cmocka_unit_test_teardown(an_end_is_signalled_even_if_the_removal_comes_with_it, rig_close),
        cmocka_unit_test_teardown(a_revoked_stream_sends_nothing_but_its_revocation, rig_close),
        cmocka_unit_test_teardown(a_rejection_is_reported_once_and_a_round_trip_request_is_answered,
                                  rig_close),
        cmocka_unit_test_teardown(what_holds_a_stream_up_is_noted_for_as_long_as_it_does,
                                  rig_close),
        cmocka_unit_test_teardown(a_silent_name_is_looked_up_and_followed_there_and_back,
                                  rig_close),
        cmocka_unit_test_teardown(a_response_stream_is_silent_until_asked_and_follows_the_asker,
                                  rig_close),
        cmocka_unit_test_teardown(spies_set_the_pace_only_while_no_receiver_is_live, rig_close),
        cmocka_unit_test_teardown(the_sender_polls_for_a_spy_beside_thousands_of_idle_streams,
                                  rig_close),
        cmocka_unit_test_teardown(a_resumed_stream_is_connected_at_once_and_sends_no_setup,
                                  rig_close),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
