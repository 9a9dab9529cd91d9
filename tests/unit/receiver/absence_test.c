/* The receiver does not blame a sender for the time in which it was not listening itself. */
#include "support/receiver_fixture.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void an_image_outlasts_a_stall_if_its_sender_is_heard_soon_after(void **state)
{
    struct receiver_fixture *f = *state;
    fixture_connect(f);
    f->now_ns += f->config.image_liveness_timeout_ns;
    fixture_advance(f, 200 * MILLISECOND_NS);
    fixture_send_heartbeat(f, 0, 0);
    fixture_advance(f, 2 * SECOND_NS);
    assert_false(fixture_told(f, CONDUCTOR_IMAGE_ENDED, NULL));
}

static void a_receiver_that_is_always_late_still_ends_a_silent_image(void **state)
{
    struct receiver_fixture *f = *state;
    fixture_connect(f);
    for (int i = 0; i < 3; i++) {
        f->now_ns += f->config.image_liveness_timeout_ns;
        receiver_do_work(f->receiver, f->now_ns);
    }
    assert_true(fixture_told(f, CONDUCTOR_IMAGE_ENDED, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(an_image_outlasts_a_stall_if_its_sender_is_heard_soon_after),
        FIXTURE_TEST(a_receiver_that_is_always_late_still_ends_a_silent_image),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
