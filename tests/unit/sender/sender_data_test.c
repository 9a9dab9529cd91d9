/* The data path of a unicast stream: batches, slices, repairs and what the kernel refuses. */
#include "support/sender_rig.h"

static struct rig_stream *connected_stream(void)
{
    rig_open(SEND_UNICAST);
    struct rig_stream *stream = rig_add_stream();
    rig_connect(stream, RIG_PORT);
    return stream;
}

static void accept_slices(const struct rig_stream *stream, int64_t receiver_id)
{
    struct wire_sm_message sm = rig_status(stream, RIG_PORT, stream->position);
    sm.frame.receiver_id = receiver_id;
    sm.extension = (struct wire_extension){
        .present = true, .features = WIRE_FEATURE_SLICES, .round_trip_ns = 100 * MICROSECOND_NS};
    rig_send_status(RIG_PORT, sm);
}

static void equal_messages_go_out_in_one_offloaded_call(void **state)
{
    (void)state;
    struct rig_stream *stream = connected_stream();
    accept_slices(stream, RIG_PORT);
    rig_publish(stream, 86, 1376);
    rig_settle();

    rig_assert_got(stream, RIG_PORT, 0, stream->tail);
    assert_int_equal(rig_count(RIG_PORT, WIRE_DATA), 86);
    assert_int_equal(rig.message_count, 2);
    assert_int_equal(rig.call_count, 1);
    assert_int_equal(stream->position, stream->tail);
    assert_int_equal(rig.counters[SYSTEM_BYTES_SENT], stream->tail);
}

static void uneven_messages_are_sliced_only_while_the_receiver_accepts(void **state)
{
    (void)state;
    struct rig_stream *stream = connected_stream();
    accept_slices(stream, RIG_PORT);
    rig_publish(stream, 300, -1);
    rig_settle();
    rig_assert_got(stream, RIG_PORT, 0, stream->tail);
    assert_in_range(rig.message_count, 1, stream->tail / 55000 + 1);
    assert_in_range(rig.counters[SYSTEM_BYTES_SENT], stream->tail + 1, stream->tail * 103 / 100);

    for (int round = 0; round < 2; round++) {
        int64_t start = stream->tail;
        if (round == 0)
            accept_slices(stream, RIG_PORT + 1);
        else
            rig_connect(stream, RIG_PORT);
        rig_forget();
        rig_publish(stream, 100, -1);
        rig_settle();
        rig_assert_got(stream, RIG_PORT, start, stream->tail);
        assert_int_equal(rig_count(RIG_PORT, WIRE_SLICE), 0);
    }
}

static void the_position_follows_what_the_kernel_took_and_rests_on_a_frame(void **state)
{
    (void)state;
    struct rig_stream *stream = connected_stream();
    accept_slices(stream, RIG_PORT);
    rig_publish(stream, 400, -1);
    while (stream->position < stream->tail) {
        rig.room = 1;
        rig_settle();
        rig_assert_got(stream, RIG_PORT, 0, stream->position);
        assert_true(stream->position == stream->tail || sender_must_poll(rig.sender));
        const struct frame *next = log_frame(&stream->link.log, stream->position);
        assert_true(stream->position == stream->tail || next->term_offset == stream->position);
    }
    assert_true(rig.counters[SYSTEM_SHORT_SENDS] > 0);
}

static void a_repair_that_meets_a_full_socket_goes_out_before_new_data(void **state)
{
    (void)state;
    struct rig_stream *stream = connected_stream();
    rig_publish(stream, 10, 1376);
    rig_settle();
    rig_forget();
    int64_t end = stream->tail;
    rig.room = 0;
    rig_publish(stream, 100, 1376);
    rig_nak(stream, RIG_MTU, 9 * RIG_MTU);
    rig_settle();

    rig.room = 1;
    rig_settle();
    rig_assert_got(stream, RIG_PORT, RIG_MTU, end);
    rig.room = -1;
    rig_settle();
    rig_assert_got(stream, RIG_PORT, RIG_MTU, stream->tail);
}

static void a_stream_that_fills_the_socket_leaves_an_idle_one_its_heartbeats(void **state)
{
    (void)state;
    struct rig_stream *idle = connected_stream();
    struct rig_stream *busy = rig_add_stream();
    rig_connect(busy, RIG_PORT);
    rig_publish(busy, 370, 1376);
    for (int i = 0; i < 3; i++) {
        rig.room = 1;
        rig_settle();
        rig_pass(100 * MILLISECOND_NS);
    }
    int count = 0;
    for (int i = 0; i < 5; i++) {
        rig.room = 1;
        rig_settle();
    }
    ARRAY_EACH (struct rig_datagram, datagram, &rig.sent)
        count += ((const struct wire_data *)datagram->bytes)->stream_id == idle->link.stream_id;
    assert_int_equal(count, 3);
}

static void streams_take_turns_at_a_full_socket(void **state)
{
    (void)state;
    connected_stream();
    rig_connect(rig_add_stream(), RIG_PORT);
    rig_connect(rig_add_stream(), RIG_PORT);
    for (int i = 0; i < 3; i++)
        rig_publish(&rig.streams[i], 370, 1376);
    for (int i = 0; i < 7; i++) {
        rig.room = 1;
        rig_settle();
    }
    for (int i = 0; i < 3; i++)
        assert_in_range(rig.streams[i].position, OS_MAX_SEND_LENGTH, 3 * OS_MAX_SEND_LENGTH);

    rig_post((struct sender_mail){.kind = SENDER_REMOVE_PUBLICATION,
                                  .publication = &rig.streams[2].link});
    rig.room = -1;
    rig_settle();
    for (int i = 0; i < 2; i++)
        rig_assert_got(&rig.streams[i], RIG_PORT, 0, rig.streams[i].tail);
    rig_pass(10 * MILLISECOND_NS);
    rig_settle();
    assert_false(sender_must_poll(rig.sender));
}

static void a_socket_that_stays_full_is_owed_only_so_much(void **state)
{
    (void)state;
    connected_stream();
    rig.room = 0;
    rig_pass(1000 * SECOND_NS);
    rig.room = -1;
    rig_settle();
    assert_in_range(rig_count(RIG_PORT, RIG_HEARTBEAT), 1, 1024);
}

static void a_refused_offload_falls_back_without_loss(void **state)
{
    (void)state;
    struct rig_stream *stream = connected_stream();
    accept_slices(stream, RIG_PORT);
    rig.failing_port = RIG_PORT;
    rig.fault = OS_SEND_OFFLOAD_REFUSED;
    rig_publish(stream, 300, -1);
    rig_settle();
    rig_assert_got(stream, RIG_PORT, 0, stream->tail);
    assert_int_equal(rig.told[CONDUCTOR_ERROR], 0);
}

static void a_refused_train_that_meets_a_full_socket_is_finished_without_repeats(void **state)
{
    (void)state;
    struct rig_stream *stream = connected_stream();
    accept_slices(stream, RIG_PORT);
    rig.failing_port = RIG_PORT;
    rig.fault = OS_SEND_OFFLOAD_REFUSED;
    rig_publish(stream, 50, -1);
    for (int turn = 0; turn < 50; turn++) {
        rig.room = 3;
        rig_settle();
    }
    rig_assert_got(stream, RIG_PORT, 0, stream->tail);
}

static void a_refused_offload_is_tried_again_later(void **state)
{
    (void)state;
    struct rig_stream *stream = connected_stream();
    rig.failing_port = RIG_PORT;
    rig.fault = OS_SEND_OFFLOAD_REFUSED;
    rig_publish(stream, 10, 1376);
    rig_settle();

    rig.failing_port = 0;
    rig_pass(11 * SECOND_NS);
    rig_connect(stream, RIG_PORT);
    rig_publish(stream, 10, 1376);
    rig_settle();
    assert_int_equal(rig_count(RIG_PORT, WIRE_DATA), 10);
    assert_int_equal(rig.message_count, 1);
}

static void a_failing_send_is_reported_once_and_tried_again(void **state)
{
    (void)state;
    struct rig_stream *stream = connected_stream();
    rig.failing_port = RIG_PORT;
    rig.fault = OS_SEND_FAILED;
    rig_publish(stream, 3, 100);
    rig_settle();
    rig_pass(50 * MILLISECOND_NS);
    assert_int_equal(rig.told[CONDUCTOR_ERROR], 1);
    assert_int_equal(stream->position, 0);

    rig.failing_port = 0;
    rig_pass(2 * MILLISECOND_NS);
    rig_assert_got(stream, RIG_PORT, 0, stream->tail);
}

static void a_stream_stops_at_its_limit_and_padding_carries_it_into_the_next_term(void **state)
{
    (void)state;
    struct rig_stream *stream = connected_stream();
    rig_publish(stream, 400, 1376);
    rig_write(stream, FRAME_TYPE_PADDING, RIG_TERM_LENGTH - (int32_t)stream->tail);
    rig_publish(stream, 2, 0);
    rig_settle();
    assert_int_equal(stream->position, RIG_TERM_LENGTH / 2 / RIG_MTU * RIG_MTU);
    assert_int_equal(stream->back_pressure_count, 1);

    rig_send_status(RIG_PORT, rig_status(stream, RIG_PORT, stream->position));
    assert_int_equal(stream->position, RIG_TERM_LENGTH);
    rig_send_status(RIG_PORT, rig_status(stream, RIG_PORT, stream->position));
    rig_assert_got(stream, RIG_PORT, 0, stream->tail);
    assert_int_equal(rig_count(RIG_PORT, WIRE_PAD), 1);
}

static void a_receiver_that_padding_left_behind_is_still_heard_and_repaired(void **state)
{
    (void)state;
    struct rig_stream *stream = connected_stream();
    rig_publish(stream, 511, 992);
    rig_write(stream, FRAME_TYPE_PADDING, log_max_message_length(RIG_TERM_LENGTH) + 2048);
    rig_settle();
    assert_true(stream->position > stream->limit);

    rig_forget();
    rig_nak(stream, 0, 1024);
    rig_send_status(RIG_PORT, rig_status(stream, RIG_PORT, 0));
    assert_int_equal(rig.counters[SYSTEM_STATUS_MESSAGES_REJECTED], 0);
    rig_assert_got(stream, RIG_PORT, 0, 1024);
}

static void many_ranges_are_repaired_in_one_call_and_repeats_are_ignored(void **state)
{
    (void)state;
    struct rig_stream *stream = connected_stream();
    rig_publish(stream, 100, 1376);
    rig_settle();
    rig_forget();
    for (int64_t i = 0; i < 30; i++)
        rig_nak(stream, i % 15 * 2 * RIG_MTU, RIG_MTU);
    rig_nak(stream, 64 * RIG_MTU + 64, RIG_MTU);
    rig_nak(stream, stream->tail, RIG_MTU);
    rig_settle();

    assert_int_equal(rig_count(RIG_PORT, WIRE_DATA), 15);
    assert_int_equal(rig.call_count, 1);
    assert_int_equal(stream->nak_count, 32);
    assert_int_equal(rig.counters[SYSTEM_RETRANSMITS_SENT], 15);
    assert_int_equal(rig.counters[SYSTEM_RETRANSMITTED_BYTES], 15 * RIG_MTU);
    assert_int_equal(rig.told[CONDUCTOR_LOG_CORRUPT], 0);
}

static void a_large_repair_does_not_starve_new_data(void **state)
{
    (void)state;
    struct rig_stream *stream = connected_stream();
    rig_publish(stream, 360, 1376);
    rig_settle();
    int64_t repair_length = stream->tail;
    rig_nak(stream, 0, (int32_t)repair_length);
    sender_hurry(rig.sender);
    sender_do_work(rig.sender, rig.now_ns);
    rig_publish(stream, 1, 100);
    sender_do_work(rig.sender, rig.now_ns);

    assert_int_equal(stream->position, stream->tail);
    assert_in_range(rig.counters[SYSTEM_RETRANSMITTED_BYTES], 1, repair_length / 2);
    rig_settle();
    assert_int_equal(rig.counters[SYSTEM_RETRANSMITTED_BYTES], repair_length);
    assert_int_equal(rig.counters[SYSTEM_RETRANSMITS_SENT], 1);
}

static int64_t length_of_one_visit(struct rig_stream *stream)
{
    int64_t before = stream->position;
    rig_publish(stream, 170, 1376);
    sender_hurry(rig.sender);
    sender_do_work(rig.sender, rig.now_ns);
    int64_t length = stream->position - before;
    rig_settle();
    rig_send_status(RIG_PORT, rig_status(stream, RIG_PORT, stream->position));
    return length;
}

static void visits_are_shorter_for_a_while_after_a_nak(void **state)
{
    (void)state;
    struct rig_stream *stream = connected_stream();
    int64_t usual_length = length_of_one_visit(stream);
    rig_nak(stream, 0, 1408);
    rig_settle();
    assert_in_range(length_of_one_visit(stream), 1, usual_length * 3 / 4);
    rig_pass(50 * MILLISECOND_NS);
    assert_int_equal(length_of_one_visit(stream), usual_length);
}

static void a_slice_receiver_gets_any_range_and_a_lost_repair_again_soon(void **state)
{
    (void)state;
    struct rig_stream *stream = connected_stream();
    accept_slices(stream, RIG_PORT);
    rig_publish(stream, 20, -1);
    rig_write(stream, FRAME_TYPE_PADDING, 320);
    rig_publish(stream, 20, -1);
    rig_settle();
    for (int64_t start = 0; start < stream->tail - 4000; start += 32) {
        rig_pass(100 * MICROSECOND_NS);
        rig_forget();
        rig_nak(stream, start, 3008);
        rig_settle();
        rig_assert_got(stream, RIG_PORT, start, start + 3008);
    }
}

static void the_first_frame_of_each_datagram_is_stamped(void **state)
{
    (void)state;
    struct rig_stream *stream = connected_stream();
    rig.endpoint.timestamp_offset = offsetof(struct frame, reserved_value);
    rig_publish(stream, 4, 600);
    rig_settle();
    for (int64_t i = 0; i < 4; i++)
        assert_int_equal(log_frame(&stream->link.log, i * 640)->reserved_value != 0, i % 2 == 0);
    rig_assert_got(stream, RIG_PORT, 0, stream->tail);
}

static void a_corrupt_frame_stops_its_stream_alone_with_one_error(void **state)
{
    static const struct {
        size_t offset;
        int32_t value;
    } damage[] = {
        {offsetof(struct frame, length), 8},         {offsetof(struct frame, length), RIG_MTU + 1},
        {offsetof(struct frame, length), INT32_MAX}, {offsetof(struct frame, version), 0x00050000},
        {offsetof(struct frame, term_offset), 0},    {offsetof(struct frame, stream_id), 1},
    };
    for (size_t i = 0; i < COUNT_OF(damage); i++) {
        if (i > 0)
            rig_close(state);
        struct rig_stream *stream = connected_stream();
        struct rig_stream *other = rig_add_stream();
        rig_connect(other, RIG_PORT);
        rig_publish(stream, 1, 1376);
        memcpy((char *)rig_write(stream, FRAME_TYPE_DATA, 64) + damage[i].offset, &damage[i].value,
               sizeof(int32_t));
        rig_publish(other, 5, 100);
        rig_pass(SECOND_NS);

        assert_int_equal(rig.told[CONDUCTOR_LOG_CORRUPT], 1);
        rig_assert_got(stream, RIG_PORT, 0, RIG_MTU);
        rig_assert_got(other, RIG_PORT, 0, other->tail);
    }
}

static void a_truncated_log_stops_its_stream(void **state)
{
    (void)state;
    struct rig_stream *stream = connected_stream();
    rig.failing_port = RIG_PORT;
    rig.fault = OS_SEND_BAD_MEMORY;
    rig_publish(stream, 1, 100);
    rig_pass(SECOND_NS);
    assert_int_equal(rig.told[CONDUCTOR_LOG_CORRUPT], 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(equal_messages_go_out_in_one_offloaded_call, rig_close),
        cmocka_unit_test_teardown(uneven_messages_are_sliced_only_while_the_receiver_accepts,
                                  rig_close),
        cmocka_unit_test_teardown(the_position_follows_what_the_kernel_took_and_rests_on_a_frame,
                                  rig_close),
        cmocka_unit_test_teardown(a_repair_that_meets_a_full_socket_goes_out_before_new_data,
                                  rig_close),
        cmocka_unit_test_teardown(a_stream_that_fills_the_socket_leaves_an_idle_one_its_heartbeats,
                                  rig_close),
        cmocka_unit_test_teardown(streams_take_turns_at_a_full_socket, rig_close),
        cmocka_unit_test_teardown(a_socket_that_stays_full_is_owed_only_so_much, rig_close),
        cmocka_unit_test_teardown(a_refused_offload_falls_back_without_loss, rig_close),
        cmocka_unit_test_teardown(
            a_refused_train_that_meets_a_full_socket_is_finished_without_repeats, rig_close),
        cmocka_unit_test_teardown(a_refused_offload_is_tried_again_later, rig_close),
        cmocka_unit_test_teardown(a_failing_send_is_reported_once_and_tried_again, rig_close),
        cmocka_unit_test_teardown(
            a_stream_stops_at_its_limit_and_padding_carries_it_into_the_next_term, rig_close),
        cmocka_unit_test_teardown(a_receiver_that_padding_left_behind_is_still_heard_and_repaired,
                                  rig_close),
        cmocka_unit_test_teardown(many_ranges_are_repaired_in_one_call_and_repeats_are_ignored,
                                  rig_close),
        cmocka_unit_test_teardown(a_large_repair_does_not_starve_new_data, rig_close),
        cmocka_unit_test_teardown(visits_are_shorter_for_a_while_after_a_nak, rig_close),
        cmocka_unit_test_teardown(a_slice_receiver_gets_any_range_and_a_lost_repair_again_soon,
                                  rig_close),
        cmocka_unit_test_teardown(the_first_frame_of_each_datagram_is_stamped, rig_close),
        cmocka_unit_test_teardown(a_corrupt_frame_stops_its_stream_alone_with_one_error, rig_close),
        cmocka_unit_test_teardown(a_truncated_log_stops_its_stream, rig_close),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
