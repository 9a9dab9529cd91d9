/* Nonces, rotation and the replay window, on the real cipher. */
#include "support/expect.h"

#include "base/random.h"
#include "net/sealed/keys.h"

enum { TEXT_LENGTH = 8, LENGTH = TEXT_LENGTH + SEALED_OVERHEAD, COUNT = 30000 };

static const struct sealed_secret secret = {{1, 2, 3}, 77};
static uint8_t datagrams[COUNT][LENGTH];
static struct opening_key opener;

/* Seals COUNT datagrams, of which each holds its own index, and prepares to open them. */
static void seal_all(uint32_t epoch_datagrams, uint32_t floor)
{
    struct sealing_key key;
    sealing_key_init(&key, &secret, epoch_datagrams);
    for (uint64_t i = 0; i < COUNT; i++)
        sealing_key_seal(&key, SEALED_FRAME, &(struct os_span){&i, sizeof i}, 1, datagrams[i]);
    sealing_key_free(&key);
    opening_key_init(&opener, &secret, 0, floor);
}

static int tear_down(void **state)
{
    (void)state;
    opening_key_free(&opener);
    return 0;
}

static enum open_result open_one(uint64_t index)
{
    struct sealed_header header;
    uint64_t text = 0;
    memcpy(&header, datagrams[index], sizeof header);
    enum open_result result =
        opening_key_open(&opener, &header, datagrams[index], LENGTH, (uint8_t *)&text);
    assert_true(result != OPENED || text == index);
    return result;
}

static void no_altered_bit_passes_or_moves_the_window(void **state)
{
    (void)state;
    seal_all(EPOCH_DATAGRAMS, 0);
    for (int bit = 0; bit < 8 * LENGTH; bit++) {
        datagrams[5][bit / 8] ^= (uint8_t)(1 << bit % 8);
        assert_int_not_equal(open_one(5), OPENED);
        datagrams[5][bit / 8] ^= (uint8_t)(1 << bit % 8);
    }
    assert_int_equal(open_one(5), OPENED);
    assert_int_equal(open_one(0), OPENED);
}

static void each_datagram_in_the_window_opens_exactly_once(void **state)
{
    (void)state;
    static bool seen[COUNT];
    struct random random = {1};
    int64_t end = 100;
    seal_all(EPOCH_DATAGRAMS, 100);
    for (int64_t front = 0; front < COUNT - 9000; front += random_below(&random, 2000) ? 1 : 9000) {
        int64_t index = max_i64(front - random_below(&random, front % 2 ? 9000 : 50), 0);
        bool is_fresh = !seen[index] && index >= 100 && end - index <= REPLAY_WINDOW_BITS - 64;
        assert_int_equal(open_one((uint64_t)index), is_fresh ? OPENED : OPEN_REPLAYED);
        seen[index] |= is_fresh;
        end = max_i64(end, index + 1);
    }
}

static void the_previous_and_the_next_epoch_open_and_no_other(void **state)
{
    (void)state;
    seal_all(100, 0);
    assert_int_equal(open_one(200), OPEN_NO_KEY);
    assert_int_equal(open_one(1), OPENED);
    assert_int_equal(open_one(101), OPENED);
    assert_int_equal(open_one(1), OPEN_REPLAYED);
    assert_int_equal(open_one(2), OPENED);
    assert_int_equal(open_one(201), OPENED);
    assert_int_equal(open_one(3), OPEN_REPLAYED);
    assert_int_equal(open_one(101), OPEN_REPLAYED);
    assert_int_equal(open_one(202), OPENED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(no_altered_bit_passes_or_moves_the_window, tear_down),
        cmocka_unit_test_teardown(each_datagram_in_the_window_opens_exactly_once, tear_down),
        cmocka_unit_test_teardown(the_previous_and_the_next_epoch_open_and_no_other, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
