/* The layout of cnc.dat, and its counters. */
#include "shm/cnc.h"
#include "shm/system_counters.h"

#include "shm_testing.h"

enum { COUNTERS = 64, REUSE_MS = 1000 };

static const struct cnc_params cnc_params = {
    .lengths = {32 * 1024 + 768, 32 * 1024 + 128, COUNTERS * 128, 4096, 4096}};

struct fixture {
    struct cnc cnc;
    struct counter_pool pool;
    struct counter_params params;
    struct counter_info info;
    struct error err;
};

static int set_up(void **state)
{
    struct fixture *f = NEW(struct fixture);
    cnc_init(&f->cnc, memory_new((size_t)cnc_file_length(&cnc_params.lengths)), &cnc_params);
    counter_pool_open(&f->pool, &f->cnc.counters, REUSE_MS);
    *state = f;
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *f = *state;
    counter_pool_close(&f->pool);
    free(f->cnc.header);
    free(f);
    return 0;
}

static int32_t allocate(struct fixture *f, int64_t now_ms)
{
    return counter_pool_allocate(&f->pool, &f->params, now_ms, &f->err);
}

static const char *label_of(struct fixture *f, int32_t id)
{
    assert_true(counters_read(&f->cnc.counters, id, &f->info));
    return f->info.label;
}

static void the_default_lengths_give_the_stock_file(void **state)
{
    struct fixture *f = *state;
    struct cnc_lengths lengths = {MIB + 768, MIB + 128, 8 * MIB, 4 * MIB, 4096};
    assert_int_equal(cnc_check_lengths(&lengths, &f->err), 0);
    assert_int_equal(cnc_file_length(&lengths), 48238592);
    lengths.counter_values_length = 500 * MIB;
    assert_true(cnc_check_lengths(&lengths, &f->err) < 0);
}

static void clients_attach_only_to_a_published_whole_and_sound_file(void **state)
{
    struct fixture *f = *state;
    struct cnc view;
    void *memory = f->cnc.header;
    int64_t length = cnc_file_length(&cnc_params.lengths);
    assert_int_equal(cnc_attach(&view, memory, length, &f->err), CNC_NOT_READY);
    cnc_publish(&f->cnc, 1234);
    assert_int_equal(cnc_attach(&view, memory, length - 4096, &f->err), CNC_NOT_READY);
    assert_int_equal(cnc_attach(&view, memory, length, &f->err), 0);
    assert_int_equal(cnc_heartbeat_ms(&view), 1234);
    assert_int_equal(cnc_next_correlation_id(&view), 1);
    assert_ptr_equal(view.error_log, (uint8_t *)memory + 128 + 65536 + 896 + COUNTERS * 640);

    f->cnc.header->ring_length = -5;
    assert_true(cnc_attach(&view, memory, length, &f->err) < 0);
    f->cnc.header->version = 1 << 16;
    assert_true(cnc_attach(&view, memory, length, &f->err) < 0);
    assert_non_null(strstr(f->err.text, "1.0.0"));
}

static void freed_ids_come_back_oldest_first_and_only_in_time_even_after_a_restart(void **state)
{
    struct fixture *f = *state;
    for (int32_t id = 0; id < 5; id++)
        assert_int_equal(allocate(f, 0), id);
    counter_pool_free(&f->pool, 3, 10);
    counter_pool_free(&f->pool, 3, 15);
    counter_pool_free(&f->pool, COUNTER_NONE, 15);
    counter_pool_free(&f->pool, 1, 20);
    counter_set(counters_value(&f->cnc.counters, 3), 99);
    assert_true(counters_next(&f->cnc.counters, 3, &f->info));
    assert_int_equal(f->info.id, 4);

    counter_pool_close(&f->pool);
    counter_pool_open(&f->pool, &f->cnc.counters, REUSE_MS);
    assert_int_equal(allocate(f, REUSE_MS + 9), 5);
    assert_int_equal(allocate(f, REUSE_MS + 20), 3);
    assert_int_equal(counter_get(counters_value(&f->cnc.counters, 3)), 0);
    assert_int_equal(allocate(f, REUSE_MS + 20), 1);
    assert_int_equal(allocate(f, REUSE_MS + 20), 6);
}

static void a_full_pool_refuses_and_a_clock_that_steps_back_does_not_keep_it_full(void **state)
{
    struct fixture *f = *state;
    for (int32_t id = 0; id < COUNTERS; id++)
        assert_int_equal(allocate(f, 0), id);
    counter_pool_free(&f->pool, 7, 3600000);
    assert_true(allocate(f, 0) < 0);
    assert_non_null(strstr(f->err.text, "aeron.counters.buffer.length"));
    assert_int_equal(allocate(f, REUSE_MS), 7);
}

static void keys_and_labels_have_the_stock_form_and_are_cut_to_fit(void **state)
{
    struct fixture *f = *state;
    f->params.registration_id = 9;
    counter_params_stream(&f->params, "sub-pos", -3, 10, "aeron:ipc");
    counter_params_append(&f->params, " @%d", 64);
    assert_string_equal(label_of(f, allocate(f, 0)), "sub-pos: 9 -3 10 aeron:ipc @64");
    assert_memory_equal(f->info.key.bytes,
                        "\11\0\0\0\0\0\0\0\375\377\377\377\12\0\0\0\11\0\0\0aeron:ipc\0", 30);
    counter_params_address(&f->params, "rcv-local-sockaddr", 4, "[::1]:80");
    assert_string_equal(label_of(f, allocate(f, 0)), "rcv-local-sockaddr: 4 [::1]:80");

    char channel[500] = {0};
    memset(channel, 'x', sizeof channel - 1);
    counter_params_channel(&f->params, "snd-channel", channel, "127.0.0.1:1");
    int32_t id = allocate(f, 0);
    counters_append_label(&f->cnc.counters, id, "more");
    assert_int_equal(strlen(label_of(f, id)), COUNTER_LABEL_CAPACITY);
    assert_int_equal(f->info.key.channel.channel_length, 108);
}

static void system_counters_keep_their_values_and_get_new_labels_in_a_take_over(void **state)
{
    struct fixture *f = *state;
    struct system_counter_params params = {.threading_mode = "DEDICATED",
                                           .sender_threshold_ns = 100 * MILLISECOND_NS,
                                           .resolver_threshold_ns = 321 * MICROSECOND_NS};
    assert_int_equal(system_counters_allocate(&f->pool, &params, &f->err), 0);
    assert_string_equal(label_of(f, 29),
                        "Sender work cycle exceeded threshold count: threshold=100ms DEDICATED");
    assert_string_equal(label_of(f, 33), "NameResolver exceeded threshold count: threshold=321us");
    assert_non_null(strstr(label_of(f, 34), "Skua"));
    assert_string_equal(label_of(f, 43), "Control protocol version");
    assert_int_equal(f->info.value, 65536);
    assert_int_equal(f->info.owner_id, -1);
    assert_int_equal(counters_find(&f->cnc.counters, COUNTER_TYPE_SYSTEM, 45), 45);

    counter_max(counters_value(&f->cnc.counters, 26), 5);
    params.threading_mode = "SHARED";
    assert_int_equal(system_counters_allocate(&f->pool, &params, &f->err), 0);
    assert_string_equal(label_of(f, 26), "Conductor max cycle time doing its work in ns: SHARED");
    assert_int_equal(f->info.value, 5);
    assert_int_equal(allocate(f, 0), 46);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_default_lengths_give_the_stock_file),
        TEST(clients_attach_only_to_a_published_whole_and_sound_file),
        TEST(freed_ids_come_back_oldest_first_and_only_in_time_even_after_a_restart),
        TEST(a_full_pool_refuses_and_a_clock_that_steps_back_does_not_keep_it_full),
        TEST(keys_and_labels_have_the_stock_form_and_are_cut_to_fit),
        TEST(system_counters_keep_their_values_and_get_new_labels_in_a_take_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
