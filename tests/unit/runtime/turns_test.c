#include "driver/runtime/turns.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

struct script {
    struct turns turns;
    struct turn turn;
};

enum event { IDLE, SEND, RECEIVE };

static bool yields(struct script *script, enum event event, int64_t after_ns)
{
    script->turn.now_ns += after_ns;
    script->turn.did_work = event != IDLE;
    if (event == SEND)
        script->turn.sent_ns = script->turn.now_ns;
    if (event == RECEIVE)
        script->turn.received_ns = script->turn.now_ns;
    return turns_should_yield(&script->turns, script->turn);
}

static void quick_exchange_keeps_the_cpu_for_a_bounded_time(void **state)
{
    (void)state;
    struct script script = {0};
    for (int i = 1; i <= TURNS_EXCHANGE_ANSWERS; i++) {
        assert_false(yields(&script, SEND, 1));
        assert_true(yields(&script, IDLE, 1));
        assert_int_equal(yields(&script, RECEIVE, 1), i == TURNS_EXCHANGE_ANSWERS);
    }
    assert_true(yields(&script, IDLE, 1));

    assert_false(yields(&script, SEND, 1));
    assert_false(yields(&script, IDLE, TURNS_ANSWER_NS - 1));
    assert_true(yields(&script, IDLE, 1));
}

static void slow_answers_and_streams_of_sends_are_not_waited_for(void **state)
{
    (void)state;
    struct script script = {0};
    for (int i = 0; i < 2 * TURNS_EXCHANGE_ANSWERS; i++) {
        yields(&script, SEND, 1);
        assert_true(yields(&script, IDLE, 1));
        assert_false(yields(&script, RECEIVE, TURNS_ANSWER_NS));
    }
    for (int i = 0; i < 2 * TURNS_EXCHANGE_ANSWERS; i++) {
        yields(&script, SEND, 1);
        yields(&script, SEND, 1);
        assert_true(yields(&script, IDLE, 1));
        assert_false(yields(&script, RECEIVE, 1));
    }
}

static void one_late_answer_does_not_end_a_long_exchange(void **state)
{
    (void)state;
    struct script script = {0};
    for (int i = 0; i < 2 * TURNS_EXCHANGE_ANSWERS; i++) {
        yields(&script, SEND, 1);
        yields(&script, RECEIVE, 1);
    }
    yields(&script, SEND, 1);
    assert_true(yields(&script, RECEIVE, TURNS_ANSWER_NS));
    yields(&script, SEND, 1);
    assert_false(yields(&script, IDLE, 1));
    assert_false(yields(&script, RECEIVE, TURNS_ANSWER_NS));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quick_exchange_keeps_the_cpu_for_a_bounded_time),
        cmocka_unit_test(slow_answers_and_streams_of_sends_are_not_waited_for),
        cmocka_unit_test(one_late_answer_does_not_end_a_long_exchange),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
