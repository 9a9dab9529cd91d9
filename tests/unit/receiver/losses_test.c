#include "base/memory.h"
#include "driver/receiver/image/losses.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { CAPACITY = 4096 };

static void each_stream_carries_on_with_its_own_entry_after_a_take_over(void **state)
{
    (void)state;
    const struct image_link links[] = {
        {.stream_id = 1, .session_id = 2, .uri = "a", .source = "b"},
        {.stream_id = 2, .session_id = 1, .uri = "a", .source = "b"},
        {.stream_id = 1, .session_id = 2, .uri = "b", .source = "a"},
        {.stream_id = 1, .session_id = 2, .uri = "a", .source = "a"},
    };
    void *report = memory_new_aligned(CAPACITY);
    for (uint64_t process = 0; process < 3; process++) {
        struct losses losses;
        losses_open(&losses, process, report, CAPACITY);
        for (size_t i = 0; i < COUNT_OF(links); i++) {
            struct loss_entry entry = {0};
            losses_record(&losses, &entry, &links[i], (int64_t)i, 1);
            losses_record(&losses, &entry, &links[i], (int64_t)i, 2);
        }
        losses_close(&losses);
    }

    size_t count = 0;
    struct loss_report_entry entry;
    for (int32_t offset = 0; loss_report_next(report, CAPACITY, &offset, &entry); count++) {
        assert_int_equal(entry.observations, 6);
        assert_int_equal(entry.bytes_lost, 6 * count);
    }
    assert_int_equal(count, COUNT_OF(links));
    free(report);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_stream_carries_on_with_its_own_entry_after_a_take_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
