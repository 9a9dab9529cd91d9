#include "os/poller.h"
#include "os/socket.h"
#include "support/datagram.h"
#include "support/receiver_fixture.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void consume(struct receiver_fixture *f, int64_t position)
{
    f->subscriber_position = position;
    fixture_advance(f, MILLISECOND_NS);
}

static void idle_stream_sends_only_its_periodic_status_and_is_not_polled(void **state)
{
    struct receiver_fixture *f = *state;
    fixture_connect(f);
    fixture_send_frames(f, 0, FIXTURE_FRAME);
    assert_false(receiver_must_poll(f->receiver));
    fixture_advance(f, SECOND_NS);
    fixture_replies(f);
    fixture_advance(f, SECOND_NS);
    struct fixture_replies replies = fixture_replies(f);
    assert_int_equal(replies.statuses, 5);
    assert_int_equal(replies.probes + replies.naks, 0);
    assert_false(replies.status.extension.present);
}

static void quarter_of_the_window_earns_a_status_message(void **state)
{
    struct receiver_fixture *f = *state;
    fixture_connect(f);
    fixture_send_frames(f, 0, FIXTURE_WINDOW / 2);
    assert_true(receiver_must_poll(f->receiver));
    consume(f, FIXTURE_WINDOW / 4);
    assert_int_equal(fixture_replies(f).statuses, 0);
    consume(f, FIXTURE_WINDOW / 2);
    struct fixture_replies replies = fixture_replies(f);
    assert_int_equal(replies.status_position, FIXTURE_WINDOW / 2);
    assert_int_equal(replies.status.frame.window, FIXTURE_WINDOW);
    assert_false(receiver_must_poll(f->receiver));
}

static void window_of_one_datagram_reopens_after_any_progress(void **state)
{
    struct receiver_fixture *f = *state;
    f->image.mtu = FIXTURE_WINDOW;
    fixture_connect(f);
    fixture_send_frames(f, 0, FIXTURE_FRAME);
    consume(f, FIXTURE_FRAME);
    assert_int_equal(fixture_replies(f).status_position, FIXTURE_FRAME);
}

static void status_message_is_repeated_while_the_sender_stays_at_the_old_edge(void **state)
{
    struct receiver_fixture *f = *state;
    f->config.status_message_timeout_ns = 100 * SECOND_NS;
    fixture_connect(f);
    fixture_send_frames(f, 0, FIXTURE_WINDOW);
    consume(f, FIXTURE_WINDOW);
    assert_int_equal(fixture_replies(f).statuses, 1);
    fixture_advance(f, 15 * MILLISECOND_NS);
    assert_int_equal(fixture_replies(f).statuses, 1);
    fixture_send_frames(f, FIXTURE_WINDOW, FIXTURE_WINDOW + FIXTURE_FRAME);
    fixture_advance(f, SECOND_NS);
    assert_int_equal(fixture_replies(f).statuses, 0);
}

static void window_waits_for_a_subscriber_that_is_joining(void **state)
{
    struct receiver_fixture *f = *state;
    _Atomic int64_t joiner = FIXTURE_FRAME;
    fixture_connect(f);
    fixture_send_frames(f, 0, FIXTURE_WINDOW);
    f->image.joins_begun++;
    consume(f, FIXTURE_WINDOW);
    fixture_advance(f, SECOND_NS);
    assert_int_equal(fixture_replies(f).status_position, 0);

    fixture_command(f, (struct receiver_mail){.kind = RECEIVER_ADD_READER, .position = &joiner});
    fixture_advance(f, SECOND_NS);
    assert_int_equal(fixture_replies(f).status_position, FIXTURE_FRAME);
    fixture_command(f, (struct receiver_mail){.kind = RECEIVER_REMOVE_READER, .position = &joiner});
    assert_int_equal(fixture_replies(f).status_position, FIXTURE_WINDOW);
}

static void resumed_image_grants_from_its_subscriber_not_from_its_own_position(void **state)
{
    struct receiver_fixture *f = *state;
    f->position = 5 * FIXTURE_TERM;
    f->subscriber_position = f->position - FIXTURE_WINDOW;
    fixture_subscribe(f);
    fixture_add_image(f);
    struct fixture_replies replies = fixture_replies(f);
    assert_int_equal(replies.statuses, 1);
    assert_int_equal(replies.status_position, f->subscriber_position);
}

static void corrupt_subscriber_position_cannot_move_the_window_past_the_data(void **state)
{
    struct receiver_fixture *f = *state;
    fixture_connect(f);
    fixture_send_frames(f, 0, FIXTURE_WINDOW);
    consume(f, INT64_MAX);
    assert_int_equal(fixture_replies(f).status_position, FIXTURE_WINDOW);
    consume(f, INT64_MIN);
    fixture_advance(f, SECOND_NS);
    assert_int_equal(fixture_replies(f).status_position, FIXTURE_WINDOW);
}

static void frames_outside_the_window_are_counted_and_dropped(void **state)
{
    struct receiver_fixture *f = *state;
    fixture_connect(f);
    fixture_send_frames(f, FIXTURE_TERM / 2, FIXTURE_TERM / 2 + FIXTURE_FRAME);
    assert_int_equal(f->counts[SYSTEM_FLOW_CONTROL_OVER_RUNS], 1);
    assert_int_equal(f->high_water_mark, 0);
    fixture_send_frames(f, 0, FIXTURE_WINDOW);
    consume(f, FIXTURE_WINDOW);
    fixture_send_frames(f, 0, FIXTURE_FRAME);
    fixture_send_frames(f, -FIXTURE_TERM, FIXTURE_FRAME - FIXTURE_TERM);
    assert_int_equal(f->counts[SYSTEM_FLOW_CONTROL_UNDER_RUNS], 2);
}

static void heartbeat_beyond_the_window_by_a_padding_frame_reveals_the_loss(void **state)
{
    struct receiver_fixture *f = *state;
    f->image.params.window = FIXTURE_TERM / 2;
    fixture_connect(f);
    fixture_send_heartbeat(f, FIXTURE_TERM / 2 + FIXTURE_TERM / 8, 0);
    assert_int_equal(fixture_replies(f).naks, 1);
    assert_int_equal(f->counts[SYSTEM_FLOW_CONTROL_OVER_RUNS], 0);
    fixture_send_heartbeat(f, FIXTURE_TERM, 0);
    assert_int_equal(f->counts[SYSTEM_FLOW_CONTROL_OVER_RUNS], 1);
}

static void nothing_is_granted_or_written_beyond_the_storage(void **state)
{
    struct receiver_fixture *f = *state;
    f->image.storage_trip = FIXTURE_FRAME;
    f->image.storage_limit = 2 * FIXTURE_FRAME;
    fixture_subscribe(f);
    fixture_add_image(f);
    assert_int_equal(fixture_replies(f).status.frame.window, 2 * FIXTURE_FRAME);
    fixture_send_frames(f, 0, 4 * FIXTURE_FRAME);
    assert_int_equal(f->position, 2 * FIXTURE_FRAME);
    assert_int_equal(log_frame(&f->image.log, 3 * FIXTURE_FRAME)->length, 0);
    assert_true(fixture_told(f, CONDUCTOR_STORAGE_WANTED, NULL));
    assert_false(fixture_told(f, CONDUCTOR_STORAGE_WANTED, NULL));

    f->image.storage_limit = INT64_MAX;
    fixture_command(f, (struct receiver_mail){.kind = RECEIVER_STORAGE_GROWN});
    assert_int_equal(fixture_replies(f).status.frame.window, FIXTURE_WINDOW);
}

static void busy_socket_starves_no_other_and_still_wakes_a_sleeper(void **state)
{
    struct receiver_fixture *f = *state;
    f->endpoint.manual = true;
    fixture_connect(f);
    for (int i = 0; i < 600; i++) {
        assert_int_equal(datagram_send(f->sender, &f->addresses[0], "", 1).accepted, 1);
        assert_true(os_wait(&f->transports[0].socket, 1, 10 * SECOND_NS));
        fixture_advance(f, MICROSECOND_NS);
    }
    f->target = 1;
    fixture_send_frames(f, 0, FIXTURE_FRAME);
    assert_int_equal(f->position, FIXTURE_FRAME);
    assert_int_equal(f->counts[SYSTEM_INVALID_PACKETS], 600);

    int poller = receiver_poller(f->receiver);
    assert_int_equal(datagram_send(f->sender, &f->addresses[0], "", 1).accepted, 1);
    assert_true(os_wait(&poller, 1, 10 * SECOND_NS));
}

static void cubic_narrows_the_window_as_soon_as_there_is_loss(void **state)
{
    struct receiver_fixture *f = *state;
    _Atomic int64_t window = 0;
    f->image.params.congestion =
        registry_number_of(&built_in_registry, &cubic_congestion_strategy.header);
    f->image.congestion_window = &window;
    fixture_connect(f);
    assert_int_equal(window, 10 * FIXTURE_FRAME);
    fixture_send_frames(f, FIXTURE_FRAME, 2 * FIXTURE_FRAME);
    assert_int_equal(fixture_replies(f).status.frame.window, 8 * FIXTURE_FRAME);
    assert_int_equal(window, 8 * FIXTURE_FRAME);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(idle_stream_sends_only_its_periodic_status_and_is_not_polled),
        FIXTURE_TEST(quarter_of_the_window_earns_a_status_message),
        FIXTURE_TEST(window_of_one_datagram_reopens_after_any_progress),
        FIXTURE_TEST(status_message_is_repeated_while_the_sender_stays_at_the_old_edge),
        FIXTURE_TEST(window_waits_for_a_subscriber_that_is_joining),
        FIXTURE_TEST(resumed_image_grants_from_its_subscriber_not_from_its_own_position),
        FIXTURE_TEST(corrupt_subscriber_position_cannot_move_the_window_past_the_data),
        FIXTURE_TEST(frames_outside_the_window_are_counted_and_dropped),
        FIXTURE_TEST(heartbeat_beyond_the_window_by_a_padding_frame_reveals_the_loss),
        FIXTURE_TEST(nothing_is_granted_or_written_beyond_the_storage),
        FIXTURE_TEST(busy_socket_starves_no_other_and_still_wakes_a_sleeper),
        FIXTURE_TEST(cubic_narrows_the_window_as_soon_as_there_is_loss),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
