#include "runtime_testing.h"

#include "shm/commands.h"
#include "trace/trace.h"
#include "wire/control.h"

static struct trace open_trace(struct trace_params params)
{
    struct trace trace;
    assert_succeeds(trace_open(&trace, &params, &err));
    return trace;
}

static void events_are_chosen_by_name_group_or_mask(void **state)
{
    (void)state;
    struct transcript warnings = {0};
    struct trace trace = open_trace((struct trace_params){.events = "admin, FRAME_OUT,RESNED",
                                                          .disabled_events = "SEND_NAK_MESSAGE,0x8",
                                                          .warn = transcript_add,
                                                          .context = &warnings});
    assert_true(trace_is_on(&trace, TRACE_RESEND) && trace_is_on(&trace, TRACE_FRAME_OUT));
    assert_false(trace_is_on(&trace, TRACE_FRAME_IN) || trace_is_on(&trace, TRACE_NAK_SENT) ||
                 trace_is_on(&trace, TRACE_CMD_IN_ADD_PUBLICATION));
    assert_contains(warnings.text, "no event RESNED");

    int evaluations = 0;
    TRACE(&trace, TRACE_NAK_SENT, "%d", ++evaluations);
    assert_int_equal(evaluations, 0);
    trace_close(&trace);
}

static void frames_and_commands_are_put_into_safe_words(void **state)
{
    struct path path = path_in(state, "trace.log");
    struct trace trace = open_trace((struct trace_params){.events = "all", .path = path.text});
    uint8_t bytes[256];
    struct wire_nak nak = {.session_id = -5, .stream_id = 10, .term_offset = 64, .length = 96};
    trace_frame(&trace, TRACE_FRAME_OUT, NULL, bytes, wire_nak_encode(bytes, &nak));
    trace_frame(&trace, TRACE_FRAME_IN, NULL, bytes, 3);
    struct command command = {.type = COMMAND_ADD_SUBSCRIPTION,
                              .stream_id = 7,
                              .channel = {"aeron:ipc?alias=\033[2J\n", 21}};
    trace_client_record(&trace, COMMAND_ADD_SUBSCRIPTION, bytes,
                        (size_t)command_encode(&command, bytes, sizeof bytes));
    trace_client_record(&trace, COMMAND_ADD_SUBSCRIPTION, bytes, 5);
    trace_close(&trace);

    char *text = content_of(path.text);
    assert_contains(text, "FRAME_OUT: 28 bytes NAK flags=0x00 frame-length=28 session=-5 stream=10 "
                          "term=0 offset=64 missing=96\n");
    assert_contains(text, "FRAME_IN: 3 bytes of no known frame\n");
    assert_contains(text, "stream=7 channel=aeron:ipc?alias=?[2J?\n");
    assert_contains(text, "CMD_IN_ADD_SUBSCRIPTION: add subscription (malformed)\n");
    free(text);
}

static void a_full_file_rolls_to_a_name_that_is_free(void **state)
{
    struct path path = path_in(state, "trace.log");
    assert_succeeds(os_file_create(path_in(state, "trace.log.1").text, 0, &err));
    struct trace trace = open_trace(
        (struct trace_params){.events = "RESEND", .path = path.text, .max_file_length = 70});
    for (int i = 0; i < 3; i++)
        TRACE(&trace, TRACE_RESEND, "line %d", i);
    trace_close(&trace);

    char *rolled = content_of(path_in(state, "trace.log.2").text), *current = content_of(path.text);
    assert_contains(rolled, "line 1\n");
    assert_contains(current, "line 2\n");
    free(rolled);
    free(current);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_are_chosen_by_name_group_or_mask),
        scratch_test(frames_and_commands_are_put_into_safe_words),
        scratch_test(a_full_file_rolls_to_a_name_that_is_free),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
