#include "config/config.h"

#include "config/settings.h"
#include "config_testing.h"

static struct config config;
static struct transcript warnings;
static struct error err;

static int set_up(void **state)
{
    (void)state;
    warnings.text[0] = '\0';
    config_init(&config, transcript_add, &warnings);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    config_free(&config);
    return 0;
}

/* Starts afresh from one properties file. */
static int load(const char *text)
{
    tear_down(NULL);
    set_up(NULL);
    if (config_read_properties(&config, text, strlen(text), "site.properties", &err) < 0)
        return -1;
    return config_finish(&config, &err);
}

static void load_quietly(const char *text)
{
    if (load(text) < 0)
        fail_msg("%s", err.text);
    assert_string_equal(warnings.text, "");
}

static void defaults_are_the_stock_ones(void **state)
{
    (void)state;
    assert_int_equal(config.term_length, 16 * MIB);
    assert_int_equal(config.conductor_buffer_length, MIB + 768);
    assert_int_equal(config.clients_buffer_length, MIB + 128);
    assert_int_equal(config.untethered_linger_timeout_ns, 5 * SECOND_NS);
    assert_int_equal(config.reserved_session_id_low, -1);
    assert_string_equal(config.sender_idle.strategy_name, "backoff");
    assert_int_equal(config.sender_idle.max_sleep_ns, MILLISECOND_NS);
    assert_true(config.sparse && config.udp_gso && !config.dir_allow_foreign_owner);
    assert_string_equal(config.dir, "");
    assert_false(config_is_set(&config, &config.term_length));
    assert_string_equal(warnings.text, "");
}

static void every_row_is_found_by_both_spellings_and_accepts_its_default(void **state)
{
    (void)state;
    for (const struct setting *row = settings; row < settings + settings_count; row++) {
        if (row->kind == SETTING_HEADING)
            continue;
        assert_ptr_equal(settings_find(row->name), row);
        assert_ptr_equal(settings_find(setting_variable(row->name).text), row);
        if (row->fallback)
            assert_int_equal(config_set(&config, row->name, row->fallback, "a test", &err), 0);
    }
    assert_int_equal(config_finish(&config, &err), 0);
    assert_string_equal(warnings.text, "");
}

static void later_sources_win_and_an_empty_value_unsets(void **state)
{
    (void)state;
    char *environment[] = {"AERON_MTU_LENGTH=banana",
                           "AERON_TERM_BUFFER_LENGTH=1m",
                           "AERON_DIR=/a",
                           "AERON_MAX_RESEND=3",
                           "PATH=/bin",
                           NULL};
    const char *file = "aeron.term.buffer.length=4m\naeron.dir=\n";

    assert_int_equal(config_read_environment(&config, environment, &err), 0);
    assert_int_equal(config_define(&config, "AERON_MTU_LENGTH=4k", &err), 0);
    assert_int_equal(config_define(&config, "aeron.term.buffer.length=2m", &err), 0);
    assert_int_equal(config_read_properties(&config, file, strlen(file), "f", &err), 0);
    assert_int_equal(config_finish(&config, &err), 0);

    assert_int_equal(config.mtu_length, 4 * KIB);
    assert_int_equal(config.term_length, 4 * MIB);
    assert_int_equal(config.max_resend, 3);
    assert_false(config_is_set(&config, &config.dir));
    assert_string_equal(config_origin(&config, &config.mtu_length), "a -D option");
    assert_string_equal(config_origin(&config, &config.term_length), "f, line 1");
    assert_contains(config_origin(&config, &config.max_resend), "AERON_MAX_RESEND");
    assert_true(config_define(&config, "aeron.dir", &err) < 0);
}

static void an_untidy_file_reads_as_the_clean_one(void **state)
{
    (void)state;
    load_quietly("\xef\xbb\xbf"
                 "aeron.mtu.length 4096  \r\n"
                 "  ! a comment that ends in a backslash \\\r\n"
                 "aeron.max.resend : 7\t\r"
                 "aeron.driver.resolver.name = caf\\u00e9\\:\\\\\n"
                 "aeron.event.log=CMD_IN_ADD_PUBLICATION,\\\r\n"
                 "    # FRAME_IN,\\\n"
                 "\n"
                 "    FRAME_OUT\n"
                 "aeron.dir=/dev/shm/a b\\\n"
                 "\n"
                 "aeron.timer.interval=5MS");
    assert_int_equal(config.mtu_length, 4096);
    assert_int_equal(config.max_resend, 7);
    assert_string_equal(config.resolver_name, "caf\xc3\xa9:\\");
    assert_string_equal(config.event_log, "CMD_IN_ADD_PUBLICATION,FRAME_OUT");
    assert_string_equal(config.dir, "/dev/shm/a b");
    assert_int_equal(config.timer_interval_ns, 5 * MILLISECOND_NS);
    assert_string_equal(config_origin(&config, &config.timer_interval_ns),
                        "site.properties, line 11");
}

static void what_either_stock_driver_understands_is_understood(void **state)
{
    (void)state;
    load_quietly("aeron.dir.delete.on.start=TRUE\n"
                 "aeron.reliable.stream=False\n"
                 "aeron.rejoin.stream=off # not today\n"
                 "aeron.threading.mode=shared\n"
                 "aeron.mtu.length=2kb\n"
                 "aeron.max.resend=0x10\n"
                 "aeron.socket.multicast.ttl=010\n"
                 "aeron.receiver.group.consideration=FORCE_TRUE\n"
                 "aeron.name.resolver.threshold=1s\n"
                 "aeron.sender.idle.strategy=org.agrona.concurrent.BusySpinIdleStrategy\n"
                 "aeron.receiver.idle.strategy=sleep-ms\n"
                 "aeron.shared.idle.strategy.init.args=1-2-3us-4ms\n"
                 "aeron.CongestionControl.supplier="
                 "io.aeron.driver.ext.CubicCongestionControlSupplier\n"
                 "aeron.multicast.FlowControl.supplier="
                 "io.aeron.driver.DefaultMulticastFlowControlSupplier\n"
                 "aeron.multicast.flow.control.strategy=io.aeron.driver.MinMulticastFlowControl\n");
    assert_true(config.dir_delete_on_start && !config.reliable && !config.rejoin);
    assert_int_equal(config.threading_mode, THREADING_SHARED);
    assert_int_equal(config.mtu_length, 2048);
    assert_int_equal(config.max_resend, 16);
    assert_int_equal(config.multicast_ttl, 8);
    assert_int_equal(config.receiver_group, GROUP_TRUE);
    assert_int_equal(config.resolver_threshold_ns, SECOND_NS);
    assert_string_equal(config.sender_idle.strategy_name, "spin");
    assert_string_equal(config.receiver_idle.strategy_name, "sleep-ns");
    assert_int_equal(config.receiver_idle.min_sleep_ns, MILLISECOND_NS);
    assert_int_equal(config.shared_idle.yields, 2);
    assert_int_equal(config.shared_idle.max_sleep_ns, 4 * MILLISECOND_NS);
    assert_ptr_equal(config.congestion, &cubic_congestion_strategy);
    assert_ptr_equal(config.multicast_flow, &min_flow_strategy);
}

static void a_name_that_is_no_near_miss_gets_no_hint(void **state)
{
    (void)state;
    assert_int_equal(load("aeron.rcv.buffer.length=1m\nAERON_LIB_PATH=/opt\nAERON_X=1"), 0);
    assert_contains(warnings.text, "aeron.rcv.buffer.length (set in site.properties, line 1)");
    assert_contains(warnings.text, "AERON_LIB_PATH");
    assert_null(strstr(warnings.text, "did you mean"));
}

static void a_misspelt_name_gets_the_nearest_one(void **state)
{
    (void)state;
    assert_int_equal(load("aeron.term.bufer.length=1m\nSKUA_UDP_GOS=false\naeron.\x1b[2J=1"), 0);
    assert_contains(warnings.text, "aeron.term.bufer.length (set in site.properties, line 1)");
    assert_contains(warnings.text, "did you mean aeron.term.buffer.length?");
    assert_contains(warnings.text, "did you mean SKUA_UDP_GSO?");
    assert_null(strchr(warnings.text, '\x1b'));
    assert_int_equal(config.term_length, 16 * MIB);

    load_quietly("aeron.archive.dir=a\naeron.cluster.dir=b\naeron.client.name=c\nlog4j.level=d");
}

static void a_number_out_of_range_is_moved_into_it_with_a_warning(void **state)
{
    (void)state;
    assert_int_equal(load("aeron.nak.unicast.delay=0\naeron.max.resend=1000"), 0);
    assert_int_equal(config.nak_unicast_delay_ns, MICROSECOND_NS);
    assert_int_equal(config.max_resend, 256);
    assert_contains(warnings.text, "aeron.max.resend=1000 (set in site.properties, line 2)");
    assert_contains(warnings.text, "1us");
}

static void buffer_lengths_with_which_the_stock_driver_starts_are_mended(void **state)
{
    (void)state;
    assert_int_equal(load("aeron.conductor.buffer.length=1m\n"
                          "aeron.clients.buffer.length=512k\n"
                          "aeron.counters.buffer.length=2000001"),
                     0);
    assert_int_equal(config.conductor_buffer_length, MIB + 768);
    assert_int_equal(config.clients_buffer_length, MIB + 128);
    assert_int_equal(config.counters_buffer_length, 2000000);
    assert_contains(warnings.text, "plus 768, so using 1049344");
    assert_contains(warnings.text, "plus 128, so using 1048704");

    load_quietly("aeron.clients.buffer.length=65664\naeron.term.buffer.length=+64k");
    assert_int_equal(config.clients_buffer_length, 64 * KIB + 128);
    assert_int_equal(config.term_length, 64 * KIB);
}

static void a_setting_without_effect_says_so(void **state)
{
    (void)state;
    assert_int_equal(load("aeron.debug.send.data.loss.rate=0.1"), 0);
    assert_contains(warnings.text, "no effect");
    load_quietly("aeron.enable.experimental.features=false\n"
                 "aeron.udp.channel.transport.bindings.media=default");
}

static void a_setting_that_another_leaves_unused_says_so(void **state)
{
    (void)state;
    static const struct {
        const char *text, *warning;
    } cases[] = {
        {"aeron.receiver.cpu.affinity=1\naeron.threading.mode=SHARED_NETWORK", "SHARED_NETWORK"},
        {"aeron.sender.cpu.affinity=1\naeron.threading.mode=SHARED", "aeron.conductor.cpu"},
        {"aeron.name.resolver.init.args=a,b,c", "csv_table"},
        {"aeron.driver.resolver.interface=0.0.0.0:1\naeron.driver.resolver.name=a\n"
         "aeron.name.resolver.supplier=csv_table\naeron.name.resolver.init.args=a,b,c",
         "csv_table"},
        {"aeron.udp.channel.transport.bindings.loss.args=rate=1", "incoming.interceptors"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(load(cases[i].text), 0);
        assert_contains(warnings.text, "line 1): this has no effect");
        assert_contains(warnings.text, cases[i].warning);
    }
    load_quietly("aeron.sender.cpu.affinity=1\naeron.threading.mode=SHARED_NETWORK");
}

static void a_bad_value_names_the_setting_the_place_and_the_remedy(void **state)
{
    (void)state;
    static const struct {
        const char *line, *remedy;
    } cases[] = {
        {"aeron.term.buffer.length=banana", "such as 64k"},
        {"aeron.term.buffer.length=100000", "64k or 128k"},
        {"aeron.term.buffer.length=1.5m", "such as 64k"},
        {"aeron.term.buffer.length=99999999999999999999", "such as 64k"},
        {"aeron.client.liveness.timeout=1m", "ns, us, ms or s"},
        {"aeron.client.liveness.timeout=20s", "aeron.publication.unblock.timeout, which is 15s"},
        {"aeron.timer.interval=6s", "aeron.untethered.window.limit.timeout"},
        {"aeron.mtu.length=1500", "1472 or 1504"},
        {"aeron.conductor.buffer.length=2m", "1049344 or 2097920"},
        {"aeron.counters.buffer.length=500m", "under 2 GiB"},
        {"aeron.reliable.stream=yes", "true or false"},
        {"aeron.threading.mode=DEDICATE", "DEDICATED, SHARED_NETWORK, SHARED or INVOKER"},
        {"aeron.sender.idle.strategy=com.example.BackoffIdleStrategy", "backoff, sleep-ns"},
        {"aeron.sender.idle.strategy.init.args=1ms", "10-20-1us-1ms"},
        {"aeron.sender.wildcard.port.range=9 8", "20000 20100"},
        {"aeron.socket.so_sndbuf=512", "aeron.mtu.length"},
        {"aeron.nak.unicast.retry.delay.ratio=9223372036854775807", "lower one"},
        {"aeron.driver.resolver.interface=0.0.0.0:8050", "aeron.driver.resolver.name"},
        {"aeron.name.resolver.supplier=csv_table", "aeron.name.resolver.init.args"},
        {"aeron.driver.dynamic.libraries=libats.so", "plug-ins"},
        {"aeron.udp.channel.incoming.interceptors=loss,ats", "plug-ins"},
        {"aeron.udp.channel.transport.bindings.media=dpdk", "plug-ins"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        if (load(cases[i].line) == 0)
            fail_msg("accepted %s", cases[i].line);
        assert_contains(err.text, cases[i].line);
        assert_contains(err.text, "site.properties, line 1");
        assert_contains(err.text, cases[i].remedy);
    }
}

static void interceptors_come_with_their_arguments(void **state)
{
    (void)state;
    load_quietly("AERON_UDP_CHANNEL_INCOMING_INTERCEPTORS=multi-gap-loss, loss,fixed-loss\n"
                 "AERON_UDP_CHANNEL_TRANSPORT_BINDINGS_LOSS_ARGS="
                 "rate=0.25|seed=3405691582|recv-msg-mask=0xa\n"
                 "AERON_UDP_CHANNEL_TRANSPORT_BINDINGS_FIXED_LOSS_ARGS="
                 "term-id=5|term-offset=102|length=100000\n"
                 "AERON_UDP_CHANNEL_TRANSPORT_BINDINGS_MULTI_GAP_LOSS_ARGS="
                 "term-id=0|gap-radix=4096|gap-length=128|total-gaps=100\n");
    assert_int_equal(config.interceptors.count, 3);
    assert_int_equal(config.interceptors.kinds[0], INTERCEPTOR_MULTI_GAP_LOSS);
    assert_true(config.interceptors.loss.rate == 0.25);
    assert_int_equal(config.interceptors.loss.seed, 3405691582);
    assert_int_equal(config.interceptors.loss.frame_type_mask, 10);
    assert_int_equal(config.interceptors.fixed.length, 100000);
    assert_int_equal(config.interceptors.multi_gap.total_gaps, 100);

    assert_true(load("aeron.udp.channel.incoming.interceptors=loss\n"
                     "aeron.udp.channel.transport.bindings.loss.args=rate=10") < 0);
    assert_contains(err.text, "'rate'");
}

static void files_that_cannot_be_read_as_properties_are_refused(void **state)
{
    (void)state;
    static char large[CONFIG_MAX_PROPERTIES_LENGTH + 1] = "aeron.dir=";
    memset(large + 10, 'x', sizeof large - 10);

    assert_true(config_read_properties(&config, large, sizeof large, "f", &err) < 0);
    assert_contains(err.text, "limit");
    assert_true(config_read_properties(&config, large, sizeof large - 1, "f", &err) < 0);
    assert_contains(err.text, "aeron.dir (set in f, line 1)");
    assert_true(config_read_properties(&config, "\xff\xfez\0", 4, "f", &err) < 0);
    assert_contains(err.text, "UTF-16");

    assert_string_equal(config_properties_path("file:///etc/a", &err), "/etc/a");
    assert_null(config_properties_path("http://localhost/a", &err));
    assert_contains(err.text, "download");
}

static void printing_shows_each_value_and_its_source(void **state)
{
    (void)state;
    static struct transcript printed;

    load_quietly("aeron.mtu.length=8192\naeron.multicast.FlowControl.supplier=multicast_min");
    config.term_length = 2 * MIB;
    config_print(&config, transcript_add, &printed);
    assert_contains(printed.text, "aeron.mtu.length=8k  (set in site.properties, line 1)\n");
    assert_contains(printed.text, "aeron.term.buffer.length=2m  (automatic)\n");
    assert_contains(printed.text, "aeron.multicast.FlowControl.supplier=min ");
    assert_contains(printed.text, "aeron.timer.interval=1s\n");

    config_print_help(transcript_add, &printed);
    assert_contains(printed.text, "  skua.udp.gso = true\n      Send with");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(defaults_are_the_stock_ones),
        TEST(every_row_is_found_by_both_spellings_and_accepts_its_default),
        TEST(later_sources_win_and_an_empty_value_unsets),
        TEST(an_untidy_file_reads_as_the_clean_one),
        TEST(what_either_stock_driver_understands_is_understood),
        TEST(a_misspelt_name_gets_the_nearest_one),
        TEST(a_name_that_is_no_near_miss_gets_no_hint),
        TEST(a_number_out_of_range_is_moved_into_it_with_a_warning),
        TEST(buffer_lengths_with_which_the_stock_driver_starts_are_mended),
        TEST(a_setting_without_effect_says_so),
        TEST(a_setting_that_another_leaves_unused_says_so),
        TEST(a_bad_value_names_the_setting_the_place_and_the_remedy),
        TEST(interceptors_come_with_their_arguments),
        TEST(files_that_cannot_be_read_as_properties_are_refused),
        TEST(printing_shows_each_value_and_its_source),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
