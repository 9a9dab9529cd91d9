#include "protocol/retransmit.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define LINGER_NS 1000

static const struct retransmit_options UNICAST = {
    .capacity = 4, .longest_range = 4096, .linger_ns = LINGER_NS};

/* Serves the next range, which must be this one. */
static void serve(struct retransmit *retransmit, int64_t start, int64_t end, int64_t now_ns)
{
    struct retransmit_range *range = retransmit_next(retransmit, now_ns);
    if (!range) {
        fail_msg("no range is due");
        return;
    }
    assert_int_equal(range->next_position, start);
    assert_int_equal(range->end_position, end);
    range->next_position = end;
    retransmit_finish(retransmit, now_ns);
}

static void ranges_are_served_in_order_after_their_delay_and_capped(void **state)
{
    (void)state;
    struct retransmit retransmit;
    struct retransmit_options options = UNICAST;
    options.delay_ns = 10;
    retransmit_init(&retransmit, &options);
    retransmit_on_nak(&retransmit, 64, 128, 0);
    retransmit_on_nak(&retransmit, 1024, 9000, 0);
    assert_int_equal(retransmit_on_nak(&retransmit, 64, 256, 5), RETRANSMIT_REPEATED);

    assert_null(retransmit_next(&retransmit, 9));
    serve(&retransmit, 64, 256, 10);
    serve(&retransmit, 1024, 1024 + 4096, 10);
    assert_int_equal(retransmit_due_ns(&retransmit), NEVER_NS);
    retransmit_free(&retransmit);
}

static void only_the_new_part_of_a_lingering_range_is_sent(void **state)
{
    (void)state;
    struct retransmit retransmit;
    retransmit_init(&retransmit, &UNICAST);
    retransmit_on_nak(&retransmit, 0, 128, 0);
    serve(&retransmit, 0, 128, 0);

    assert_int_equal(retransmit_on_nak(&retransmit, 32, 128, 1), RETRANSMIT_REPEATED);
    retransmit_on_nak(&retransmit, 0, 256, 1);
    serve(&retransmit, 128, 256, 1);
    retransmit_on_nak(&retransmit, 0, 128, LINGER_NS);
    serve(&retransmit, 0, 128, LINGER_NS);
    retransmit_free(&retransmit);
}

static void a_full_table_refuses_a_group_but_makes_way_on_unicast(void **state)
{
    (void)state;
    for (int is_group = 0; is_group <= 1; is_group++) {
        struct retransmit retransmit;
        struct retransmit_options options = UNICAST;
        options.is_group = is_group;
        retransmit_init(&retransmit, &options);
        for (int64_t at = 0; at < 4 * 64; at += 64)
            assert_int_equal(retransmit_on_nak(&retransmit, at, at + 32, 0), RETRANSMIT_QUEUED);
        assert_int_equal(retransmit_on_nak(&retransmit, 512, 544, 0), RETRANSMIT_OVERFLOW);
        serve(&retransmit, 0, 32, 0);
        assert_int_equal(retransmit_on_nak(&retransmit, 512, 544, 0),
                         is_group ? RETRANSMIT_OVERFLOW : RETRANSMIT_QUEUED);
        serve(&retransmit, 64, 96, 0);
        retransmit_free(&retransmit);
    }
}

static void linger_follows_the_round_trip_unless_it_is_set(void **state)
{
    (void)state;
    struct retransmit retransmit;
    retransmit_init(&retransmit, &UNICAST);
    retransmit_set_round_trip(&retransmit, 100);
    assert_int_equal(retransmit.linger_ns, 50);
    retransmit_set_round_trip(&retransmit, -1);
    assert_int_equal(retransmit.linger_ns, LINGER_NS);

    retransmit.options.is_linger_set = true;
    retransmit_set_round_trip(&retransmit, 100);
    assert_int_equal(retransmit.linger_ns, LINGER_NS);
}

static void one_slow_member_does_not_hold_up_the_repairs_of_a_group(void **state)
{
    (void)state;
    struct retransmit retransmit;
    struct retransmit_options options = UNICAST;
    options.is_group = true;
    retransmit_init(&retransmit, &options);
    retransmit_set_round_trip(&retransmit, 3600 * SECOND_NS);
    for (int64_t at = 0; at < 4 * 64; at += 64) {
        retransmit_on_nak(&retransmit, at, at + 32, 0);
        serve(&retransmit, at, at + 32, 0);
    }
    assert_int_equal(retransmit_on_nak(&retransmit, 512, 544, LINGER_NS - 1), RETRANSMIT_OVERFLOW);
    assert_int_equal(retransmit_on_nak(&retransmit, 512, 544, LINGER_NS), RETRANSMIT_QUEUED);
    assert_int_equal(retransmit_on_nak(&retransmit, 64, 96, LINGER_NS), RETRANSMIT_REPEATED);
    assert_int_equal(retransmit_on_nak(&retransmit, 64, 96, SECOND_NS), RETRANSMIT_QUEUED);
    retransmit_free(&retransmit);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranges_are_served_in_order_after_their_delay_and_capped),
        cmocka_unit_test(only_the_new_part_of_a_lingering_range_is_sent),
        cmocka_unit_test(a_full_table_refuses_a_group_but_makes_way_on_unicast),
        cmocka_unit_test(linger_follows_the_round_trip_unless_it_is_set),
        cmocka_unit_test(one_slow_member_does_not_hold_up_the_repairs_of_a_group),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
