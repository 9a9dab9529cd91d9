#include "shm/log.h"

#include "shm_testing.h"

enum { TERM = LOG_TERM_MIN_LENGTH, PAGE = 4096, FIRST_ID = INT32_MAX - 1 };

static void start_at(struct log *log, int64_t position)
{
    struct log_params params = {.geometry = {TERM, PAGE, 1408, FIRST_ID, 5, 6},
                                .start_position = position,
                                .untethered_linger_timeout_ns = 0x0102030405060708};
    log_init(log, log->terms, &params);
}

static int set_up(void **state)
{
    struct log *log = NEW(struct log);
    log->terms = memory_new((size_t)log_file_length(TERM, PAGE));
    start_at(log, 0);
    *state = log;
    return 0;
}

static int tear_down(void **state)
{
    struct log *log = *state;
    free(log->terms);
    free(log);
    return 0;
}

static void assert_padding(const struct log *log, int64_t position, int32_t length)
{
    struct frame expected = {length,
                             0,
                             FRAME_FLAGS_WHOLE,
                             FRAME_TYPE_PADDING,
                             log_term_offset(log, position),
                             5,
                             6,
                             log_term_id(log, position),
                             0};
    assert_memory_equal(log_frame(log, position), &expected, sizeof expected);
}

static void positions_survive_the_trip_through_wrapping_term_ids(void **state)
{
    (void)state;
    struct random random = {1};
    for (int i = 0; i < 200000; i++) {
        int32_t shift = 16 + (int32_t)random_below(&random, 15);
        struct log log = {.term_length = 1 << shift,
                          .term_shift = shift,
                          .initial_term_id = i % 2 ? random_i32(&random) : INT32_MAX - i % 5};
        int64_t position = random_below(&random, i % 3 ? log_max_position(&log) : 8LL << shift);
        int32_t term_id = log_term_id(&log, position);
        int32_t offset = log_term_offset(&log, position);
        assert_int_equal(offset, position % log.term_length);
        assert_int_equal((uint32_t)term_id,
                         (uint32_t)(log.initial_term_id + position / log.term_length));
        assert_int_equal(log_position(&log, term_id, offset), position);
        assert_int_equal(log_partition(log_term_count(&log, position)),
                         position / log.term_length % 3);
        assert_int_equal(log_tail_term_id(log_tail(term_id, offset)), term_id);
        assert_int_equal(log_tail_offset(&log, log_tail(term_id, offset)), offset);
        assert_true(log_position(&log, wrapping_sub(log.initial_term_id, 1), offset) < 0);
    }
}

static void a_log_can_start_in_any_partition_and_rotate_from_there(void **state)
{
    struct log *log = *state;
    for (int32_t count = 0; count < 6; count++) {
        start_at(log, (int64_t)count * TERM + 96);
        assert_int_equal(log_publisher_position(log), (int64_t)count * TERM + 96);
        for (int32_t i = count; i < count + 5; i++) {
            log_rotate(log, i);
            log_rotate(log, i);
            assert_int_equal(log_publisher_position(log), (int64_t)(i + 1) * TERM);
        }
    }
}

static void a_client_finds_the_geometry_and_refuses_a_false_one(void **state)
{
    struct log *log = *state;
    struct log view;
    struct error err;
    int64_t length = log_file_length(TERM, PAGE);
    assert_int_equal(log_file_length(TERM, 2 * 1024 * 1024), 2 * 1024 * 1024);
    assert_int_equal(log_attach(&view, log->terms, length, &err), 0);
    assert_memory_equal(&view, log, sizeof view);
    assert_int_equal(log_end_of_stream(log), INT64_MAX);
    assert_int_equal(log->terms[3 * TERM + 500], 8);

    assert_true(log_attach(&view, log->terms, 100, &err) < 0);
    log->metadata->mtu_length = 32;
    assert_true(log_attach(&view, log->terms, length, &err) < 0);
    log->metadata->mtu_length = 64;
    log->metadata->term_length = 2 * TERM;
    assert_true(log_attach(&view, log->terms, length, &err) < 0);
}

static void cleaning_zeroes_exactly_its_range_a_term_at_a_time(void **state)
{
    struct log *log = *state;
    memset(log->terms, 0xFF, 3 * (size_t)TERM);
    assert_int_equal(log_clean(log, 3 * TERM - 64, 3 * TERM + 96), 3 * TERM);
    assert_int_equal(log_clean(log, 3 * TERM, 3 * TERM + 96), 3 * TERM + 96);
    assert_int_equal(log_clean(log, 3 * TERM + 96, 0), 3 * TERM + 96);
    assert_true(is_all_zero(log->terms + 3 * TERM - 64, 64));
    assert_true(is_all_zero(log->terms, 96));
    assert_int_equal(log->terms[96], 0xFF);
    assert_int_equal(log->terms[3 * TERM - 65], 0xFF);
}

static void a_term_too_long_for_the_cache_is_cleaned_just_as_exactly(void **state)
{
    (void)state;
    enum { LONG_TERM = 16 * 1024 * 1024, FROM = 4096 + 32, TO = 3 * 4096 + 96 };
    struct log log;
    uint8_t *memory = memory_new((size_t)log_file_length(LONG_TERM, PAGE));
    log_init(&log, memory, &(struct log_params){.geometry = {LONG_TERM, PAGE, 1408, 0, 5, 6}});
    memset(memory, 0xFF, 2 * (size_t)TO);
    assert_int_equal(log_clean(&log, FROM, TO), TO);
    assert_true(is_all_zero(memory + FROM, TO - FROM));
    assert_int_equal(memory[FROM - 1], 0xFF);
    assert_int_equal(memory[TO], 0xFF);
    free(memory);
}

static void a_marked_claim_becomes_padding(void **state)
{
    struct log *log = *state;
    assert_false(log_may_be_blocked(log, 0));
    log->metadata->tails[0] += 128;
    log_frame(log, 0)->length = -100;
    assert_true(log_may_be_blocked(log, 0));
    assert_true(log_unblock(log, 0));
    assert_padding(log, 0, 100);
    assert_false(log_unblock(log, 0));
}

static void an_unmarked_claim_is_padded_only_once_a_frame_follows(void **state)
{
    struct log *log = *state;
    log->metadata->tails[0] += 128;
    assert_false(log_unblock(log, 0));
    log->metadata->tails[0] += 64;
    log_frame(log, 128)->length = 40;
    assert_true(log_unblock(log, 0));
    assert_padding(log, 0, 128);
}

static void an_unmarked_claim_past_the_end_is_padded_and_the_term_rotated(void **state)
{
    struct log *log = *state;
    start_at(log, 3 * TERM - 64);
    log->metadata->tails[2] += 128;
    assert_true(log_unblock(log, 3 * TERM - 64));
    assert_padding(log, 3 * TERM - 64, 64);
    assert_false(log_may_be_blocked(log, 3 * TERM));
}

static void a_rotation_that_was_left_undone_is_completed(void **state)
{
    struct log *log = *state;
    log->metadata->tails[0] += TERM;
    assert_true(log_may_be_blocked(log, TERM));
    assert_true(log_unblock(log, TERM));
    assert_false(log_may_be_blocked(log, TERM));
}

static void upkeep_stays_inside_a_scribbled_log(void **state)
{
    struct log *log = *state;
    struct random random = {2};
    for (int step = 0; step < 20000; step++) {
        if (step % 50 == 0)
            start_at(log, 0);
        int64_t position =
            step % 2 ? (int64_t)random_next(&random) : random_below(&random, 4 * TERM);
        position = align_down(position, FRAME_ALIGNMENT);
        scribble(&random, log->metadata, 32);
        scribble(&random, log_frame(log, position), 4);
        int32_t before = log_frame(log, position)->length;
        log_may_be_blocked(log, position);
        log_unblock(log, position);
        int32_t after = log_frame(log, position)->length;
        if (after != before)
            assert_in_range(after, FRAME_HEADER_LENGTH, TERM - log_term_offset(log, position));
        assert_in_range(log_clean(log, position, (int64_t)random_next(&random)) - position, 0,
                        TERM);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(positions_survive_the_trip_through_wrapping_term_ids),
        TEST(a_log_can_start_in_any_partition_and_rotate_from_there),
        TEST(a_client_finds_the_geometry_and_refuses_a_false_one),
        TEST(cleaning_zeroes_exactly_its_range_a_term_at_a_time),
        TEST(a_term_too_long_for_the_cache_is_cleaned_just_as_exactly),
        TEST(a_marked_claim_becomes_padding),
        TEST(an_unmarked_claim_is_padded_only_once_a_frame_follows),
        TEST(an_unmarked_claim_past_the_end_is_padded_and_the_term_rotated),
        TEST(a_rotation_that_was_left_undone_is_completed),
        TEST(upkeep_stays_inside_a_scribbled_log),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
