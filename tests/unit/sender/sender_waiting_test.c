/* The sender goes on waiting for its receivers through a restore and a stall, and its mail to a
 * stalled conductor stays bounded. */
#include "support/sender_rig.h"

enum { FAST = RIG_PORT, SLOW = RIG_PORT + 1, LIMIT = 4096 };

static _Atomic int64_t member_count;

static void post(enum sender_mail_kind kind, struct rig_stream *stream, uint16_t port)
{
    struct sender_mail mail = {
        .kind = kind, .publication = &stream->link, .peer = {.receiver_id = port, .tracked = true}};
    mailbox_post(&rig.to_sender, &mail);
}

/* A stream with `fc=min` whose last process had that many members. */
static struct rig_stream *resume_group(int64_t members)
{
    rig_open(SEND_MULTICAST);
    struct rig_stream *stream = rig_add_stream();
    stream->link.params.flow.strategy_number =
        registry_number_of(&built_in_registry, &min_flow_strategy.header);
    stream->link.params.flow.receiver_timeout_ns = 5 * SECOND_NS;
    stream->link.tracked_count = &member_count;
    stream->limit = LIMIT;
    member_count = members;
    post(SENDER_RESUME_PUBLICATION, stream, 0);
    post(SENDER_RESUME_PEER, stream, FAST);
    return stream;
}

static void report(const struct rig_stream *stream, uint16_t port)
{
    rig_send_status(port, rig_status(stream, port, 0));
}

static void a_member_that_a_crash_kept_out_of_the_journal_is_waited_for(void **state)
{
    (void)state;
    struct rig_stream *stream = resume_group(2);
    mailbox_flush(&rig.to_sender);
    report(stream, FAST);
    assert_int_equal(stream->limit, LIMIT);
    report(stream, SLOW);
    assert_int_equal(stream->limit, RIG_TERM_LENGTH / 2);
}

static void such_a_member_times_out_like_any_other(void **state)
{
    (void)state;
    struct rig_stream *stream = resume_group(2);
    mailbox_flush(&rig.to_sender);
    for (int second = 0; second < 6; second++) {
        report(stream, FAST);
        assert_true(second >= 5 || stream->limit == LIMIT);
        rig_pass(SECOND_NS);
    }
    assert_int_equal(stream->limit, RIG_TERM_LENGTH / 2);
}

static void a_long_restore_times_out_no_receiver(void **state)
{
    (void)state;
    struct rig_stream *stream = resume_group(2);
    post(SENDER_RESUME_PEER, stream, SLOW);
    mailbox_flush(&rig.to_sender);
    sender_do_work(rig.sender, rig.now_ns);

    rig.now_ns += 6 * SECOND_NS;
    report(stream, FAST);
    rig_pass(500 * MILLISECOND_NS);
    assert_true(rig.is_connected);
    assert_int_equal(stream->limit, LIMIT);

    rig_pass(SECOND_NS);
    assert_int_equal(member_count, 1);
}

/* As if other streams were busy enough to make every cycle last 50 ms. */
static void long_cycles_starve_neither_status_messages_nor_heartbeats(void **state)
{
    (void)state;
    enum { STREAMS = 2 * RIG_STREAMS };
    rig_open(SEND_UNICAST);
    for (int i = 0; i < STREAMS; i++)
        rig_connect(rig_add_stream(), FAST);

    for (int cycle = 0; cycle < 44; cycle++) {
        for (int i = cycle % 4; i < STREAMS; i += 4) {
            uint8_t bytes[WIRE_CONTROL_CAPACITY];
            struct wire_sm_message sm = rig_status(&rig.streams[i], FAST, 0);
            rig_arrive(FAST, bytes, wire_sm_encode(bytes, &sm));
        }
        rig.now_ns += 50 * MILLISECOND_NS;
        sender_do_work(rig.sender, rig.now_ns);
        assert_int_equal(rig.inbox.count, 0);
    }
    assert_in_range(rig_count(FAST, RIG_HEARTBEAT), 2 * STREAMS, 20 * STREAMS);
}

static void mail_to_a_stalled_conductor_is_bounded(void **state)
{
    (void)state;
    rig_open(SEND_UNICAST);
    struct rig_stream *stream = rig_add_stream();
    rig_connect(stream, FAST);
    for (int i = 0; i < 4000; i++) {
        uint8_t bytes[WIRE_CONTROL_CAPACITY];
        struct wire_sm_message sm = rig_status(stream, SLOW, 0);
        sm.frame.header.flags = i % 2 ? WIRE_SM_EOS : 0;
        rig_arrive(SLOW, bytes, wire_sm_encode(bytes, &sm));
        sender_hurry(rig.sender);
        sender_do_work(rig.sender, rig.now_ns);
    }
    assert_in_range(mailbox_unread(&rig.from_sender), 1, rig.from_sender.capacity + 1);

    rig_settle();
    int changes = rig.told[CONDUCTOR_PEER_CHANGED];
    report(stream, SLOW);
    assert_int_equal(rig.told[CONDUCTOR_PEER_CHANGED], changes + 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_member_that_a_crash_kept_out_of_the_journal_is_waited_for,
                                  rig_close),
        cmocka_unit_test_teardown(such_a_member_times_out_like_any_other, rig_close),
        cmocka_unit_test_teardown(a_long_restore_times_out_no_receiver, rig_close),
        cmocka_unit_test_teardown(long_cycles_starve_neither_status_messages_nor_heartbeats,
                                  rig_close),
        cmocka_unit_test_teardown(mail_to_a_stalled_conductor_is_bounded, rig_close),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
