/* The benchmark measures what it says. No test here depends on how fast anything is. */
#include "run.h"

#include "common/histogram.h"
#include "harness/message.h"

#define BENCH(...) RUN(SKUA_PROGRAM, "bench", "--duration=100ms", "--warmup=0", __VA_ARGS__)

static void assert_nothing_is_left(void)
{
    assert_null(strstr(run_output(RUN("ls", "/dev/shm")), "skua-scratch"));
}

static void percentiles_are_within_a_percent(void)
{
    static struct histogram histogram;
    assert_int_equal(histogram_percentile(&histogram, 50), 0);
    for (int64_t value = 1; value <= 100000; value++)
        histogram_record(&histogram, value);
    assert_int_equal(histogram_percentile(&histogram, 0), 1);
    assert_in_range(histogram_percentile(&histogram, 50), 50000, 50500);
    assert_in_range(histogram_percentile(&histogram, 99), 99000, 99990);
    histogram_record(&histogram, INT64_MAX);
    assert_int_equal(histogram_percentile(&histogram, 100), INT64_MAX);
}

static void a_lost_repeated_cut_or_damaged_message_is_noticed(void)
{
    static struct message_cursor writer, reader;
    struct message_shape shape = {32, 1200, true};
    message_cursor_init(&writer, shape);
    message_cursor_init(&reader, shape);
    for (; writer.next < 50; writer.next++) {
        size_t length = message_compose(&writer, writer.buffer);
        assert_in_range(length, 32, 1200);
        assert_false(message_is_next(&reader, writer.buffer, length - 1));
        for (size_t i = 0; i < length; i++) {
            writer.buffer[i] ^= 1;
            assert_false(message_is_next(&reader, writer.buffer, length));
            writer.buffer[i] ^= 1;
        }
        message_accept(&reader, writer.buffer, length);
        assert_false(message_is_next(&reader, writer.buffer, length));
    }
    assert_int_equal(reader.wrong, 0);
    writer.next++;
    message_accept(&reader, writer.buffer, message_compose(&writer, writer.buffer));
    assert_int_equal(reader.wrong, 1);
    assert_int_equal(reader.first_wrong, 50);
}

static void each_kind_of_row_gives_its_figures(void)
{
    static const char *const figures[] = {"megabytes_per_second",
                                          "megabytes_per_second",
                                          "million_messages_per_second",
                                          "p99_us",
                                          "p50_us",
                                          "p50_us",
                                          "memory_mib",
                                          "megabytes_per_second",
                                          "p50_us"};
    struct run *run = BENCH("--json", "--duration=300ms", "udp-mixed", "udp-fan-out", "ipc-32",
                            "rtt", "rtt-sparse", "add", "idle-1", "kernel-udp", "kernel-rtt");
    assert_status(run, 0);
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        double value = run_number(run, format("rows.%zu.%s", i, figures[i]));
        assert_true(strstr(figures[i], "second") ? value >= 0 : value > 0);
    }
    assert_true(run_number(run, "rows.6.cpu_percent") >= 0);
    assert_string_not_equal(run_text(run, "host.kernel"), "");
    assert_nothing_is_left();
}

static void batches_and_the_veth_pair_deliver(void)
{
    struct run *run = BENCH("--json", "--duration=300ms", "udp-32-batch", "ipc-32-batch",
                            "udp-veth", "udp-veth-no-offload", "udp-32");
    assert_status(run, 0);
    for (int i = 0; i < 5; i++)
        assert_true(run_number(run, format("rows.%d.million_messages_per_second", i)) >= 0);
    assert_nothing_is_left();
}

static void the_veth_row_has_a_namespace_for_each_driver(void)
{
    struct run *run = BENCH("--driver=sh -c 'readlink /proc/self/ns/net >>/dev/shm/nets; "
                            "exec \"$0\" \"$@\"' '" SKUA_BINARY_DIR "/skuad'",
                            "udp-veth");
    assert_status(run, 0);
    assert_string_equal(run_output(RUN("sh", "-c", "sort -u /dev/shm/nets | wc -l")), "2\n");
}

static void each_kind_of_round_trip_gives_its_figures(void)
{
    struct run *run = BENCH("--json", "--set=aeron.term.buffer.length=64k", "rtt-in-flight",
                            "rtt-spin", "rtt-invoker", "rtt-100k");
    assert_status(run, 0);
    for (int i = 0; i < 4; i++)
        assert_true(run_number(run, format("rows.%d.p99_us", i)) > 0);

    /* A driver that sleeps keeps its 4,096 round trips short on a loaded machine. */
    run = BENCH("--json", "--set=aeron.term.buffer.length=64k",
                "--set=aeron.shared.idle.strategy=backoff", "rtt-first-terms");
    assert_status(run, 0);
    assert_true(run_number(run, "rows.0.p99_us") > 0);
    assert_true(run_number(run, "rows.0.later_p99_us") > 0);
    assert_nothing_is_left();
}

static void the_invoker_row_is_never_credited_to_another_driver(void)
{
    struct run *run = BENCH("--driver=aeronmd", "rtt-invoker");
    assert_status(run, 1);
    assert_contains(run_errors(run), "leave out --driver");
}

static void the_lossy_rows_really_lose(void)
{
    struct run *run = BENCH("--json", "--warmup=200ms", "udp-loss", "udp-far-loss");
    assert_status(run, 0);
    assert_true(run_number(run, "rows.0.retransmitted_percent") > 0);
    assert_true(run_number(run, "rows.1.retransmitted_percent") > 0);
    assert_true(run_number(run, "rows.1.wire_overhead_percent") > 0);
    /* A 2 MiB window and a 10 ms round trip allow no more, give or take one window. */
    assert_true(run_number(run, "rows.1.megabytes_per_second") < 260);
}

static void the_take_over_row_replaces_both_drivers(void)
{
    struct run *run = BENCH("--json",
                            "--driver=sh -c 'echo \"$1\" >>/dev/shm/starts; exec \"$0\" \"$@\"' "
                            "'" SKUA_BINARY_DIR "/skuad'",
                            "take-over");
    assert_status(run, 0);
    assert_true(run_number(run, "rows.0.pause_p50_ms") > 0);
    assert_true(run_number(run, "rows.0.pause_max_ms") >= run_number(run, "rows.0.pause_p50_ms"));
    assert_contains(run_errors(run), "undisturbed");
    assert_contains(run_output(RUN("grep", "-c", "take-over", "/dev/shm/starts")), "10");

    run = BENCH("--driver=sh -c 'test \"$1\" != --take-over && exec \"$0\" \"$@\"' "
                "'" SKUA_BINARY_DIR "/skuad'",
                "take-over");
    assert_status(run, 1);
    assert_contains(run_errors(run), "ended with status 1");
    assert_nothing_is_left();
}

static void a_driver_that_fails_is_reported_with_its_words(void)
{
    struct run *run = BENCH("--json", "--set=aeron.mtu.length=banana", "rtt");
    assert_status(run, 1);
    assert_contains(run_text(run, "rows.0.error"), "banana");

    run = BENCH("--far-driver=no-such-driver", "rtt");
    assert_status(run, 1);
    assert_contains(run_errors(run), "'no-such-driver' ended with status 127");
    assert_nothing_is_left();
}

static void a_row_fails_if_a_message_is_lost(void)
{
    struct run *run = BENCH("--set=aeron.reliable.stream=false", "--warmup=200ms", "udp-loss");
    assert_status(run, 1);
    assert_contains(run_errors(run), "was lost, repeated or damaged");
}

static void an_interrupted_run_cleans_up(void)
{
    struct run *run =
        run_start(NULL, (const char *[]){SKUA_PROGRAM, "bench", "--duration=60s", "idle-1", NULL});
    AWAIT(strstr(run_output(RUN("ls", "/dev/shm")), "skua-scratch"));
    assert_status(run_stop(run, SIGINT), 1);
    assert_nothing_is_left();
}

static void the_comparison_has_medians_ratios_and_a_chart(void)
{
    struct run *run = RUN((SKUA_SOURCE_DIR "/bench/run"), SKUA_BINARY_DIR,
                          "--svg=/dev/shm/chart.svg", "--summary=/dev/shm/summary.md",
                          ("--load=" SKUA_SOURCE_DIR "/tests/tool/samples.json"));
    assert_status(run, 0);
    const char *table = run_output(RUN("sed", "s/  */ /g", run->output_path));
    assert_contains(table,
                    "| UDP 1376 B, MB/s | both ends | 2,000 | 300 | 400 | 5.00 | ≥ 5 | yes |");
    assert_contains(table,
                    "| Round trip, p50, µs | both ends | 27.0 | 30.0 | 40.0 | 0.90 | ≤ 0.8 | NO |");
    /* The machine changed its pace within one turn of three, which must not decide the ratio. */
    assert_contains(table,
                    "| IPC 32 B, M/s | the one driver | 11.0 | 20.0 | - | 1.10 | ≥ 1 | yes |");
    assert_contains(table, "| IPC 32 B, batches, M/s | the one driver | 45.0 | 25.0 | - | 1.80 |");
    assert_contains(table, "to the kernel's, p50, µs | 6.00 | 5.00 | 1.20 | ≤ 1.4 | yes |");
    assert_contains(table, "to the fourth, p99, µs | 80.0 | 40.0 | 2.00 | ≤ 1.5 | NO |");
    assert_true(strstr(table, "| IPC 32 B") < strstr(table, "lower is better"));
    assert_true(strstr(table, "| Round trip") > strstr(table, "lower is better"));
    assert_contains(run_output(RUN("sed", "s/  */ /g", "/dev/shm/summary.md")),
                    "| UDP 1376 B | both ends | `libskua` | 2,000 MB/s | 5.00 |");
    assert_contains(file_read("/dev/shm/chart.svg"), "5.0 times, 2,000 MB/s");

    run = RUN("env", "-u", "AERON_JAR", "-u", "AERON_LIBRARY",
              ("AERONMD=" SKUA_BINARY_DIR "/skuad"), (SKUA_SOURCE_DIR "/bench/run"),
              SKUA_BINARY_DIR, "--rounds=1", "--duration=0.05", "--warmup=0", "rtt");
    assert_status(run, 0);
    assert_contains(run_output(run), "Round trip, p99");
}

static void an_interrupted_comparison_reports_what_it_has(void)
{
    struct run *run =
        run_start(NULL, (const char *[]){"env", "-u", "AERON_JAR", "-u", "AERON_LIBRARY",
                                         ("AERONMD=" SKUA_BINARY_DIR "/skuad"),
                                         (SKUA_SOURCE_DIR "/bench/run"), SKUA_BINARY_DIR,
                                         "--rounds=1000", "--duration=0.05", "--warmup=0",
                                         "--save=/dev/shm/run.json", "rtt", NULL});
    AWAIT(strstr(run_errors(run), "aeronmd to aeronmd"));
    assert_status(run_stop(run, SIGTERM), 0);
    assert_contains(run_output(run), "Round trip, p99");
    assert_contains(run_output(run), "cut short");
    assert_contains(file_read("/dev/shm/run.json"), "p99_us");
    assert_nothing_is_left();
}

static void the_demo_streams_over_both_media(void)
{
    struct run *run = RUN(SKUA_PROGRAM, "demo", "--duration=20ms");
    assert_status(run, 0);
    assert_contains(run_output(run), "IPC, round trip");
    assert_contains(run_output(run), "UDP, 1376 B messages");
    assert_contains(run_output(run), "Checked every byte of ");
    assert_nothing_is_left();
}

SYSTEM_MAIN(TEST(percentiles_are_within_a_percent),
            TEST(a_lost_repeated_cut_or_damaged_message_is_noticed),
            TEST(each_kind_of_row_gives_its_figures), TEST(batches_and_the_veth_pair_deliver),
            TEST(the_veth_row_has_a_namespace_for_each_driver),
            TEST(each_kind_of_round_trip_gives_its_figures),
            TEST(the_invoker_row_is_never_credited_to_another_driver),
            TEST(the_lossy_rows_really_lose), TEST(the_take_over_row_replaces_both_drivers),
            TEST(a_driver_that_fails_is_reported_with_its_words),
            TEST(a_row_fails_if_a_message_is_lost), TEST(an_interrupted_run_cleans_up),
            TEST(the_comparison_has_medians_ratios_and_a_chart),
            TEST(an_interrupted_comparison_reports_what_it_has),
            TEST(the_demo_streams_over_both_media))
