#include "driver/conductor/core/event_queue.h"
#include "shm/events.h"
#include "support/expect.h"
#include "trace/trace.h"

#include <stdalign.h>

enum { CAPACITY = 64 * KIB, EVENTS = 20000 };

static const struct trace no_trace;

struct rig {
    alignas(8) uint8_t section[CAPACITY + BROADCAST_TRAILER_LENGTH];
    struct broadcast broadcast;
    struct broadcast_listener reader;
    struct event_queue queue;
    int64_t now_ns;
    int32_t pushed, heard;
};

static int set_up(void **state)
{
    struct rig *rig = *state = NEW(struct rig);
    broadcast_view(&rig->broadcast, rig->section, sizeof rig->section);
    broadcast_listener_init(&rig->reader, &rig->broadcast);
    rig->now_ns = SECOND_NS;
    return 0;
}

static int tear_down(void **state)
{
    struct rig *rig = *state;
    event_queue_free(&rig->queue);
    free(rig);
    return 0;
}

/* Events are numbered, and of every length up to the longest. */
static void push(struct rig *rig, int count)
{
    int32_t payload[EVENT_LONG_LENGTH / 4] = {0};
    for (int i = 0; i < count; i++) {
        payload[0] = rig->pushed++;
        event_queue_push(&rig->queue, EVENT_SUCCESS, payload,
                         payload[0] % 997 == 996 ? EVENT_LONG_LENGTH : 4 + payload[0] % 200);
    }
}

static void send_what_may_go(struct rig *rig)
{
    event_queue_mark_saved(&rig->queue);
    event_queue_admit(&rig->queue, &rig->broadcast, rig->now_ns);
    event_queue_send(&rig->queue, &rig->broadcast, &no_trace);
}

static void hear_all(struct rig *rig)
{
    int32_t number;
    struct broadcast_record record = {.payload = (uint8_t *)&number, .capacity = sizeof number};
    for (enum broadcast_read read;
         (read = broadcast_read(&rig->reader, &record)) != BROADCAST_EMPTY;) {
        assert_int_equal(read, BROADCAST_RECORD);
        assert_int_equal(number, rig->heard++);
    }
}

static void replace_queue(struct rig *rig)
{
    struct journal_effects effects = {0};
    struct event_queue successor = {0};
    event_queue_describe(&rig->queue, &rig->broadcast, rig->now_ns, &effects);
    send_what_may_go(rig);
    event_queue_restore(&successor, &rig->broadcast, rig->now_ns, &effects);
    event_queue_free(&rig->queue);
    rig->queue = successor;
}

static void less_than_a_buffer_goes_out_at_once(void **state)
{
    struct rig *rig = *state;
    for (int round = 0; round < 10; round++, rig->now_ns += SECOND_NS) {
        push(rig, 400);
        send_what_may_go(rig);
        assert_false(event_queue_is_behind(&rig->queue, rig->now_ns));
        hear_all(rig);
        assert_int_equal(rig->heard, rig->pushed);
    }
}

static void a_client_that_looks_twice_a_second_hears_all_of_a_burst(void **state)
{
    struct rig *rig = *state;
    push(rig, EVENTS);
    for (int ms = 1; rig->heard < EVENTS; ms++, rig->now_ns += MILLISECOND_NS) {
        assert_true(ms < 25000);
        send_what_may_go(rig);
        if (ms % 499 == 0)
            hear_all(rig);
    }
}

static void a_successor_spares_what_may_still_be_unread(void **state)
{
    struct rig *rig = *state;
    push(rig, EVENTS);
    send_what_may_go(rig);
    rig->now_ns += MILLISECOND_NS;
    replace_queue(rig);
    send_what_may_go(rig);
    hear_all(rig);
    assert_in_range(rig->heard, 400, EVENTS - 1);

    while (rig->heard < EVENTS) {
        rig->now_ns = event_queue_next_deadline(&rig->queue);
        send_what_may_go(rig);
        hear_all(rig);
    }
    /* Nothing is held any more, but the last events are as late as the others. */
    replace_queue(rig);
    send_what_may_go(rig);
    assert_true(event_queue_is_behind(&rig->queue, rig->now_ns));
    assert_false(event_queue_is_behind(&rig->queue, rig->now_ns + SECOND_NS));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(less_than_a_buffer_goes_out_at_once, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_client_that_looks_twice_a_second_hears_all_of_a_burst,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_successor_spares_what_may_still_be_unread, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
