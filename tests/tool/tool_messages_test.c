/* The commands that send and receive: pub, sub, ping and pong. */
#include "run.h"

#include <sys/wait.h>

static struct run *once_ready(struct run *sub)
{
    AWAIT(strstr(run_errors(sub), "is ready") || run_has_ended(sub));
    assert_contains(run_errors(sub), "is ready");
    return sub;
}

#define SUB(driver, ...) once_ready(TOOL_START(driver, NULL, "sub", "--verbose", __VA_ARGS__))
#define PUB(driver, input, ...) run_await(TOOL_START(driver, input, "pub", __VA_ARGS__))

static void lines_arrive_as_they_were_written(void)
{
    static char lines[200 * KIB];
    char *end = stpcpy(lines, "first\n\n\x1b[1m\xff\r\n");
    for (int length = 1; length < 8000; length += 331) {
        memset(end, 'a' + length % 26, (size_t)length);
        end = stpcpy(end + length, "\n");
    }
    struct skuad *driver = SKUAD(NULL);
    /* The end of a stream is signalled only while it lingers, which the harness cuts short. */
    const char *const channels[] = {IPC, (UDP "|linger=10s")};
    for (size_t i = 0; i < COUNT_OF(channels); i++) {
        struct run *sub = SUB(driver, channels[i], "-7", "--until-end");
        assert_status(PUB(driver, lines, channels[i], "-7"), 0);
        assert_status(run_await(sub), 0);
        assert_string_equal(run_output(sub), lines);
        assert_contains(run_errors(sub), "ended");
    }
}

static void pub_waits_for_a_subscriber_and_sub_stops_at_its_count(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct run *pub = TOOL_START(driver, "one\ntwo\nno line end", "pub", IPC, "1");
    AWAIT(strstr(run_errors(pub), "waiting for a subscriber"));

    struct run *sub = TOOL(driver, "sub", IPC, "1", "--count", "3");
    assert_status(sub, 0);
    assert_string_equal(run_output(sub), "one\ntwo\nno line end\n");
    assert_status(run_await(pub), 0);
}

static void json_has_text_as_text_and_other_bytes_as_hex(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct run *text = SUB(driver, IPC, "1", "--json", "--count=1");
    struct run *bytes = SUB(driver, IPC, "2", "--json", "--count=1");
    assert_status(PUB(driver, "\"gr\xc3\xbc\xc3\x9f\"\n", (IPC "?session-id=57"), "1"), 0);
    assert_status(PUB(driver, "\x1b\xff\n", IPC, "2"), 0);

    assert_string_equal(run_text(run_await(text), "text"), "\"gr\xc3\xbc\xc3\x9f\"");
    assert_int_equal(run_number(text, "session_id"), 57);
    assert_int_equal(run_number(text, "position"), 64);
    assert_string_equal(run_text(run_await(bytes), "hex"), "1bff");
    assert_true(json_is_null(run_json(bytes, "text")));
}

static void failures_say_which_line_and_why(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct run *alone = PUB(driver, "x\n", IPC, "1", "--timeout", "50ms");
    assert_status(alone, 1);
    assert_contains(run_errors(alone), "line 1 and those after it were not sent: there is no sub");

    static char lines[20 * KIB] = "fits\n";
    memset(lines + 5, 'x', 16 * KIB);
    struct run *sub = SUB(driver, IPC, "2");
    struct run *too_long = PUB(driver, lines, IPC, "2");
    assert_status(too_long, 1);
    assert_contains(run_errors(too_long), "line 2 ");
    AWAIT(strcmp(run_output(sub), "fits\n") == 0);
    assert_status(run_stop(sub, SIGINT), 0);

    struct run *silent = TOOL(driver, "sub", IPC, "3", "--timeout", "50ms");
    assert_status(silent, 1);
    assert_contains(run_errors(silent), "nothing came");

    struct run *misspelt = PUB(driver, "x\n", "aeron:udp?endpont=localhost:4000", "1");
    assert_status(misspelt, 1);
    assert_contains(run_errors(misspelt), "endpont");
    assert_true(skuad_logged(driver, "endpont"));
}

static void destinations_and_wildcard_ports_work(void)
{
    struct skuad *driver = SKUAD(NULL);
    const char *manual = "aeron:udp?control-mode=manual";
    struct run *sub = SUB(driver, manual, "1", "--count=1", "--destination", UDP, "--destination",
                          "aeron:udp?endpoint=127.0.0.1:0");
    assert_contains(run_errors(sub), "bound to 127.0.0.1:4000\n");
    long port = strtol(strrchr(strstr(run_errors(sub), ":4000\n") + 10, '.') + 3, NULL, 10);
    assert_true(port > 0);

    assert_status(PUB(driver, "found\n", manual, "1", "--destination",
                      format("aeron:udp?endpoint=127.0.0.1:%ld", port)),
                  0);
    assert_string_equal(run_output(run_await(sub)), "found\n");
}

static void a_revoked_stream_is_cut_short(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct run *sub = SUB(driver, IPC, "1", "--until-end");
    struct writer *writer = publish(driver, IPC, 1);
    AWAIT(strstr(run_errors(sub), "joined"));
    assert_ok(skua_publication_revoke(writer->publication));
    assert_status(run_await(sub), 1);
    assert_contains(run_errors(sub), "was revoked");
}

static void a_stream_that_came_and_went_during_a_pause_is_reported(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct run *sub = SUB(driver, IPC, "1", "--until-end");
    kill(sub->pid, SIGSTOP);
    assert_int_equal(waitpid(sub->pid, NULL, WUNTRACED), sub->pid);
    assert_status(PUB(driver, "x\n", IPC, "1", "--revoke"), 0);
    AWAIT(skuad_log_count(driver) == 0);
    kill(sub->pid, SIGCONT);
    assert_status(run_await(sub), 1);
    assert_contains(run_errors(sub), "a publisher was missed");
}

static void a_rejected_publisher_is_told_the_reason(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct run *sub = SUB(driver, UDP, "1", "--reject", "wrong desk");
    struct run *pub = RUN(
        "sh", "-c", format("yes | " SKUA_BINARY_DIR "/skua pub --dir %s '" UDP "' 1", driver->dir));
    assert_status(pub, 1);
    assert_contains(run_errors(pub), "rejected the stream: wrong desk");
    assert_status(run_stop(sub, SIGTERM), 0);
    driver->errors_expected = true;
}

static void sub_ends_with_3_when_the_driver_goes(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct run *sub = SUB(driver, IPC, "1");
    assert_int_equal(skuad_stop(driver, SIGTERM), 0);
    assert_status(run_await(sub), 3);
}

static void ping_times_round_trips_to_pong(void)
{
    struct skuad *near = SKUAD(NULL);
    struct skuad *far = SKUAD(NULL);
    struct run *pong = TOOL_START(far, NULL, "pong", UDP, OTHER_UDP);

    struct run *ping = TOOL(near, "ping", UDP, OTHER_UDP, "--count=20", "--interval=0",
                            "--length=5000", "--timeout=15s", "--json");
    assert_status(ping, 0);
    assert_int_equal(run_number(ping, "answered"), 20);
    assert_true(run_number(ping, "min_us") > 0);
    assert_true(run_number(ping, "min_us") <= run_number(ping, "p50_us"));
    assert_true(run_number(ping, "p50_us") <= run_number(ping, "max_us"));

    ping = TOOL(near, "ping", UDP, OTHER_UDP, "--count=2", "--interval=1ms", "--timeout=15s");
    assert_contains(run_output(ping), "ping 2: ");
    assert_contains(run_output(ping), "2 of 2 answered");
    assert_status(run_stop(pong, SIGINT), 0);
}

static void ping_says_which_way_is_broken(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct run *ping = TOOL(driver, "ping", UDP, OTHER_UDP, "--timeout=50ms");
    assert_status(ping, 1);
    assert_contains(run_errors(ping), "nothing subscribed to " UDP);

    subscribe(driver, IPC, 1002);
    ping = TOOL(driver, "ping", IPC, OTHER_UDP, "--timeout=500ms");
    assert_status(ping, 1);
    assert_contains(run_errors(ping), "nothing came back on " OTHER_UDP);
}

SYSTEM_MAIN(TEST(lines_arrive_as_they_were_written),
            TEST(pub_waits_for_a_subscriber_and_sub_stops_at_its_count),
            TEST(json_has_text_as_text_and_other_bytes_as_hex),
            TEST(failures_say_which_line_and_why), TEST(destinations_and_wildcard_ports_work),
            TEST(a_revoked_stream_is_cut_short),
            TEST(a_stream_that_came_and_went_during_a_pause_is_reported),
            TEST(a_rejected_publisher_is_told_the_reason),
            TEST(sub_ends_with_3_when_the_driver_goes), TEST(ping_times_round_trips_to_pong),
            TEST(ping_says_which_way_is_broken))
