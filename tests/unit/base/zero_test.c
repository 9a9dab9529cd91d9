/* Zeroing past the cache. */
#include "support/expect.h"

#include "base/zero.h"

#include <stdalign.h>

static void exactly_the_range_is_zeroed_at_every_alignment_and_length(void **state)
{
    (void)state;
    alignas(64) uint8_t bytes[512], expected[sizeof bytes];
    for (size_t from = 0; from <= 128; from++) {
        for (size_t length = 0; length <= 320; length++) {
            memset(bytes, 0xFF, sizeof bytes);
            memset(expected, 0xFF, sizeof expected);
            memset(expected + from, 0, length);
            zero_uncached(bytes + from, length);
            assert_memory_equal(bytes, expected, sizeof bytes);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exactly_the_range_is_zeroed_at_every_alignment_and_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
