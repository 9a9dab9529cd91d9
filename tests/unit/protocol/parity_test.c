/* The sliding-window code, from the sender's plan to the receiver's decoder. */
#include "support/parity_stream.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void as_many_parities_as_lost_datagrams_bring_them_all_back(void **state)
{
    (void)state;
    enum { LOST = 10 };
    struct parity_stream stream = parity_stream_open(0);
    for (int i = 0; i < 4 * LOST; i++)
        parity_stream_send(&stream, 1408, i % 4 == 1);
    struct parity_window window = {PARITY_STREAM_START, stream.position, 1408, 120};
    for (int i = 0; i < LOST; i++) {
        assert_int_equal(stream.recovered_length, 0);
        parity_stream_deliver(&stream, window, 0);
        window.number = (uint8_t)((window.number + 1) % WIRE_PARITY_NUMBERS);
    }
    assert_int_equal(stream.recovered_length, LOST * 1408);
    assert_int_equal(stream.wrong_count, 0);
    parity_stream_close(&stream);
}

static void uneven_datagrams_under_random_loss_are_recovered_and_the_loss_is_measured(void **state)
{
    (void)state;
    struct random random = {7};
    struct parity_stream stream = parity_stream_open(50000);
    int64_t lost_length = 0;
    for (;;) {
        int32_t length = 32 * (int32_t)(1 + random_next(&random) % 44);
        bool is_lost = random_fraction(&random) < 0.05;
        if (!parity_stream_send(&stream, length, is_lost))
            break;
        lost_length += is_lost ? length : 0;
        parity_stream_send_due(&stream, random_fraction(&random) < 0.05, 0);
    }
    assert_int_equal(stream.wrong_count, 0);
    assert_in_range(stream.recovered_length, lost_length * 97 / 100, lost_length);
    assert_in_range(parity_decoder_loss_per_million(stream.decoder), 30000, 70000);
    parity_stream_close(&stream);
}

static void messages_that_now_and_then_share_a_datagram_cost_no_more_parity(void **state)
{
    (void)state;
    struct parity_stream stream = parity_stream_open(10000);
    int64_t parity_length = 0;
    for (int i = 0; parity_stream_send(&stream, i % 20 == 19 ? 4 * 288 : 288, false); i++) {
        int32_t count = parity_stream_send_due(&stream, false, 0);
        parity_length += (int64_t)count * (stream.plan.row_length + 32);
    }
    assert_in_range(1000 * parity_length / PARITY_STREAM_LENGTH, 100, 120);
    parity_stream_close(&stream);
}

static void a_lone_datagram_gets_its_parity_from_the_timer_and_only_one(void **state)
{
    (void)state;
    struct parity_stream stream = parity_stream_open(0);
    parity_stream_send(&stream, 96, true);
    assert_int_equal(parity_stream_send_due(&stream, false, 0), 0);
    stream.now_ns = stream.plan.timer_ns;
    assert_int_equal(stream.now_ns, 8 * MILLISECOND_NS);
    assert_int_equal(parity_stream_send_due(&stream, false, 0), 1);
    assert_int_equal(stream.recovered_length, 96);
    assert_int_equal(stream.plan.timer_ns, NEVER_NS);
    parity_stream_close(&stream);
}

static void a_damaged_parity_recovers_nothing(void **state)
{
    (void)state;
    struct parity_stream stream = parity_stream_open(0);
    parity_stream_send(&stream, 96, true);
    struct parity_window window = {PARITY_STREAM_START, stream.position, 96, 0};
    parity_stream_deliver(&stream, window, 1);
    assert_int_equal(stream.recovered_length, 0);
    parity_stream_deliver(&stream, window, 0);
    assert_int_equal(stream.recovered_length, 96);
    parity_stream_close(&stream);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(as_many_parities_as_lost_datagrams_bring_them_all_back),
        cmocka_unit_test(uneven_datagrams_under_random_loss_are_recovered_and_the_loss_is_measured),
        cmocka_unit_test(messages_that_now_and_then_share_a_datagram_cost_no_more_parity),
        cmocka_unit_test(a_lone_datagram_gets_its_parity_from_the_timer_and_only_one),
        cmocka_unit_test(a_damaged_parity_recovers_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
