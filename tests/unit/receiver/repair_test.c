#include "shm/loss_report.h"
#include "support/receiver_fixture.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define RTT_NS (250 * MILLISECOND_NS)

static struct loss_report_entry loss_of(const struct receiver_fixture *f)
{
    struct loss_report_entry entry = {0};
    int32_t offset = 0;
    assert_true(loss_report_next(f->loss_report, sizeof f->loss_report, &offset, &entry));
    return entry;
}

static void connect_over_a_long_path(struct receiver_fixture *f)
{
    uint8_t bytes[WIRE_CONTROL_CAPACITY];
    fixture_subscribe(f);
    fixture_add_image(f);
    struct wire_rttm answer = fixture_replies(f).probe;
    assert_int_equal(answer.header.flags, WIRE_RTTM_REQUEST);
    answer.header.flags = 0;
    fixture_advance(f, RTT_NS);
    fixture_send(f, bytes, wire_rttm_encode(bytes, &answer));
}

static void every_gap_is_asked_for_at_once_and_reported_once(void **state)
{
    struct receiver_fixture *f = *state;
    connect_over_a_long_path(f);
    for (int64_t i = 0; i < 5; i++)
        fixture_send_frames(f, (2 * i + 1) * FIXTURE_FRAME, (2 * i + 2) * FIXTURE_FRAME);
    assert_int_equal(fixture_replies(f).naks, 5);
    fixture_advance(f, RTT_NS);
    assert_int_equal(fixture_replies(f).naks, 0);
    fixture_advance(f, 2 * RTT_NS);
    assert_int_equal(fixture_replies(f).naks, 5);

    assert_int_equal(loss_of(f).observations, 5);
    assert_int_equal(loss_of(f).bytes_lost, 5 * FIXTURE_FRAME);
    assert_int_equal(f->nak_count, 10);
    assert_int_equal(f->counts[SYSTEM_NAKS_SENT], 10);
    fixture_send_frames(f, 0, 9 * FIXTURE_FRAME);
    assert_int_equal(f->position, 10 * FIXTURE_FRAME);
}

static void unanswered_naks_back_off_to_ten_a_second(void **state)
{
    struct receiver_fixture *f = *state;
    f->image.params.group = true;
    fixture_connect(f);
    fixture_send_frames(f, FIXTURE_FRAME, 2 * FIXTURE_FRAME);
    fixture_advance(f, SECOND_NS);
    fixture_replies(f);
    fixture_advance(f, SECOND_NS);
    assert_int_equal(fixture_replies(f).naks, 10);
}

static void gap_that_the_sender_no_longer_has_is_given_up(void **state)
{
    struct receiver_fixture *f = *state;
    f->image.params.group = true;
    fixture_connect(f);
    fixture_send_frames(f, FIXTURE_FRAME, 2 * FIXTURE_FRAME);
    fixture_send_frames(f, 2 * FIXTURE_TERM, 2 * FIXTURE_TERM + FIXTURE_FRAME);
    fixture_advance(f, SECOND_NS);
    assert_int_equal(fixture_replies(f).naks, 0);

    /* That frame was a stray one after all. */
    fixture_send_heartbeat(f, 2 * FIXTURE_FRAME, 0);
    fixture_advance(f, SECOND_NS);
    assert_true(fixture_replies(f).naks > 0);
}

static void member_of_a_group_asks_only_for_what_it_has_room_for(void **state)
{
    struct receiver_fixture *f = *state;
    f->image.params.group = true;
    fixture_connect(f);
    fixture_send_frames(f, 0, FIXTURE_TERM / 2);
    fixture_send_heartbeat(f, FIXTURE_TERM / 2 + 2 * FIXTURE_FRAME, 0);
    fixture_advance(f, SECOND_NS);
    assert_int_equal(fixture_replies(f).naks, 0);

    f->subscriber_position = FIXTURE_TERM / 2;
    fixture_advance(f, 300 * MILLISECOND_NS);
    assert_true(fixture_replies(f).naks > 0);
}

/* Its sender may close, and be gone before the reader moves again. */
static void member_of_a_group_asks_for_a_short_gap_at_the_end_of_its_room(void **state)
{
    struct receiver_fixture *f = *state;
    f->image.params.group = true;
    fixture_connect(f);
    f->image.mtu = 4 * FIXTURE_FRAME;
    fixture_send_frames(f, 0, FIXTURE_TERM / 2 - FIXTURE_FRAME);
    fixture_send_heartbeat(f, FIXTURE_TERM / 2, WIRE_DATA_EOS);
    fixture_advance(f, SECOND_NS);
    assert_true(fixture_replies(f).naks > 0);
}

static void gap_across_a_term_end_gets_a_nak_in_each_term(void **state)
{
    struct receiver_fixture *f = *state;
    f->position = FIXTURE_TERM - FIXTURE_FRAME;
    f->subscriber_position = f->position;
    fixture_connect(f);
    fixture_send_heartbeat(f, FIXTURE_TERM + 2 * FIXTURE_FRAME, 0);
    struct fixture_replies replies = fixture_replies(f);
    assert_int_equal(replies.naks, 2);
    assert_int_equal(replies.nak.term_id, INT32_MIN);
    assert_int_equal(replies.nak.length, 2 * FIXTURE_FRAME);
}

/* A stock sender with a retransmit delay keeps one range waiting, and any other NAK displaces it.
 */
static void unanswered_naks_come_down_to_one_range(void **state)
{
    struct receiver_fixture *f = *state;
    const int64_t start = FIXTURE_TERM - 2 * FIXTURE_FRAME;
    f->position = f->subscriber_position = start;
    fixture_connect(f);
    fixture_send_frames(f, FIXTURE_TERM + FIXTURE_FRAME, FIXTURE_TERM + 2 * FIXTURE_FRAME);
    fixture_send_frames(f, FIXTURE_TERM + 3 * FIXTURE_FRAME, FIXTURE_TERM + 4 * FIXTURE_FRAME);
    fixture_advance(f, 100 * MILLISECOND_NS);
    fixture_replies(f);

    int count = 0;
    for (int i = 0; i < 500; i++) {
        fixture_advance(f, MILLISECOND_NS);
        struct fixture_replies replies = fixture_replies(f);
        assert_in_range(replies.naks, 0, 1);
        assert_true(replies.naks == 0 || replies.nak.term_offset == start);
        count += replies.naks;
    }
    assert_true(count > 1);

    fixture_send_frames(f, start, FIXTURE_TERM + FIXTURE_FRAME);
    assert_int_equal(fixture_replies(f).nak.term_offset, 2 * FIXTURE_FRAME);
}

static void set_delay_fixes_both_the_first_nak_and_its_repeats(void **state)
{
    struct receiver_fixture *f = *state;
    f->image.params.nak_delay_ns = MILLISECOND_NS;
    fixture_connect(f);
    fixture_send_heartbeat(f, FIXTURE_FRAME, 0);
    assert_int_equal(fixture_replies(f).naks, 0);
    fixture_advance(f, 350 * MILLISECOND_NS);
    assert_int_equal(fixture_replies(f).naks, 4);
}

static void unreliable_image_pads_a_gap_and_discards_late_data(void **state)
{
    struct receiver_fixture *f = *state;
    f->image.params.reliable = false;
    fixture_connect(f);
    fixture_send_frames(f, 2 * FIXTURE_FRAME, 3 * FIXTURE_FRAME);
    fixture_send_frames(f, 0, FIXTURE_FRAME);
    assert_int_equal(f->position, 3 * FIXTURE_FRAME);
    assert_int_equal(log_frame(&f->image.log, 0)->type, FRAME_TYPE_PADDING);
    assert_int_equal(log_frame(&f->image.log, 0)->length, 2 * FIXTURE_FRAME);
    assert_int_equal(f->counts[SYSTEM_LOSS_GAP_FILLS], 1);
    assert_int_equal(fixture_replies(f).naks, 0);
}

static void overrun_unreliable_image_rejoins_and_records_the_loss(void **state)
{
    struct receiver_fixture *f = *state;
    int64_t live = 10 * FIXTURE_TERM + FIXTURE_FRAME;
    f->image.params.reliable = false;
    fixture_connect(f);
    fixture_send_frames(f, live, live + FIXTURE_FRAME);
    for (int i = 0; i < 25; i++) {
        assert_true(f->position - f->subscriber_position <= FIXTURE_TERM / 2);
        f->subscriber_position = f->position;
        fixture_advance(f, MICROSECOND_NS);
    }
    fixture_send_frames(f, live + FIXTURE_FRAME, live + 2 * FIXTURE_FRAME);
    assert_int_equal(f->position, live + 2 * FIXTURE_FRAME);
    assert_int_equal(log_frame(&f->image.log, live + FIXTURE_FRAME)->type, FRAME_TYPE_DATA);
    assert_int_equal(loss_of(f).bytes_lost, live + FIXTURE_FRAME);
}

static void send_slice(struct receiver_fixture *f, int32_t offset, int32_t length)
{
    uint8_t frame[FIXTURE_FRAME];
    uint8_t datagram[FIXTURE_FRAME];
    struct wire_data header = wire_slice_header(fixture_place(f, offset), length);
    fixture_frame(f, 0, frame);
    memcpy(datagram, &header, sizeof header);
    memcpy(datagram + sizeof header, frame + offset, (size_t)length);
    fixture_send(f, datagram, sizeof header + (size_t)length);
}

static void frame_in_slices_appears_only_when_it_is_whole(void **state)
{
    struct receiver_fixture *f = *state;
    uint8_t frame[FIXTURE_FRAME];
    f->image.params.wire_version = 1;
    connect_over_a_long_path(f);
    struct wire_extension accepted = fixture_replies(f).status.extension;
    assert_true(accepted.features & WIRE_FEATURE_SLICES);
    assert_int_equal(accepted.round_trip_ns, RTT_NS);

    send_slice(f, 0, 256);
    send_slice(f, 512, 512);
    assert_int_equal(log_frame(&f->image.log, 0)->length, 0);
    assert_int_equal(fixture_replies(f).nak.term_offset, 256);
    send_slice(f, 256, 256);
    fixture_frame(f, 0, frame);
    assert_memory_equal(log_frame(&f->image.log, 0), frame, sizeof frame);
    assert_int_equal(f->position, FIXTURE_FRAME);
}

/* A sender without slices, to which a group's sender may have been rolled back, needs this. */
static void unanswered_nak_between_slices_comes_to_cover_the_whole_frame(void **state)
{
    struct receiver_fixture *f = *state;
    f->image.params.wire_version = 1;
    connect_over_a_long_path(f);
    send_slice(f, 0, 256);
    send_slice(f, 512, 512);
    for (int i = 0; i < 4; i++)
        fixture_advance(f, SECOND_NS);
    struct wire_nak nak = fixture_replies(f).nak;
    assert_int_equal(nak.term_offset, 0);
    assert_int_equal(nak.length, FIXTURE_FRAME);
}

static void bad_datagrams_are_counted_and_disturb_nothing(void **state)
{
    struct receiver_fixture *f = *state;
    uint8_t frame[FIXTURE_FRAME];
    fixture_connect(f);
    fixture_frame(f, 0, frame);
    const size_t cut_lengths[] = {0, 7, 31, 33, 512};
    for (size_t i = 0; i < COUNT_OF(cut_lengths); i++)
        fixture_send(f, frame, cut_lengths[i]);
    send_slice(f, 0, 256);
    assert_int_equal(f->counts[SYSTEM_INVALID_PACKETS], COUNT_OF(cut_lengths) + 1);
    assert_int_equal(f->high_water_mark, 0);
    fixture_send(f, frame, sizeof frame);
    assert_int_equal(f->position, FIXTURE_FRAME);
}

static void padding_that_straddles_what_has_been_delivered_is_refused(void **state)
{
    struct receiver_fixture *f = *state;
    fixture_connect(f);
    fixture_send_frames(f, 0, FIXTURE_FRAME);
    /* What an earlier lap leaves in the log. */
    fixture_frame(f, FIXTURE_FRAME, log_at(&f->image.log, FIXTURE_FRAME));
    frame_publish(log_frame(&f->image.log, FIXTURE_FRAME), 0);

    struct wire_data padding = wire_heartbeat(fixture_place(f, 0), 0);
    padding.header.type = WIRE_PAD;
    padding.header.frame_length = 2 * FIXTURE_FRAME;
    fixture_send(f, &padding, sizeof padding);
    assert_int_equal(f->position, FIXTURE_FRAME);
    assert_int_equal(f->counts[SYSTEM_INVALID_PACKETS], 1);
}

static void timestamp_goes_only_where_the_message_has_room(void **state)
{
    struct receiver_fixture *f = *state;
    uint8_t frame[FIXTURE_FRAME];
    f->endpoint.channel_timestamp_offset = offsetof(struct frame, reserved_value);
    f->endpoint.media_timestamp_offset = FIXTURE_FRAME - 4;
    fixture_connect(f);
    fixture_send_frames(f, 0, FIXTURE_FRAME);
    fixture_frame(f, 0, frame);
    assert_true(log_frame(&f->image.log, 0)->reserved_value > 0);
    assert_memory_equal(log_at(&f->image.log, 32), frame + 32, FIXTURE_FRAME - 32);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(member_of_a_group_asks_only_for_what_it_has_room_for),
        FIXTURE_TEST(member_of_a_group_asks_for_a_short_gap_at_the_end_of_its_room),
        FIXTURE_TEST(unanswered_naks_back_off_to_ten_a_second),
        FIXTURE_TEST(gap_that_the_sender_no_longer_has_is_given_up),
        FIXTURE_TEST(every_gap_is_asked_for_at_once_and_reported_once),
        FIXTURE_TEST(gap_across_a_term_end_gets_a_nak_in_each_term),
        FIXTURE_TEST(unanswered_naks_come_down_to_one_range),
        FIXTURE_TEST(set_delay_fixes_both_the_first_nak_and_its_repeats),
        FIXTURE_TEST(unreliable_image_pads_a_gap_and_discards_late_data),
        FIXTURE_TEST(overrun_unreliable_image_rejoins_and_records_the_loss),
        FIXTURE_TEST(frame_in_slices_appears_only_when_it_is_whole),
        FIXTURE_TEST(unanswered_nak_between_slices_comes_to_cover_the_whole_frame),
        FIXTURE_TEST(bad_datagrams_are_counted_and_disturb_nothing),
        FIXTURE_TEST(padding_that_straddles_what_has_been_delivered_is_refused),
        FIXTURE_TEST(timestamp_goes_only_where_the_message_has_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
