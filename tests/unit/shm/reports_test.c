/* The distinct error log and the loss report. */
#include "shm/error_log.h"
#include "shm/loss_report.h"

#include "shm_testing.h"

#include <stdio.h>

enum { CAPACITY = 32 * 1024 };

static int set_up(void **state)
{
    *state = memory_new(CAPACITY);
    return 0;
}

static int tear_down(void **state)
{
    free(*state);
    return 0;
}

static enum error_log_result record_number(struct error_log *log, int number, int64_t now_ms)
{
    char text[32];
    snprintf(text, sizeof text, "error %d", number);
    return error_log_record(log, text, now_ms);
}

static void each_error_is_stored_once_even_when_the_log_is_full_and_reopened(void **state)
{
    struct error_log log;
    error_log_open(&log, *state, CAPACITY);
    int count = 0;
    while (record_number(&log, count, 1) == ERROR_LOG_NEW)
        count++;
    assert_true(count > CAPACITY / 40 - 1);
    error_log_close(&log);

    error_log_open(&log, *state, CAPACITY);
    for (int i = 0; i < count; i++)
        assert_int_equal(record_number(&log, i, 2), ERROR_LOG_REPEAT);
    assert_int_equal(record_number(&log, count, 2), ERROR_LOG_FULL);
    error_log_close(&log);

    struct error_log_entry entry;
    for (int32_t offset = 0; error_log_next(*state, CAPACITY, &offset, &entry); count--) {
        assert_true(entry.count == 2 && entry.first_ms == 1 && entry.last_ms == 2);
        assert_memory_equal(entry.text, "error ", 6);
    }
    assert_int_equal(count, 0);
}

static void the_remains_of_a_torn_error_are_not_read_as_an_entry(void **state)
{
    for (size_t at = 24; at < 200; at += 4)
        memcpy((uint8_t *)*state + at, &(int32_t){40}, 4);
    struct error_log log;
    error_log_open(&log, *state, CAPACITY);
    assert_int_equal(error_log_record(&log, "short", 1), ERROR_LOG_NEW);
    error_log_close(&log);
    int32_t offset = 0;
    struct error_log_entry entry;
    assert_true(error_log_next(*state, CAPACITY, &offset, &entry));
    assert_false(error_log_next(*state, CAPACITY, &offset, &entry));
}

static void a_loss_entry_has_the_stock_layout_and_is_found_after_a_restart(void **state)
{
    struct loss_report report;
    struct loss_report_stream first = {1, 10, "aeron:udp?endpoint=h:1", "10.0.0.1:5"};
    struct loss_report_stream second = {2, 10, "aeron:udp?endpoint=h:1", "10.0.0.1:5"};
    loss_report_open(&report, *state, CAPACITY);
    assert_int_equal(loss_report_append(&report, &first, 100, 7), 0);
    assert_memory_equal((uint8_t *)*state + 44 + 24, "\12\0\0\00010.0.0.1:5", 14);

    loss_report_open(&report, *state, CAPACITY);
    assert_int_equal(loss_report_append(&report, &second, 1, 8), 128);
    loss_report_update(&report, 0, 50, 9);
    int32_t offset = 0;
    struct loss_report_entry entry;
    assert_true(loss_report_next(*state, CAPACITY, &offset, &entry));
    assert_true(entry.observations == 2 && entry.bytes_lost == 150);
    assert_true(entry.first_ms == 7 && entry.last_ms == 9);
}

static void a_full_loss_report_takes_no_more(void **state)
{
    struct loss_report report;
    struct loss_report_stream stream = {1, 10, "channel", "source"};
    loss_report_open(&report, *state, CAPACITY);
    for (int i = 0; i < CAPACITY / 64; i++)
        assert_int_equal(loss_report_append(&report, &stream, 1, 1), i * 64);
    assert_int_equal(loss_report_append(&report, &stream, 1, 1), LOSS_REPORT_NONE);
    loss_report_update(&report, LOSS_REPORT_NONE, 1, 1);
}

static void readers_stay_inside_scribbled_reports(void **state)
{
    const char *start = *state;
    struct random random = {3};
    for (int step = 0; step < 50000; step++) {
        scribble(&random, *state, 256);
        struct error_log_entry error;
        for (int32_t at = 0; error_log_next(start, 256, &at, &error);)
            assert_in_range(error.text + error.text_length - start, 24, 256);
        struct loss_report_entry loss;
        for (int32_t at = 0; loss_report_next(start, 256, &at, &loss);)
            assert_in_range(loss.source + loss.source_length - start, 48, 256);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(each_error_is_stored_once_even_when_the_log_is_full_and_reopened),
        TEST(the_remains_of_a_torn_error_are_not_read_as_an_entry),
        TEST(a_loss_entry_has_the_stock_layout_and_is_found_after_a_restart),
        TEST(a_full_loss_report_takes_no_more),
        TEST(readers_stay_inside_scribbled_reports),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
