/* Slices in a group: when they are sent, and what every other kind of receiver gets instead. */
#include "support/sender_rig.h"

#include "driver/sender/group_slices.h"

enum { SKUA = 1, OTHER, THIRD };

/* The features that the releases without a group's slices report. */
#define OLDER_FEATURES (WIRE_FEATURE_SLICES | WIRE_FEATURE_PARITY)

static struct wire_sm_message status_of(const struct rig_stream *stream, uint16_t port,
                                        uint32_t features)
{
    struct wire_sm_message sm = rig_status(stream, port, stream->position);
    sm.extension = (struct wire_extension){.present = features != 0, .features = features};
    return sm;
}

static void report(const struct rig_stream *stream, uint16_t port, uint32_t features)
{
    rig_send_status(port, status_of(stream, port, features));
}

static void leave(const struct rig_stream *stream, uint16_t port)
{
    struct wire_sm_message sm = status_of(stream, port, 0);
    sm.frame.header.flags = WIRE_SM_EOS;
    rig_send_status(port, sm);
}

static int count_slices(void)
{
    int count = 0;
    ARRAY_EACH (struct rig_datagram, datagram, &rig.sent) {
        assert_int_not_equal(rig_type_of(datagram), WIRE_SLICE);
        count += wire_type_of(datagram->bytes, datagram->length) == WIRE_SLICE;
    }
    return count;
}

/* Sends some uneven messages, while the Skua receiver keeps up. */
static bool is_sliced(struct rig_stream *stream)
{
    report(stream, SKUA, WIRE_FEATURE_GROUP_SLICES);
    rig_forget();
    rig_publish(stream, 20, -1);
    rig_settle();
    assert_int_equal(stream->position, stream->tail);
    return count_slices() > 0;
}

static struct rig_stream *group_of_skua(void)
{
    rig_open(SEND_MULTICAST);
    struct rig_stream *stream = rig_add_stream();
    rig_settle();
    report(stream, SKUA, WIRE_FEATURE_GROUP_SLICES);
    rig_pass(GROUP_SLICES_JOIN_NS);
    return stream;
}

static void any_receiver_that_does_not_take_slices_ends_them_until_it_leaves(void **state)
{
    (void)state;
    struct rig_stream *stream = group_of_skua();
    const uint32_t features[] = {0, OLDER_FEATURES};
    for (size_t i = 0; i < COUNT_OF(features); i++) {
        assert_true(is_sliced(stream));
        report(stream, OTHER, features[i]);
        assert_false(is_sliced(stream));
        leave(stream, OTHER);
    }
    assert_true(is_sliced(stream));
}

static void one_that_leaves_does_not_speak_for_another(void **state)
{
    (void)state;
    struct rig_stream *stream = group_of_skua();
    report(stream, OTHER, OLDER_FEATURES);
    report(stream, THIRD, OLDER_FEATURES);
    leave(stream, THIRD);
    assert_false(is_sliced(stream));
}

static void slices_begin_when_an_older_receiver_has_been_upgraded(void **state)
{
    (void)state;
    struct rig_stream *stream = group_of_skua();
    report(stream, OTHER, OLDER_FEATURES);
    report(stream, OTHER, OLDER_FEATURES | WIRE_FEATURE_GROUP_SLICES);
    assert_true(is_sliced(stream));
}

static void a_silent_stock_receiver_is_served_long_after_its_time_out(void **state)
{
    (void)state;
    struct rig_stream *stream = group_of_skua();
    report(stream, OTHER, 0);
    rig_pass(GROUP_SLICES_SILENCE_NS - 1);
    assert_false(is_sliced(stream));
    rig_pass(1);
    assert_true(is_sliced(stream));
}

static void a_receiver_that_is_too_far_behind_to_count_still_ends_slices(void **state)
{
    (void)state;
    struct rig_stream *stream = group_of_skua();
    while (stream->tail <= RIG_TERM_LENGTH / 2)
        assert_true(is_sliced(stream));
    rig_send_status(OTHER, rig_status(stream, OTHER, 0));
    assert_int_equal(rig.counters[SYSTEM_STATUS_MESSAGES_REJECTED], 1);
    assert_false(is_sliced(stream));
}

static void whole_frames_follow_a_setup_until_any_joiner_has_reported_twice(void **state)
{
    (void)state;
    struct rig_stream *stream = group_of_skua();
    struct wire_sm_message request = status_of(stream, OTHER, 0);
    request.frame.header.flags = WIRE_SM_SEND_SETUP;
    rig_send_status(OTHER, request);
    assert_false(is_sliced(stream));
    rig_pass(220 * MILLISECOND_NS);
    assert_false(is_sliced(stream));
    rig_pass(GROUP_SLICES_JOIN_NS);
    assert_true(is_sliced(stream));
}

static void a_heartbeat_goes_between_slices_every_millisecond(void **state)
{
    (void)state;
    struct rig_stream *stream = group_of_skua();
    int64_t before = rig.counters[SYSTEM_HEARTBEATS_SENT];
    for (int i = 0; i < 50; i++) {
        assert_true(is_sliced(stream));
        rig_pass(100 * MICROSECOND_NS);
    }
    assert_in_range(rig.counters[SYSTEM_HEARTBEATS_SENT] - before, 5, 6);
}

static void assert_repaired_with(struct rig_stream *stream, int64_t asked, int32_t length,
                                 int64_t start, int64_t end)
{
    rig_pass(20 * MILLISECOND_NS);
    rig_forget();
    rig_nak(stream, asked, length);
    rig_settle();
    assert_int_equal(count_slices(), 0);
    rig_assert_got(stream, RIG_PORT, start, end);
}

static void any_bytes_are_repaired_with_the_whole_frames_that_hold_them(void **state)
{
    (void)state;
    struct rig_stream *stream = group_of_skua();
    assert_true(is_sliced(stream));
    assert_repaired_with(stream, 96, (int32_t)stream->tail - 128, 64, stream->tail);
    for (int64_t start = 0, end; start < stream->tail; start = end) {
        end = start + frame_align(log_frame(&stream->link.log, start)->length);
        for (int64_t at = start; at < end; at += FRAME_ALIGNMENT)
            assert_repaired_with(stream, at, FRAME_ALIGNMENT, start, end);
    }
}

/* A stock receiver would store such a payload as a frame, and might deliver it. */
static void a_payload_that_looks_like_frames_is_never_sent_as_frames(void **state)
{
    (void)state;
    enum { LENGTH = 1024, FALSE_OFFSET = 512, COUNT = 5 };
    struct rig_stream *stream = group_of_skua();
    for (int i = 0; i < COUNT; i++) {
        struct frame *frame = rig_write(stream, FRAME_TYPE_DATA, LENGTH);
        struct frame *false_frame = frame_at((uint8_t *)frame, FALSE_OFFSET);
        memcpy(false_frame, frame, sizeof *frame);
        false_frame->term_offset += FALSE_OFFSET;
    }
    rig_settle();
    for (int64_t at = 0; at < stream->tail; at += FALSE_OFFSET)
        assert_repaired_with(stream, at, FALSE_OFFSET, align_down(at, LENGTH),
                             align_down(at, LENGTH) + LENGTH);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(any_receiver_that_does_not_take_slices_ends_them_until_it_leaves,
                                  rig_close),
        cmocka_unit_test_teardown(one_that_leaves_does_not_speak_for_another, rig_close),
        cmocka_unit_test_teardown(slices_begin_when_an_older_receiver_has_been_upgraded, rig_close),
        cmocka_unit_test_teardown(a_silent_stock_receiver_is_served_long_after_its_time_out,
                                  rig_close),
        cmocka_unit_test_teardown(a_receiver_that_is_too_far_behind_to_count_still_ends_slices,
                                  rig_close),
        cmocka_unit_test_teardown(whole_frames_follow_a_setup_until_any_joiner_has_reported_twice,
                                  rig_close),
        cmocka_unit_test_teardown(a_heartbeat_goes_between_slices_every_millisecond, rig_close),
        cmocka_unit_test_teardown(any_bytes_are_repaired_with_the_whole_frames_that_hold_them,
                                  rig_close),
        cmocka_unit_test_teardown(a_payload_that_looks_like_frames_is_never_sent_as_frames,
                                  rig_close),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
