#include "shm/broadcast.h"

#include "shm_testing.h"

#include <pthread.h>
#include <sched.h>

enum { CAPACITY = 1024, SECTION = CAPACITY + BROADCAST_TRAILER_LENGTH, MAX_PAYLOAD = CAPACITY / 8 };

struct fixture {
    struct broadcast broadcast;
    struct broadcast_listener reader;
    struct broadcast_record record;
    uint8_t payload[MAX_PAYLOAD];
    _Atomic bool finished;
};

static int set_up(void **state)
{
    struct fixture *f = NEW(struct fixture);
    broadcast_view(&f->broadcast, memory_new(SECTION), SECTION);
    broadcast_listener_init(&f->reader, &f->broadcast);
    f->record = (struct broadcast_record){.payload = f->payload, .capacity = MAX_PAYLOAD};
    *state = f;
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *f = *state;
    free(f->broadcast.buffer);
    free(f);
    return 0;
}

static int32_t length_of(int32_t number)
{
    return (int32_t)(random_mix((uint64_t)number) % (MAX_PAYLOAD + 1));
}

static void write_number(struct fixture *f, int32_t number)
{
    uint8_t payload[MAX_PAYLOAD];
    pattern_fill(payload, length_of(number), number);
    broadcast_write(&f->broadcast, number, payload, length_of(number));
}

static void assert_intact(const struct broadcast_record *record)
{
    assert_int_equal(record->length, length_of(record->type));
    assert_true(pattern_matches(record->payload, record->length, record->type));
}

static void expect_number(struct fixture *f, int32_t number)
{
    assert_int_equal(broadcast_read(&f->reader, &f->record), BROADCAST_RECORD);
    assert_int_equal(f->record.type, number);
    assert_intact(&f->record);
}

static void a_reader_that_keeps_up_sees_everything_and_the_tail_is_as_foretold(void **state)
{
    struct fixture *f = *state;
    struct random random = {7};
    for (int32_t next = 1; next < 20000;) {
        int32_t burst = 1 + (int32_t)random_below(&random, 5);
        for (int32_t i = next; i < next + burst; i++) {
            int64_t tail =
                broadcast_tail_after(&f->broadcast, broadcast_tail(&f->broadcast), length_of(i));
            write_number(f, i);
            assert_int_equal(broadcast_tail(&f->broadcast), tail);
            assert_int_equal(f->broadcast.trailer->latest, tail - align_up(8 + length_of(i), 8));
        }
        while (burst-- > 0)
            expect_number(f, next++);
        assert_int_equal(broadcast_read(&f->reader, &f->record), BROADCAST_EMPTY);
    }
}

static void a_lapped_reader_is_told_and_resumes_at_the_tail(void **state)
{
    struct fixture *f = *state;
    for (int32_t i = 1; broadcast_tail(&f->broadcast) < CAPACITY; i++)
        write_number(f, i);
    assert_int_equal(broadcast_read(&f->reader, &f->record), BROADCAST_LAPPED);
    write_number(f, 99);
    expect_number(f, 99);
}

static void a_new_writer_continues_over_a_torn_write(void **state)
{
    struct fixture *f = *state;
    write_number(f, 1);
    int64_t tail = broadcast_tail(&f->broadcast);
    f->broadcast.trailer->tail_intent = tail + 400;
    memset(f->broadcast.buffer + tail, 0xEE, 400);

    write_number(f, 2);
    assert_int_equal(f->broadcast.trailer->tail_intent, tail + 400);
    expect_number(f, 1);
    expect_number(f, 2);
    assert_int_equal(broadcast_read(&f->reader, &f->record), BROADCAST_EMPTY);
}

static void a_payload_is_cut_to_the_readers_room(void **state)
{
    struct fixture *f = *state;
    broadcast_write(&f->broadcast, 1, "0123456789", 10);
    f->record.capacity = 3;
    assert_int_equal(broadcast_read(&f->reader, &f->record), BROADCAST_RECORD);
    assert_int_equal(f->record.length, 3);
    assert_memory_equal(f->payload, "012\0", 4);
}

static void *write_numbers(void *argument)
{
    struct fixture *f = argument;
    for (int32_t i = 1; i <= 200000; i++)
        write_number(f, i);
    f->finished = true;
    return NULL;
}

static void a_racing_reader_never_gets_a_torn_record_or_a_silent_gap(void **state)
{
    struct fixture *f = *state;
    pthread_t writer;
    assert_int_equal(pthread_create(&writer, NULL, write_numbers, f), 0);
    int32_t last = 0;
    bool lapped = false;
    for (bool finished = false, empty = false; !finished || !empty;) {
        finished = f->finished;
        enum broadcast_read result = broadcast_read(&f->reader, &f->record);
        if (result == BROADCAST_RECORD) {
            assert_intact(&f->record);
            assert_true(lapped ? f->record.type > last : f->record.type == last + 1);
            last = f->record.type;
        }
        empty = result == BROADCAST_EMPTY;
        lapped = result == BROADCAST_LAPPED || (lapped && empty);
    }
    pthread_join(writer, NULL);
    assert_true(lapped || last == 200000);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_reader_that_keeps_up_sees_everything_and_the_tail_is_as_foretold),
        TEST(a_lapped_reader_is_told_and_resumes_at_the_tail),
        TEST(a_new_writer_continues_over_a_torn_write),
        TEST(a_payload_is_cut_to_the_readers_room),
        TEST(a_racing_reader_never_gets_a_torn_record_or_a_silent_gap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
