#include "support/receiver_fixture.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define TERM ((int64_t)FIXTURE_TERM)

static bool is_zero(const struct receiver_fixture *f, int64_t start, int64_t end)
{
    static const uint8_t zeroes[FRAME_ALIGNMENT];
    for (; start < end; start += FRAME_ALIGNMENT)
        if (memcmp(log_at(&f->image.log, start), zeroes, sizeof zeroes) != 0)
            return false;
    return true;
}

static bool holds_frames(const struct receiver_fixture *f, int64_t start, int64_t end)
{
    uint8_t frame[FIXTURE_FRAME];
    for (; start < end; start += FIXTURE_FRAME) {
        fixture_frame(f, start, frame);
        if (memcmp(log_at(&f->image.log, start), frame, sizeof frame) != 0)
            return false;
    }
    return true;
}

static void receive_and_consume(struct receiver_fixture *f, int64_t end)
{
    while (f->position < end) {
        fixture_send_frames(f, f->position, f->position + FIXTURE_FRAME);
        f->subscriber_position = f->position;
    }
}

static void two_terms_ahead_of_the_stream_hold_no_earlier_lap(void **state)
{
    struct receiver_fixture *f = *state;
    fixture_connect(f);
    while (f->position < 5 * TERM) {
        receive_and_consume(f, f->position + FIXTURE_FRAME);
        assert_true(is_zero(f, f->position, f->position + 2 * TERM + FRAME_ALIGNMENT));
        assert_true(holds_frames(f, max_i64(f->position - TERM / 2, 0), f->position));
    }
}

static void inherited_log_is_cleaned_though_its_stream_is_idle(void **state)
{
    struct receiver_fixture *f = *state;
    int64_t gate = 4 * TERM + FIXTURE_FRAME;
    for (int64_t at = gate - 3 * TERM; at < gate; at += FIXTURE_FRAME)
        fixture_frame(f, at, log_at(&f->image.log, at));
    log_frame(&f->image.log, gate)->length = 0;
    f->position = gate;
    f->subscriber_position = gate - FIXTURE_WINDOW;
    fixture_connect(f);
    assert_true(is_zero(f, gate, gate + 2 * TERM + FRAME_ALIGNMENT));
    assert_true(holds_frames(f, gate - FIXTURE_WINDOW - TERM / 2, gate));
}

static void pages_that_were_given_back_are_not_touched(void **state)
{
    struct receiver_fixture *f = *state;
    fixture_connect(f);
    receive_and_consume(f, TERM / 2);
    f->storage_floor.position = TERM / 4;
    receive_and_consume(f, 2 * TERM);
    assert_true(holds_frames(f, 0, TERM / 4));
    assert_true(is_zero(f, TERM / 4, TERM));
    assert_false(f->storage_floor.is_cleaning);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(two_terms_ahead_of_the_stream_hold_no_earlier_lap),
        FIXTURE_TEST(inherited_log_is_cleaned_though_its_stream_is_idle),
        FIXTURE_TEST(pages_that_were_given_back_are_not_touched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
