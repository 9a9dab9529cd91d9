/* Bounded and block polls, what a header tells, and handlers that do not return. */
#include "fake_driver.h"

struct rig {
    struct skua_publication *publication;
    struct skua_subscription *subscription;
    struct skua_image *image;
    _Atomic int64_t *consumed;
};

struct seen {
    int count, leave_at;
    size_t length;
    int64_t position, reserved_value;
    int32_t stream_id, term_id, term_offset;
    jmp_buf exit;
};

static const uint8_t body[1000];

static struct rig rig_at(struct fake *f, int64_t position)
{
    fake_start_log(f, position);
    struct rig rig = {.publication = fake_publish(f, 0), .subscription = fake_subscribe(f, 0)};
    rig.consumed = fake_add_image(f, rig.subscription, LOG_ID, position);
    assert_null(skua_subscription_retain_image_by_session(rig.subscription, SESSION + 1));
    rig.image = skua_subscription_retain_image_by_session(rig.subscription, SESSION);
    assert_non_null(rig.image);
    return rig;
}

/* Each takes 64 bytes of the log. */
static void offer_short(const struct rig *rig, int count)
{
    for (int i = 0; i < count; i++)
        assert_true(skua_publication_offer(rig->publication, body, 32) > 0);
}

static void note(void *context, const void *data, size_t length, const struct skua_header *header)
{
    (void)data;
    struct seen *seen = context;
    seen->length = length;
    seen->position = skua_header_position(header);
    seen->reserved_value = skua_header_reserved_value(header);
    seen->stream_id = skua_header_stream_id(header);
    seen->term_id = skua_header_term_id(header);
    seen->term_offset = skua_header_term_offset(header);
    if (++seen->count == seen->leave_at)
        longjmp(seen->exit, 1);
}

static enum skua_action note_and_abort_third(void *context, const void *data, size_t length,
                                             const struct skua_header *header)
{
    note(context, data, length, header);
    return ((struct seen *)context)->count == 3 ? SKUA_ABORT : SKUA_CONTINUE;
}

static void a_header_places_a_fragmented_message_by_its_first_frame(void **state)
{
    struct rig rig = rig_at(*state, 2 * TERM + 64);
    struct iovec part = {(void *)body, sizeof body};
    int64_t end = skua_publication_offer_reserved(rig.publication, &part, 1, -5);
    struct seen seen = {0};
    assert_int_equal(skua_image_poll(rig.image, note, &seen, 1), 1);
    assert_true(seen.length == sizeof body && seen.position == end && seen.reserved_value == -5);
    assert_true(seen.stream_id == STREAM && seen.term_id == INT32_MIN && seen.term_offset == 64);
    assert_int_equal(log_frame(&((struct fake *)*state)->log, 2 * TERM + 64 + MTU)->reserved_value,
                     -5);
}

static void a_bounded_poll_takes_no_frame_from_the_bound_on(void **state)
{
    struct rig rig = rig_at(*state, TERM - 128);
    offer_short(&rig, 8);
    struct seen seen = {0};
    assert_int_equal(skua_image_bounded_poll(rig.image, note, &seen, INT64_MIN, 10), 0);
    assert_int_equal(skua_image_bounded_poll(rig.image, note, &seen, TERM + 64, 10), 3);
    assert_int_equal(skua_image_bounded_poll(rig.image, note, &seen, TERM + 65, 10), 1);
    assert_int_equal(*rig.consumed, TERM + 128);

    seen.count = 0;
    assert_int_equal(
        skua_image_bounded_controlled_poll(rig.image, note_and_abort_third, &seen, TERM + 192, 10),
        1);
    assert_int_equal(skua_image_controlled_poll(rig.image, note_and_abort_third, &seen, 10), 1);
    assert_int_equal(*rig.consumed, TERM + 256);
}

static void a_block_is_whole_frames_of_one_term_and_padding_comes_alone(void **state)
{
    struct rig rig = rig_at(*state, TERM - 5 * 64);
    offer_short(&rig, 3);
    skua_publication_offer(rig.publication, body, 200);
    struct seen seen = {0};
    assert_int_equal(skua_image_block_poll(rig.image, note, &seen, 191), 128);
    assert_true(seen.length == 128 && seen.term_offset == TERM - 320 &&
                seen.position == TERM - 192);
    assert_int_equal(skua_image_block_poll(rig.image, note, &seen, SIZE_MAX), 64);
    assert_int_equal(skua_image_block_poll(rig.image, note, &seen, 64), 32);
    assert_int_equal(*rig.consumed, TERM);

    assert_int_equal(skua_subscription_block_poll(rig.subscription, note, &seen, 64),
                     SKUA_ERROR_USAGE);
    assert_last_error_has("takes 256 bytes");
    assert_int_equal(skua_subscription_block_poll(rig.subscription, note, &seen, MTU), 256);
    assert_int_equal(skua_subscription_block_poll(rig.subscription, note, &seen, MTU), 0);
    assert_int_equal(seen.count, 4);
}

static void a_block_ends_before_a_damaged_frame(void **state)
{
    struct fake *f = *state;
    struct rig rig = rig_at(f, 0);
    offer_short(&rig, 2);
    frame_publish(log_frame(&f->log, 64), TERM);
    struct seen seen = {0};
    assert_int_equal(skua_image_block_poll(rig.image, note, &seen, SIZE_MAX), 64);
    assert_int_equal(skua_image_block_poll(rig.image, note, &seen, SIZE_MAX), SKUA_ERROR_SYSTEM);
    assert_int_equal(skua_image_block_poll(rig.image, note, &seen, SIZE_MAX), 0);
}

static void poll_until_handler_leaves(const struct rig *rig, struct seen *seen, int leave_at)
{
    seen->leave_at = leave_at;
    if (setjmp(seen->exit) == 0) {
        skua_subscription_poll(rig->subscription, note, seen, 10);
        fail();
    }
}

static void a_handler_that_leaves_has_consumed_its_message_and_the_driver_learns_so(void **state)
{
    struct rig rig = rig_at(*state, 0);
    struct seen seen = {0};
    offer_short(&rig, 5);
    poll_until_handler_leaves(&rig, &seen, 3);
    poll_until_handler_leaves(&rig, &seen, 5);
    assert_int_equal(seen.position, 5 * 64);
    assert_int_equal(skua_subscription_poll(rig.subscription, note, &seen, 10), 0);
    assert_int_equal(*rig.consumed, 5 * 64);

    offer_short(&rig, 1);
    poll_until_handler_leaves(&rig, &seen, 6);
    assert_int_equal(skua_subscription_wait(rig.subscription, 0), 0);
    assert_int_equal(*rig.consumed, 6 * 64);
}

static void every_result_has_a_text_of_its_own(void **state)
{
    (void)state;
    for (int result = SKUA_OK; result >= SKUA_ERROR_MISSED - 1; result--) {
        for (int other = SKUA_OK; other > result; other--)
            assert_string_not_equal(skua_result_text(result), skua_result_text(other));
    }
    assert_string_equal(skua_result_text(INT64_MAX), "success");
    assert_string_equal(skua_result_text(INT64_MIN), "an unknown result");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_header_places_a_fragmented_message_by_its_first_frame),
        TEST(a_bounded_poll_takes_no_frame_from_the_bound_on),
        TEST(a_block_is_whole_frames_of_one_term_and_padding_comes_alone),
        TEST(a_block_ends_before_a_damaged_frame),
        TEST(a_handler_that_leaves_has_consumed_its_message_and_the_driver_learns_so),
        cmocka_unit_test(every_result_has_a_text_of_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
