#include "runtime_testing.h"

#include "driver/runtime/sizing.h"

static int64_t fixed_length(const struct config *config)
{
    struct cnc_lengths lengths = sizing_cnc_lengths(config);
    assert_succeeds(cnc_check_lengths(&lengths, &err));
    return cnc_file_length(&lengths) + sizing_loss_report_length(config);
}

static void a_roomy_file_system_keeps_the_stock_lengths(void **state)
{
    (void)state;
    struct config config;
    CONFIGURE(&config, NULL);
    assert_false(sizing_fit(&config, INT64_MAX));
    assert_false(sizing_fit(&config, 512 * MIB));
    config_free(&config);
}

static void a_default_container_holds_its_own_streams_or_one_from_a_stock_sender(void **state)
{
    (void)state;
    struct config config;
    CONFIGURE(&config, NULL);
    assert_true(sizing_fit(&config, 64 * MIB));
    assert_true(fixed_length(&config) + 3 * (16 * MIB) + 4096 < 64 * MIB);
    assert_int_equal(config.term_length, 2 * MIB);
    assert_int_equal(config.ipc_term_length, 4 * MIB);

    char text[512];
    sizing_describe(&config, 64 * MIB, text, sizeof text);
    assert_contains(text, "aeron.term.buffer.length=2m");
    assert_contains(text, "the largest message is 256");
    config_free(&config);
}

static void set_lengths_stay_and_terms_keep_a_mebibyte(void **state)
{
    (void)state;
    struct config config;
    CONFIGURE(&config, "aeron.ipc.term.buffer.length=64m", "aeron.error.buffer.length=4m");
    assert_true(sizing_fit(&config, 16 * MIB));
    assert_int_equal(config.ipc_term_length, 64 * MIB);
    assert_int_equal(config.error_buffer_length, 4 * MIB);
    assert_int_equal(config.term_length, MIB);
    assert_true(fixed_length(&config) < 7 * MIB);
    config_free(&config);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_roomy_file_system_keeps_the_stock_lengths),
        cmocka_unit_test(a_default_container_holds_its_own_streams_or_one_from_a_stock_sender),
        cmocka_unit_test(set_lengths_stay_and_terms_keep_a_mebibyte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
