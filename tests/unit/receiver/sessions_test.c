#include "support/receiver_fixture.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void command(struct receiver_fixture *f, enum receiver_mail_kind kind, bool has_session)
{
    fixture_command(f, (struct receiver_mail){.kind = kind,
                                              .has_session = has_session,
                                              .session_id = FIXTURE_SESSION});
}

static bool setup_is_taken(struct receiver_fixture *f, int32_t session_id)
{
    fixture_send_setup(f, session_id);
    return fixture_told(f, CONDUCTOR_IMAGE_WANTED, NULL);
}

static void stranger_is_asked_for_set_up_once_a_second(void **state)
{
    struct receiver_fixture *f = *state;
    fixture_subscribe(f);
    fixture_send_heartbeat(f, 0, WIRE_DATA_EOS);
    assert_int_equal(fixture_replies(f).setup_requests, 0);

    fixture_send_frames(f, 0, 3 * FIXTURE_FRAME);
    struct fixture_replies replies = fixture_replies(f);
    assert_int_equal(replies.setup_requests, 1);
    assert_int_equal(replies.setup_request.frame.session_id, FIXTURE_SESSION);
    fixture_advance(f, SECOND_NS);
    fixture_send_heartbeat(f, 0, 0);
    assert_int_equal(fixture_replies(f).setup_requests, 1);
}

static void later_setup_tries_again_after_creation_failed(void **state)
{
    struct receiver_fixture *f = *state;
    fixture_subscribe(f);
    assert_true(setup_is_taken(f, FIXTURE_SESSION));
    assert_false(setup_is_taken(f, FIXTURE_SESSION));
    command(f, RECEIVER_FORGET_SESSION, true);
    assert_true(setup_is_taken(f, FIXTURE_SESSION));
}

static void named_session_outlives_the_any_session_subscription(void **state)
{
    struct receiver_fixture *f = *state;
    fixture_connect(f);
    command(f, RECEIVER_ADD_INTEREST, true);
    command(f, RECEIVER_REMOVE_INTEREST, false);
    fixture_send_frames(f, 0, FIXTURE_FRAME);
    assert_int_equal(f->position, FIXTURE_FRAME);
    assert_false(setup_is_taken(f, FIXTURE_SESSION + 1));
}

static void session_limit_refuses_with_an_error_until_an_image_ends(void **state)
{
    struct receiver_fixture *f = *state;
    f->config.stream_session_limit = 1;
    fixture_connect(f);
    fixture_send_setup(f, 1);
    assert_true(fixture_told(f, CONDUCTOR_ERROR, NULL));
    assert_false(setup_is_taken(f, 1));
    fixture_send_heartbeat(f, 0, WIRE_DATA_EOS);
    assert_true(setup_is_taken(f, 1));
}

static int count_findings(const struct receiver_fixture *f, enum finding_kind kind)
{
    struct finding finding;
    int count = 0;
    for (size_t i = 0; i < FINDINGS_PER_TABLE; i++)
        count += findings_read(&f->findings.receiver, i, f->now_ns, &finding) &&
                 finding.kind == (int32_t)kind;
    return count;
}

static void unwanted_stream_is_noted_and_only_skua_is_told(void **state)
{
    struct receiver_fixture *f = *state;
    fixture_subscribe(f);
    command(f, RECEIVER_REMOVE_INTEREST, false);
    fixture_send_setup(f, FIXTURE_SESSION);
    assert_int_equal(count_findings(f, FINDING_UNWANTED_STREAM), 1);
    assert_int_equal(fixture_replies(f).refusals, 0);

    f->offers_extension = true;
    fixture_send_setup(f, FIXTURE_SESSION);
    fixture_send_setup(f, FIXTURE_SESSION);
    assert_int_equal(fixture_replies(f).refusals, 1);
    fixture_advance(f, SECOND_NS);
    for (int32_t session_id = 0; session_id < 200; session_id++)
        fixture_send_setup(f, session_id);
    assert_in_range(fixture_replies(f).refusals, 1, 64);
}

static void sender_is_told_of_the_session_limit(void **state)
{
    struct receiver_fixture *f = *state;
    f->config.stream_session_limit = 1;
    f->offers_extension = true;
    fixture_connect(f);
    fixture_send_setup(f, 1);
    assert_int_equal(count_findings(f, FINDING_IMAGE_REFUSED), 1);
    assert_int_equal(fixture_replies(f).refusals, 1);
}

static void session_returns_at_once_after_a_clean_end(void **state)
{
    struct receiver_fixture *f = *state;
    struct conductor_mail mail = {0};
    fixture_connect(f);
    fixture_send_heartbeat(f, FIXTURE_FRAME, WIRE_DATA_EOS);
    assert_int_equal(log_end_of_stream(&f->image.log), FIXTURE_FRAME);
    assert_false(fixture_told(f, CONDUCTOR_IMAGE_ENDED, NULL));

    fixture_send_frames(f, 0, FIXTURE_FRAME);
    assert_true(fixture_told(f, CONDUCTOR_IMAGE_ENDED, &mail));
    assert_int_equal(mail.end, IMAGE_END_OF_STREAM);
    assert_int_equal(fixture_replies(f).status.frame.header.flags, WIRE_SM_EOS);

    f->first_term_id--;
    assert_true(setup_is_taken(f, FIXTURE_SESSION));
    fixture_advance(f, SECOND_NS);
    assert_int_equal(fixture_replies(f).statuses, 0);
}

static void set_up_that_its_own_stream_has_overtaken_makes_no_second_image(void **state)
{
    struct receiver_fixture *f = *state;
    fixture_connect(f);
    fixture_send_frames(f, 0, FIXTURE_FRAME);
    fixture_send_heartbeat(f, FIXTURE_FRAME, WIRE_DATA_EOS);
    assert_false(setup_is_taken(f, FIXTURE_SESSION));

    /* A sender that really starts over repeats it. */
    fixture_advance(f, 100 * MILLISECOND_NS);
    assert_true(setup_is_taken(f, FIXTURE_SESSION));
}

/* Checks that lone SETUPs are passed over, with any copies, and that a repeated one is taken. */
static void assert_only_a_repeated_set_up_is_taken(struct receiver_fixture *f)
{
    for (int i = 0; i < 2; i++) {
        fixture_advance(f, 2 * SECOND_NS);
        fixture_replies(f);
        assert_false(setup_is_taken(f, FIXTURE_SESSION));
        assert_false(setup_is_taken(f, FIXTURE_SESSION));
        assert_int_equal(fixture_replies(f).setup_requests, 1);
    }
    fixture_advance(f, 10 * MILLISECOND_NS);
    assert_true(setup_is_taken(f, FIXTURE_SESSION));
}

static void set_up_that_outlasts_its_image_makes_no_second_one(void **state)
{
    struct receiver_fixture *f = *state;
    fixture_connect(f);
    fixture_send_frames(f, 0, FIXTURE_FRAME);
    fixture_send_heartbeat(f, FIXTURE_FRAME, WIRE_DATA_EOS);
    command(f, RECEIVER_REMOVE_IMAGE, false);
    assert_only_a_repeated_set_up_is_taken(f);
}

static void set_up_of_a_stream_that_ended_empty_makes_no_second_image(void **state)
{
    struct receiver_fixture *f = *state;
    fixture_connect(f);
    fixture_send_heartbeat(f, 0, WIRE_DATA_EOS);
    assert_only_a_repeated_set_up_is_taken(f);
}

/* The conductor of a successor opens the image again, and says that it has ended. */
static void set_up_of_a_stream_that_ended_before_a_take_over_makes_no_second_image(void **state)
{
    struct receiver_fixture *f = *state;
    log_set_end_of_stream(&f->image.log, 0);
    fixture_connect(f);
    fixture_command(f, (struct receiver_mail){.kind = RECEIVER_END_IMAGE});
    assert_false(setup_is_taken(f, FIXTURE_SESSION));
}

static void old_set_up_does_not_replay_a_stream_that_has_timed_out(void **state)
{
    struct receiver_fixture *f = *state;
    fixture_connect(f);
    fixture_send_frames(f, 0, FIXTURE_FRAME);
    fixture_advance(f, f->config.image_liveness_timeout_ns);
    command(f, RECEIVER_REMOVE_IMAGE, false);
    command(f, RECEIVER_FORGET_SESSION, true);
    assert_only_a_repeated_set_up_is_taken(f);
}

/* A sender that has another receiver answers each request only once. */
static void set_up_that_must_wait_its_turn_is_asked_for_again_at_once(void **state)
{
    struct receiver_fixture *f = *state;
    f->config.capacities.creating_sessions = 1;
    fixture_subscribe(f);
    assert_true(setup_is_taken(f, FIXTURE_SESSION + 1));
    for (int i = 0; i < 2; i++) {
        fixture_send_heartbeat(f, 0, 0);
        assert_int_equal(fixture_replies(f).setup_requests, 1);
        assert_false(setup_is_taken(f, FIXTURE_SESSION));
    }
}

static void silent_session_cools_down_until_it_is_forgotten(void **state)
{
    struct receiver_fixture *f = *state;
    struct conductor_mail mail = {0};
    fixture_connect(f);
    fixture_advance(f, f->config.image_liveness_timeout_ns - 1);
    assert_false(fixture_told(f, CONDUCTOR_IMAGE_ENDED, NULL));
    fixture_advance(f, 1);
    assert_true(fixture_told(f, CONDUCTOR_IMAGE_ENDED, &mail));
    assert_int_equal(mail.end, IMAGE_END_SILENCE);

    command(f, RECEIVER_REMOVE_IMAGE, false);
    assert_true(fixture_told(f, CONDUCTOR_RELEASED, NULL));
    assert_false(setup_is_taken(f, FIXTURE_SESSION));
    command(f, RECEIVER_FORGET_SESSION, true);
    assert_true(setup_is_taken(f, FIXTURE_SESSION));
}

static void revocation_ends_the_stream_despite_a_gap(void **state)
{
    struct receiver_fixture *f = *state;
    struct conductor_mail mail = {0};
    fixture_connect(f);
    fixture_send_heartbeat(f, FIXTURE_FRAME, WIRE_DATA_EOS | WIRE_DATA_REVOKED);
    assert_true(fixture_told(f, CONDUCTOR_IMAGE_ENDED, &mail));
    assert_int_equal(mail.end, IMAGE_END_REVOKED);
    assert_true(log_is_revoked(&f->image.log));
    assert_int_equal(f->counts[SYSTEM_IMAGES_REVOKED], 1);
    fixture_advance(f, SECOND_NS);
    assert_int_equal(fixture_replies(f).naks, 0);
}

static void rejected_image_sends_errors_and_stores_nothing(void **state)
{
    struct receiver_fixture *f = *state;
    fixture_connect(f);
    fixture_command(
        f, (struct receiver_mail){.kind = RECEIVER_REJECT_IMAGE, .text = memory_text("no", 2)});
    fixture_send_frames(f, 0, FIXTURE_FRAME);
    fixture_advance(f, SECOND_NS - MILLISECOND_NS);
    struct fixture_replies replies = fixture_replies(f);
    assert_in_range(replies.errors, 5, 6);
    assert_int_equal(replies.statuses, 0);
    assert_int_equal(f->counts[SYSTEM_ERROR_FRAMES_SENT], replies.errors);
    assert_int_equal(f->position, 0);
}

static void response_channel_is_announced_until_told_to_stop(void **state)
{
    struct receiver_fixture *f = *state;
    fixture_connect(f);
    command(f, RECEIVER_ANNOUNCE_RESPONSE, true);
    assert_int_equal(fixture_replies(f).response_setups, 1);
    fixture_advance(f, f->config.status_message_timeout_ns);
    assert_int_equal(fixture_replies(f).response_setups, 1);
    command(f, RECEIVER_ANNOUNCE_RESPONSE, false);
    fixture_advance(f, SECOND_NS);
    assert_int_equal(fixture_replies(f).response_setups, 0);
}

static void silent_control_name_is_looked_up_again_and_followed(void **state)
{
    struct receiver_fixture *f = *state;
    f->transports[0].solicit = true;
    f->transports[0].named = true;
    f->transports[0].control = f->addresses[1];
    fixture_subscribe(f);
    fixture_advance(f, 5 * SECOND_NS - 1);
    assert_false(fixture_told(f, CONDUCTOR_CONTROL_SILENT, NULL));
    fixture_advance(f, 1);
    assert_true(fixture_told(f, CONDUCTOR_CONTROL_SILENT, NULL));

    fixture_command(f, (struct receiver_mail){.kind = RECEIVER_MOVE_CONTROL,
                                              .transport = &f->transports[0],
                                              .address = f->sender_address});
    fixture_advance(f, 2 * SECOND_NS);
    struct fixture_replies replies = fixture_replies(f);
    assert_int_equal(replies.setup_requests, 3);
    assert_int_equal(replies.setup_request.frame.stream_id, 0);
}

static void merged_stream_ends_only_when_every_source_has(void **state)
{
    struct receiver_fixture *f = *state;
    f->endpoint.manual = true;
    fixture_connect(f);
    fixture_send_frames(f, FIXTURE_FRAME, 2 * FIXTURE_FRAME);
    f->target = 1;
    fixture_send_frames(f, 0, FIXTURE_FRAME);
    assert_true(fixture_told(f, CONDUCTOR_PATH_LEARNED, NULL));
    assert_int_equal(f->position, 2 * FIXTURE_FRAME);
    assert_int_equal(f->image.log.metadata->active_source_count, 2);

    fixture_send_heartbeat(f, FIXTURE_FRAME, WIRE_DATA_EOS);
    assert_int_equal(log_end_of_stream(&f->image.log), INT64_MAX);
    f->target = 0;
    fixture_send_heartbeat(f, 2 * FIXTURE_FRAME, WIRE_DATA_EOS);
    assert_int_equal(log_end_of_stream(&f->image.log), 2 * FIXTURE_FRAME);
    assert_true(fixture_told(f, CONDUCTOR_IMAGE_ENDED, NULL));
}

static uint32_t accepted_features(struct receiver_fixture *f, uint32_t offered)
{
    f->offers_extension = true;
    f->offered_features = offered;
    f->image.params.wire_version = WIRE_TRAILER_VERSION;
    fixture_subscribe(f);
    fixture_send_setup(f, FIXTURE_SESSION);
    fixture_add_image(f);
    struct wire_extension extension = fixture_replies(f).status.extension;
    assert_true(extension.present);
    /* Parity is announced without an offer. */
    return extension.features & ~WIRE_FEATURE_PARITY;
}

static void feature_that_was_not_offered_is_not_accepted(void **state)
{
    assert_int_equal(accepted_features(*state, 0), 0);
}

static void only_known_features_of_an_offer_are_accepted(void **state)
{
    assert_int_equal(accepted_features(*state, WIRE_FEATURE_SLICES | 0x80000000U),
                     WIRE_FEATURE_SLICES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(feature_that_was_not_offered_is_not_accepted),
        FIXTURE_TEST(only_known_features_of_an_offer_are_accepted),
        FIXTURE_TEST(stranger_is_asked_for_set_up_once_a_second),
        FIXTURE_TEST(later_setup_tries_again_after_creation_failed),
        FIXTURE_TEST(named_session_outlives_the_any_session_subscription),
        FIXTURE_TEST(session_limit_refuses_with_an_error_until_an_image_ends),
        FIXTURE_TEST(unwanted_stream_is_noted_and_only_skua_is_told),
        FIXTURE_TEST(sender_is_told_of_the_session_limit),
        FIXTURE_TEST(session_returns_at_once_after_a_clean_end),
        FIXTURE_TEST(set_up_that_its_own_stream_has_overtaken_makes_no_second_image),
        FIXTURE_TEST(set_up_that_outlasts_its_image_makes_no_second_one),
        FIXTURE_TEST(set_up_of_a_stream_that_ended_empty_makes_no_second_image),
        FIXTURE_TEST(set_up_of_a_stream_that_ended_before_a_take_over_makes_no_second_image),
        FIXTURE_TEST(old_set_up_does_not_replay_a_stream_that_has_timed_out),
        FIXTURE_TEST(set_up_that_must_wait_its_turn_is_asked_for_again_at_once),
        FIXTURE_TEST(silent_session_cools_down_until_it_is_forgotten),
        FIXTURE_TEST(revocation_ends_the_stream_despite_a_gap),
        FIXTURE_TEST(rejected_image_sends_errors_and_stores_nothing),
        FIXTURE_TEST(response_channel_is_announced_until_told_to_stop),
        FIXTURE_TEST(silent_control_name_is_looked_up_again_and_followed),
        FIXTURE_TEST(merged_stream_ends_only_when_every_source_has),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
