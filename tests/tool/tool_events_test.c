/* What the tool shows of peers, of clients, and of what has happened. */
#include "run.h"

#include "driver/takeover/journal/format.h"
#include "shm/history.h"
#include "shm/peer_table.h"
#include "support/take_over.h"

#include <unistd.h>

#define CAST "aeron:udp?control=127.0.0.1:4010|control-mode=dynamic"

static struct run *streams(struct skuad *driver)
{
    return TOOL(driver, "streams", "--json", "--interval=0");
}

static bool has_event(struct skuad *driver, const char *part)
{
    return strstr(run_output(TOOL(driver, "events")), part);
}

static void both_ends_show_their_peers(void)
{
    struct skuad *from = SKUAD(NULL), *to = SKUAD(NULL);
    struct pair pair = pair_start(from, to, UDP, 7);
    AWAIT(run_number(streams(from), "streams.0.receivers.0.lag_bytes") == 0);
    struct run *sent = streams(from), *received = streams(to);
    assert_string_equal(run_text(sent, "streams.0.receivers.0.address"), "127.0.0.1:4000");
    assert_true(run_number(sent, "streams.0.receivers.0.window_bytes") > 0);
    assert_in_range(run_number(sent, "streams.0.receivers.0.last_heard_ms"), 0, 2000);
    assert_contains(run_text(received, "streams.0.sources.0.address"), "127.0.0.1:");
    assert_true(run_number(received, "streams.0.sources.0.window_bytes") > 0);
    AWAIT(run_number(streams(to), "streams.0.sources.0.round_trip_ns") > 0);
    AWAIT(run_number(streams(from), "streams.0.receivers.0.round_trip_ns") > 0);

    int64_t read = skua_publication_position(pair.writer->publication);
    AWAIT(writer_offer(pair.writer, 10) > 0);
    double lag = (double)(skua_publication_position(pair.writer->publication) - read);
    assert_true(run_number(streams(from), "streams.0.receivers.0.lag_bytes") == lag);
    AWAIT(run_number(streams(to), "streams.0.sources.0.lag_bytes") == lag);
    assert_contains(run_output(TOOL(from, "streams", "--interval=0")),
                    "receiver    127.0.0.1:4000, lag ");
}

static void a_member_that_dies_is_shown_silent_and_its_leaving_is_recorded(void)
{
    struct skuad *sender = SKUAD(NULL), *member = SKUAD(NULL);
    struct writer *writer = publish(sender, CAST "|fc=min,t:1500ms", 7);
    struct reader *reader = subscribe(member, CAST "|endpoint=127.0.0.1:4012", 7);
    TRANSFER(writer, 10, reader);
    AWAIT(json_is_true(run_json(streams(sender), "streams.0.receivers.0.waited_for")));
    assert_true(has_event(sender, "the receiver at 127.0.0.1:4012 joined"));

    kill(member->pid, SIGSTOP);
    AWAIT(run_number(streams(sender), "streams.0.receivers.0.last_heard_ms") > 300 ||
          has_event(sender, "member-timed-out"));
    AWAIT(has_event(sender, "the receiver at 127.0.0.1:4012 was silent for "));
    AWAIT(!run_json(streams(sender), "streams.0.receivers.0"));
    kill(member->pid, SIGCONT);
    const json_t *event =
        run_item(TOOL(sender, "events", "--json"), "events", "kind", "member-timed-out");
    assert_true(json_integer_value(json_object_get(event, "duration_ms")) >= 1500);
}

static void streams_and_clients_are_filtered(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct skua_client *first = connect_as(driver, "pricer");
    struct skua_client *second = connect_as(driver, AWKWARD_NAME);
    writer_add(first, IPC, 1, 0);
    writer_add(second, IPC, 1, 0);
    reader_add(second, UDP, 2);
    AWAIT(strstr(run_output(TOOL(driver, "clients")), AWKWARD_NAME_CLEANED));

    const char *filters[] = {"--stream=2", "--channel=udp", "--client=pricer"};
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        struct run *run = TOOL(driver, "streams", "--json", "--interval=0", filters[i]);
        assert_int_equal(json_array_size(run_json(run, "streams")), 1);
        assert_int_equal(run_number(run, "streams.0.stream_id"), i < 2 ? 2 : 1);
        assert_int_equal(
            json_array_size(run_json(TOOL(driver, "clients", "--json", filters[i]), "clients")), 1);
    }
    assert_string_equal(run_output(TOOL(driver, "streams", "--interval=0", "--stream=3")),
                        "No stream matches.\n");

    struct run *run =
        TOOL(driver, "clients", "--json", format("--client=%jd", skua_client_id(second)));
    assert_string_equal(run_text(run, "clients.0.name"), AWKWARD_NAME_CLEANED);
    assert_int_equal(run_number(run, "clients.0.pid"), getpid());
    assert_int_equal(run_number(run, "clients.0.publications.0.stream_id"), 1);
    assert_string_equal(run_text(run, "clients.0.subscriptions.0.channel"), UDP);
}

static void the_history_outlasts_take_overs_and_crashes_and_can_be_followed(void)
{
    struct skuad *driver = SKUAD("aeron.client.liveness.timeout=1s");
    struct run *follower = TOOL_START(driver, NULL, "events", "--follow");
    struct skua_client *brief = connect_as(driver, "brief");
    reader_add(brief, IPC, 1);
    skuad_disconnect(driver, brief);
    reader_add(skuad_connect_mortal(driver), IPC, 1);
    AWAIT(has_event(driver, "client-timed-out"));
    skuad_replace(driver, LIVE, TAKE_OVER(driver, NULL));
    skuad_replace(driver, KILLED, TAKE_OVER(driver, NULL));
    AWAIT(strstr(run_output(follower), "recovered a driver that had died"));
    assert_int_equal(
        json_array_size(run_json(TOOL(driver, "events", "--json", "--since=0"), "events")), 0);

    skuad_stop(driver, SIGKILL);
    assert_true(has_event(driver, "took-over"));
    assert_int_equal(unlink(format("%s/" JOURNAL_FILE_NAME, driver->dir)), 0);
    struct skuad *next = skuad_start(&(struct skuad_options){.dir = driver->dir});
    AWAIT(strstr(run_output(follower), "started cold after a driver had died"));
    assert_true(has_event(next, "recovered"));

    const char *text = run_output(run_stop(follower, SIGTERM));
    const char *kinds[] = {"started",   "client-connected", "client-closed", "client-timed-out",
                           "took-over", "recovered",        "started"};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        assert_non_null(text = strstr(text, format("Z  %s ", kinds[i])));
    assert_int_equal(follower->status, 0);
}

static void damage_to_the_files_harms_no_stream_and_a_take_over_mends_it(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct pair pair = pair_start(driver, driver, UDP, 7);
    const char *names[] = {HISTORY_FILE_NAME, PEERS_FILE_NAME};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_status(RUN("dd", "if=/dev/urandom", format("of=%s/%s", driver->dir, names[i]),
                          "bs=8", "seek=1", "count=4000", "conv=notrunc"),
                      0);
    pair_start(driver, driver, UDP, 8);
    const char *commands[] = {"events", "loss", "clients"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        assert_status(TOOL(driver, commands[i]), 0);
        assert_non_null(run_json(TOOL(driver, commands[i], "--json"), "driver"));
    }

    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_int_equal(truncate(format("%s/%s", driver->dir, names[i]), 0), 0);
    pair_start(driver, driver, UDP, 9);
    assert_status(TOOL(driver, "events"), 1);
    assert_status(streams(driver), 0);

    skuad_replace(driver, LIVE, TAKE_OVER(driver, NULL));
    assert_flows(pair);
    assert_true(has_event(driver, "took-over"));
    AWAIT(strstr(run_output(streams(driver)), "\"address\":\"127.0.0.1:4000\""));
}

static void the_drivers_lines_carry_the_time_except_under_journald(void)
{
    struct skuad *driver =
        skuad_start(&(struct skuad_options){.environment = {"JOURNAL_STREAM=1:2"}});
    AWAIT(skuad_said(driver, "is ready"));
    assert_status(RUN("grep", "-Eq", "^[0-9]{4}-[0-9-]{5}T[0-9:.]{12}Z Skua ", driver->output_path),
                  0);

    struct run *run = run_start(
        NULL,
        (const char *[]){"sh", "-c",
                         "export JOURNAL_STREAM=$(stat -Lc %d:%i /proc/$$/fd/1); exec "
                         "\"$0\" -Daeron.dir=/dev/shm/journald -Daeron.counters.buffer.length=1m",
                         SKUA_BINARY_DIR "/skuad", NULL});
    AWAIT(strstr(run_output(run), "is ready"));
    assert_null(strstr(run_output(run_stop(run, SIGTERM)), "Z Skua "));
}

SYSTEM_MAIN(TEST(the_drivers_lines_carry_the_time_except_under_journald),
            TEST(both_ends_show_their_peers),
            TEST(a_member_that_dies_is_shown_silent_and_its_leaving_is_recorded),
            TEST(streams_and_clients_are_filtered),
            TEST(the_history_outlasts_take_overs_and_crashes_and_can_be_followed),
            TEST(damage_to_the_files_harms_no_stream_and_a_take_over_mends_it))
