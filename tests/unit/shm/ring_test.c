#include "shm/ring.h"

#include "shm_testing.h"

#include <pthread.h>
#include <sched.h>

enum { CAPACITY = 1024, SECTION = CAPACITY + RING_TRAILER_LENGTH, MAX_PAYLOAD = CAPACITY / 8 };

static int set_up(void **state)
{
    struct ring *ring = NEW(struct ring);
    ring_view(ring, memory_new(SECTION), SECTION);
    *state = ring;
    return 0;
}

static int tear_down(void **state)
{
    struct ring *ring = *state;
    free(ring->buffer);
    free(ring);
    return 0;
}

static void start_at(struct ring *ring, int64_t position)
{
    ring->trailer->head = position;
    ring->trailer->tail = position;
}

/* As a writer that dies after its claim, having stored `length`. */
static void abandon_claim(struct ring *ring, int32_t claimed, int32_t length)
{
    memcpy(ring->buffer + ring_tail(ring) % CAPACITY, &length, sizeof length);
    ring->trailer->tail += claimed;
}

static int32_t take_type(struct ring *ring)
{
    struct ring_record record;
    if (ring_peek(ring, &record) == RING_EMPTY)
        return 0;
    ring_consume(ring, record.next_head);
    return record.type;
}

static void any_mix_of_writes_and_reads_keeps_order_and_leaves_zeroes(void **state)
{
    struct ring *ring = *state;
    for (uint64_t seed = 1; seed <= 50; seed++) {
        struct random random = {seed};
        int32_t written = 0;
        int32_t read = 0;
        for (int step = 0; step < 2000 || read < written; step++) {
            uint8_t payload[MAX_PAYLOAD];
            struct ring_record record;
            if (step < 2000 && random_below(&random, 100) < 55) {
                int32_t length = (int32_t)(random_mix(seed + (uint64_t)written) % MAX_PAYLOAD);
                pattern_fill(payload, length, written);
                if (ring_write(ring, written + 1, payload, length))
                    written++;
                else
                    assert_true(ring_tail(ring) - ring_head(ring) > CAPACITY - 2 * (length + 16));
            } else if (ring_peek(ring, &record) == RING_RECORD) {
                assert_int_equal(record.type, read + 1);
                assert_int_equal(record.length, random_mix(seed + (uint64_t)read) % MAX_PAYLOAD);
                assert_true(pattern_matches(record.payload, record.length, read++));
                ring_consume(ring, record.next_head);
            } else {
                assert_int_equal(read, written);
                ring_consume(ring, record.next_head);
            }
        }
        assert_true(is_all_zero(ring->buffer, CAPACITY));
    }
}

static void a_payload_above_an_eighth_is_refused(void **state)
{
    uint8_t payload[MAX_PAYLOAD + 1] = {0};
    assert_false(ring_write(*state, 1, payload, MAX_PAYLOAD + 1));
    assert_true(ring_write(*state, 1, payload, MAX_PAYLOAD));
}

static void bare_padding_is_left_to_be_consumed_in_a_way_that_can_be_repeated(void **state)
{
    struct ring *ring = *state;
    struct ring_record padding;
    memcpy(ring->buffer, (int32_t[]){64, -1}, 8);
    ring->trailer->tail = 64;
    assert_int_equal(ring_peek(ring, &padding), RING_PADDING);
    assert_int_equal(ring_head(ring), 0);

    memset(ring->buffer, 0, 8); /* The crash came in the middle of the zeroing. */
    assert_true(ring_write(ring, 1, "one", 3));
    ring_consume(ring, padding.next_head);
    assert_int_equal(take_type(ring), 1);
}

static void consuming_again_after_a_crash_spares_later_records(void **state)
{
    struct ring *ring = *state;
    struct ring_record first;
    assert_true(ring_write(ring, 1, "one", 3));
    assert_true(ring_write(ring, 2, "two", 3));
    assert_int_equal(ring_peek(ring, &first), RING_RECORD);
    assert_int_equal(ring_head(ring), 0);

    memset(ring->buffer, 0, 8); /* The crash came in the middle of the zeroing. */
    ring_consume(ring, first.next_head);
    ring_consume(ring, first.next_head);
    assert_int_equal(take_type(ring), 2);
    ring_consume(ring, first.next_head);
    assert_int_equal(ring_head(ring), 32);
}

static void a_dead_writers_marked_claim_is_padded(void **state)
{
    struct ring *ring = *state;
    abandon_claim(ring, 40, -36);
    assert_int_equal(take_type(ring), 0);
    assert_true(ring_unblock(ring));
    assert_int_equal(take_type(ring), 0);
    assert_int_equal(ring_head(ring), 40);
    assert_false(ring_unblock(ring));
}

static void an_unmarked_claim_is_padded_only_once_a_record_follows(void **state)
{
    struct ring *ring = *state;
    abandon_claim(ring, 40, 0);
    assert_false(ring_unblock(ring));
    assert_true(ring_write(ring, 7, "x", 1));
    assert_true(ring_unblock(ring));
    assert_int_equal(take_type(ring), 7);
}

static void an_unmarked_claim_across_the_end_is_padded(void **state)
{
    struct ring *ring = *state;
    start_at(ring, CAPACITY - 16);
    abandon_claim(ring, 16 + 40, 0);
    assert_true(ring_write(ring, 7, "x", 1));
    assert_true(ring_unblock(ring));
    assert_int_equal(take_type(ring), 0);
    assert_true(ring_unblock(ring));
    assert_int_equal(take_type(ring), 7);
}

static void an_impossible_length_is_reported_and_the_ring_works_again(void **state)
{
    struct ring *ring = *state;
    const int32_t lengths[] = {1, 7, 48, CAPACITY + 8, INT32_MAX};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        abandon_claim(ring, 40, lengths[i]);
        struct ring_record record;
        assert_int_equal(ring_peek(ring, &record), RING_CORRUPT);
        ring_consume(ring, record.next_head);
        assert_true(ring_write(ring, 7, "x", 1));
        assert_int_equal(take_type(ring), 7);
    }
}

static void a_scribbled_ring_never_yields_bytes_outside_it(void **state)
{
    struct ring *ring = *state;
    struct random random = {1};
    for (int step = 0; step < 100000; step++) {
        if (step % 200 == 0)
            memset(ring->buffer, 0, SECTION);
        scribble(&random, ring->buffer, SECTION);
        ring_write(ring, 1, "some payload", 12);
        struct ring_record record;
        enum ring_peek result = ring_peek(ring, &record);
        if (result == RING_RECORD)
            assert_in_range(record.payload + record.length - ring->buffer, 8, CAPACITY);
        if (result == RING_EMPTY)
            ring_unblock(ring);
        else
            ring_consume(ring, record.next_head);
    }
}

enum { WRITERS = 3, RECORDS_EACH = 20000 };

struct writer {
    pthread_t thread;
    struct ring *ring;
    int32_t type;
};

static void *write_records(void *argument)
{
    struct writer *writer = argument;
    uint8_t payload[MAX_PAYLOAD];
    for (int32_t i = 0; i < RECORDS_EACH; i++) {
        pattern_fill(payload, i % 50, i);
        while (!ring_write(writer->ring, writer->type, payload, i % 50))
            sched_yield();
    }
    return NULL;
}

static void each_of_several_writers_is_read_in_order(void **state)
{
    struct ring ring;
    (void)state;
    ring_view(&ring, memory_new(64 * KIB + RING_TRAILER_LENGTH), 64 * KIB + RING_TRAILER_LENGTH);
    struct writer writers[WRITERS];
    for (int32_t i = 0; i < WRITERS; i++) {
        writers[i] = (struct writer){.ring = &ring, .type = i + 1};
        assert_int_equal(pthread_create(&writers[i].thread, NULL, write_records, &writers[i]), 0);
    }
    int32_t counts[WRITERS] = {0};
    for (int total = 0; total < WRITERS * RECORDS_EACH; total++) {
        struct ring_record record;
        enum ring_peek result;
        while ((result = ring_peek(&ring, &record)) == RING_EMPTY || result == RING_PADDING) {
            ring_consume(&ring, record.next_head);
            sched_yield();
        }
        assert_int_equal(result, RING_RECORD);
        assert_in_range(record.type, 1, WRITERS);
        int32_t number = counts[record.type - 1]++;
        assert_int_equal(record.length, number % 50);
        assert_true(pattern_matches(record.payload, record.length, number));
        ring_consume(&ring, record.next_head);
    }
    for (int i = 0; i < WRITERS; i++)
        pthread_join(writers[i].thread, NULL);
    free(ring.buffer);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(any_mix_of_writes_and_reads_keeps_order_and_leaves_zeroes),
        TEST(a_payload_above_an_eighth_is_refused),
        TEST(bare_padding_is_left_to_be_consumed_in_a_way_that_can_be_repeated),
        TEST(consuming_again_after_a_crash_spares_later_records),
        TEST(a_dead_writers_marked_claim_is_padded),
        TEST(an_unmarked_claim_is_padded_only_once_a_record_follows),
        TEST(an_unmarked_claim_across_the_end_is_padded),
        TEST(an_impossible_length_is_reported_and_the_ring_works_again),
        TEST(a_scribbled_ring_never_yields_bytes_outside_it),
        TEST(each_of_several_writers_is_read_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
