/* The commands that read a directory: streams, stat, errors and loss. */
#include "run.h"

#include "support/take_over.h"

#include <unistd.h>

#define STREAMS(driver) TOOL(driver, "streams", "--json", "--interval", "20ms")

static void a_udp_stream_shows_at_both_ends(void)
{
    struct skuad *from = SKUAD(NULL);
    struct skuad *to = SKUAD(NULL);
    assert_string_equal(run_output(TOOL(from, "streams")), "No streams.\n");
    struct pair pair = pair_start(from, to, UDP "|alias=prices", 7);
    int64_t position = skua_publication_position(pair.writer->publication);

    struct run *sent, *received;
    AWAIT(run_number(sent = STREAMS(from), "streams.0.sender_position") == (double)position);
    assert_string_equal(run_text(sent, "driver.implementation"), "skua");
    assert_string_equal(run_text(sent, "driver.version"), SKUA_VERSION);
    assert_string_equal(run_text(sent, "streams.0.kind"), "send");
    assert_string_equal(run_text(sent, "streams.0.channel"), UDP "|alias=prices");
    assert_int_equal(run_number(sent, "streams.0.stream_id"), 7);
    assert_int_equal(run_number(sent, "streams.0.position"), position);
    assert_int_equal(run_number(sent, "streams.0.backlog_bytes"), 0);
    assert_int_equal(run_number(sent, "streams.0.publisher.id"), skua_client_id(from->client));
    AWAIT(json_is_null(run_json(sent = STREAMS(from), "streams.0.trouble")));
    assert_string_equal(run_text(sent, "streams.0.state"), "connected");

    AWAIT(run_number(received = STREAMS(to), "streams.0.position") == (double)position);
    assert_string_equal(run_text(received, "streams.0.kind"), "receive");
    assert_true(run_number(received, "streams.0.session_id") ==
                skua_publication_session_id(pair.writer->publication));
    assert_int_equal(run_number(received, "streams.0.subscribers.0.lag_bytes"), 0);
    assert_true(json_is_null(run_json(received, "streams.0.publisher")));
}

static void a_moving_stream_has_rates(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct pair pair = pair_start(driver, driver, IPC, 1);
    struct run *run = TOOL_START(driver, NULL, "streams", "--json");
    AWAIT(stream_step(pair.writer, pair.reader) && run_has_ended(run));
    assert_true(run_number(run, "streams.0.in_bytes_per_second") > 0);
    assert_true(run_number(run, "streams.0.out_bytes_per_second") > 0);

    run = TOOL(driver, "streams", "--json", "--interval=0");
    assert_true(json_is_null(run_json(run, "streams.0.in_bytes_per_second")));
}

static void an_unconnected_stream_is_marked(void)
{
    struct skuad *driver = SKUAD(NULL);
    publish(driver, UDP, 1);
    assert_string_equal(run_text(STREAMS(driver), "streams.0.trouble"), "unconnected");
    assert_contains(run_output(TOOL(driver, "streams", "--interval=0")), "\n! send ");
}

static void a_stalled_stream_names_its_subscriber_in_plain_text(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct pair pair = stall_stream(driver, AWKWARD_NAME, 1);
    int64_t position = skua_publication_position(pair.writer->publication);

    struct run *run = STREAMS(driver);
    assert_string_equal(run_text(run, "streams.0.state"), "back-pressured");
    assert_string_equal(run_text(run, "streams.0.trouble"), "stalled");
    assert_int_equal(run_number(run, "streams.0.backlog_bytes"), position);
    assert_int_equal(run_number(run, "streams.0.subscribers.0.lag_bytes"), position);
    assert_int_equal(run_number(run, "streams.0.subscribers.0.client.pid"), getpid());
    assert_string_equal(run_text(run, "streams.0.subscribers.0.client.name"), AWKWARD_NAME_CLEANED);
    assert_contains(run_output(TOOL(driver, "streams", "--interval=0")), AWKWARD_NAME_CLEANED);
    assert_contains(run_output(TOOL(driver, "stat")), AWKWARD_NAME_CLEANED);

    AWAIT(reader_has_all(pair.reader, pair.writer));
    AWAIT(json_is_null(run_json(STREAMS(driver), "streams.0.trouble")));
}

static void a_name_cannot_pass_for_another_process(void)
{
    struct skuad *driver = SKUAD(NULL);
    stall_stream(driver, "risk version=2 pid=1", 1);
    struct run *run = STREAMS(driver);
    assert_int_equal(run_number(run, "streams.0.subscribers.0.client.pid"), getpid());
    assert_string_equal(run_text(run, "streams.0.subscribers.0.client.name"),
                        "risk version=2 pid=1");
}

static void a_spy_is_listed_under_the_stream_that_it_watches(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct reader *spy = subscribe(driver, "aeron-spy:" UDP, 1);
    TRANSFER(publish(driver, UDP "|ssc=true", 1), 10, spy);
    assert_true(json_is_true(run_json(STREAMS(driver), "streams.0.subscribers.0.spy")));
}

static void loss_shows_in_the_report_and_on_the_stream(void)
{
    struct skuad *from = SKUAD("skua.wire.extensions=false");
    struct skuad *to = SKUAD(TENTH_LOST);
    assert_string_equal(run_output(TOOL(to, "loss")), "No loss.\n");
    pair_start(from, to, UDP, 9);

    struct run *loss = TOOL(to, "loss", "--json");
    assert_int_equal(run_number(loss, "losses.0.stream_id"), 9);
    assert_string_equal(run_text(loss, "losses.0.channel"), UDP);
    assert_contains(run_text(loss, "losses.0.source"), "127.0.0.1:");
    assert_true(run_number(loss, "losses.0.gaps") > 0);
    assert_int_equal(run_number(loss, "losses.0.lost_bytes"), skuad_bytes_lost(to));
    assert_contains(run_output(TOOL(to, "loss")), "Stream 9, ");

    struct run *streams = STREAMS(to);
    assert_int_equal(run_number(streams, "streams.0.lost_bytes"), skuad_bytes_lost(to));
    assert_string_equal(run_text(streams, "streams.0.trouble"), "losing");
}

static void stat_prints_the_counters_that_are_asked_for(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct skua_counter *counter;
    assert_ok(skua_counter_add(driver->client, 1001, NULL, 0, "Orders filled", 0, &counter));
    skua_counter_set(counter, -1234567);

    assert_contains(run_output(TOOL(driver, "stat")), "Bytes sent");
    assert_contains(run_output(TOOL(driver, "stat", "ORDERS")), " -1,234,567  Orders filled\n");
    struct run *run = TOOL(driver, "stat", "--json", "orders", "no such label");
    assert_int_equal(json_array_size(run_json(run, "counters")), 1);
    assert_int_equal(run_number(run, "counters.0.id"), skua_counter_id(counter));
    assert_int_equal(run_number(run, "counters.0.type_id"), 1001);
    assert_true(run_number(run, "counters.0.value") == -1234567);
}

static void errors_are_counted_and_outlast_the_driver(void)
{
    struct skuad *driver = SKUAD(NULL);
    assert_string_equal(run_output(TOOL(driver, "errors")), "No errors.\n");
    struct skua_publication *publication;
    for (int i = 0; i < 2; i++)
        assert_true(skua_publication_add(driver->client, "aeron:\x1b[2J", 1, 0, &publication) < 0);
    AWAIT(skuad_logged(driver, "[2J") && skuad_system(driver, SYSTEM_ERRORS) == 2);
    skuad_stop(driver, SIGKILL);

    struct run *run = TOOL(driver, "errors", "--json");
    assert_string_equal(run_text(run, "driver.state"), "dead");
    assert_int_equal(run_number(run, "errors.0.count"), 2);
    assert_contains(run_text(run, "errors.0.text"), "?[2J");
    run = TOOL(driver, "errors");
    assert_status(run, 0);
    assert_contains(run_output(run), "2 times, from 20");
    assert_null(strchr(run_output(run), '\x1b'));
    assert_contains(run_errors(run), "has died");
}

static void the_death_of_a_driver_is_not_put_down_to_its_peers(void)
{
    struct skuad *from = SKUAD(NULL), *to = SKUAD(NULL);
    struct pair pair = pair_start(from, to, UDP, 7);
    skuad_kill(from, SIGKILL);
    assert_int_equal(writer_offer(pair.writer, 1), 1);

    struct run *run = STREAMS(from);
    assert_string_equal(run_text(run, "streams.0.trouble"), "stalled");
    assert_true(json_is_null(run_json(run, "streams.0.cause")));
}

static void a_truncated_log_does_not_stop_the_report(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct writer *writer = publish(driver, IPC, 1);
    const char *path = format("%s/publications/%jd.logbuffer", driver->dir,
                              skua_publication_registration_id(writer->publication));
    skuad_stop(driver, SIGKILL);
    assert_return_code(truncate(path, 100), 0);
    assert_string_equal(run_text(STREAMS(driver), "streams.0.kind"), "ipc");
}

SYSTEM_MAIN(TEST(a_udp_stream_shows_at_both_ends), TEST(a_moving_stream_has_rates),
            TEST(an_unconnected_stream_is_marked),
            TEST(a_stalled_stream_names_its_subscriber_in_plain_text),
            TEST(a_name_cannot_pass_for_another_process),
            TEST(a_spy_is_listed_under_the_stream_that_it_watches),
            TEST(loss_shows_in_the_report_and_on_the_stream),
            TEST(stat_prints_the_counters_that_are_asked_for),
            TEST(errors_are_counted_and_outlast_the_driver),
            TEST(the_death_of_a_driver_is_not_put_down_to_its_peers),
            TEST(a_truncated_log_does_not_stop_the_report))
