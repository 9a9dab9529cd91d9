/* Incidents between two hosts, and what `skua why` says of them on each. */
#include "why.h"

#include "os/file.h"
#include "shm/history.h"
#include "support/hosts.h"
#include "support/take_over.h"

#define ACROSS "aeron:udp?endpoint=" FAR_ADDRESS ":4000"

struct scene {
    struct skuad *near, *far;
};

/* Both drivers get the setting, which may be NULL. The test is left on the near host. */
static struct scene scene_open(const char *setting)
{
    struct scene scene;
    hosts_open();
    host_enter(FAR);
    scene.far = SKUAD(setting);
    host_enter(NEAR);
    scene.near = SKUAD(setting);
    return scene;
}

static void firewall(const char *hook, const char *rule)
{
    assert_status(RUN("nft", format("add table inet wall; add chain inet wall chain1 { type filter "
                                    "hook %s priority -500; }; add rule inet wall chain1 %s",
                                    hook, rule)),
                  0);
}

static void ignore_message(void *context, const void *data, size_t length,
                           const struct skua_header *header)
{
    (void)context, (void)data, (void)length, (void)header;
}

/* Offers all that the stream takes, and reads one message every 5 ms. Returns true. */
static bool read_slowly(struct pair pair)
{
    static int64_t read_ns;
    writer_offer(pair.writer, 10);
    if (monotonic_ns() - read_ns > 5 * MILLISECOND_NS) {
        read_ns = monotonic_ns();
        skua_subscription_poll(pair.reader->subscription, ignore_message, NULL, 1);
    }
    return true;
}

static void a_slow_subscriber_that_throttles_another_host_is_named_on_every_look(void)
{
    struct scene scene = scene_open(NULL);
    struct pair pair = {publish(scene.near, ACROSS, 1),
                        reader_add(connect_as(scene.far, "sluggish"), ACROSS, 1)};
    AWAIT(read_slowly(pair) && skuad_sum(scene.near, COUNTER_TYPE_SENDER_BACK_PRESSURE) > 0);
    for (int look = 0; look < 8; look++) {
        struct run *run = TOOL_START(scene.far, NULL, "why", "--interval=50ms");
        AWAIT(read_slowly(pair) && run_has_ended(run));
        assert_status(run, 1);
        assert_contains(run_output(run), "of sluggish (client ");
    }
}

static void a_link_that_is_narrower_than_the_channel_is_named_with_both_sizes(void)
{
    struct scene scene = scene_open(NULL);
    assert_true(sandbox_ip("link set eth0 mtu 1300"));
    struct pair pair = pair_start(scene.near, scene.far, ACROSS, 1);
    const char *text = await_said(scene.near, "path-mtu", "mtu of 1408 makes IP packets of 1436");
    assert_contains(text, "carries 1300");
    assert_contains(text, "mtu=1248, or set aeron.mtu.length");
    struct run *check = RUN(SKUA_PROGRAM, "check");
    assert_contains(run_output(check), "aeron.mtu.length is 1408, and eth0, whose MTU is 1300");
    assert_contains(run_output(check), "-Daeron.mtu.length=1248");

    host_enter(FAR);
    assert_true(sandbox_ip("link set eth0 mtu 1300"));
    firewall("prerouting", "ip frag-off & 0x3fff != 0 drop");
    AWAIT(reader_poll(pair.reader) == 0 && writer_offer(pair.writer, MANY) == 0 &&
          strcmp(run_text(WHY(scene.far), "diagnoses.0.trouble"), "stalled") == 0);
    assert_contains(said(scene.far, "path-mtu"), "carries 1300");
    assert_string_equal(said(scene.far, "slow-subscriber"), "");
    host_enter(NEAR);
    assert_contains(said(scene.near, "path-mtu"), "carries 1300");
    assert_string_equal(said(scene.near, "slow-receiver"), "");
    scene.near->errors_expected = scene.far->errors_expected = true;
    skuad_stop(scene.near, SIGTERM);
    skuad_stop(scene.far, SIGTERM);
}

static void a_group_that_is_joined_on_the_wrong_interface_names_them_all(void)
{
    struct scene scene = scene_open(NULL);
    publish(scene.near, "aeron:udp?endpoint=239.1.1.1:4010|interface=" NEAR_ADDRESS, 1);
    assert_contains(await_said(scene.near, "no-subscriber", "sent to on eth0 (" NEAR_ADDRESS ")"),
                    "lo (127.0.0.1)");
    host_enter(FAR);
    assert_true(sandbox_ip("link add office type veth peer name switch") &&
                sandbox_ip("address add 192.168.7.2/24 dev office") &&
                sandbox_ip("link set switch up") && sandbox_ip("link set office up"));
    subscribe(scene.far, "aeron:udp?endpoint=239.1.1.1:4010|interface=192.168.7.2", 1);
    const char *text = await_said(scene.far, "no-publisher", "joined on office (192.168.7.2).");
    assert_contains(text, "eth0 (" FAR_ADDRESS ")");
    assert_contains(text, "interface=");
}

/* Sends too few datagrams to overflow the socket again, and reads them all, or the look that
 * follows would rightly find a subscriber that has stopped. Returns true. */
static bool trickle(struct writer *writer, struct reader *reader)
{
    static const char one_datagram[64];
    for (int i = 0; i < 16; i++)
        skua_publication_offer(writer->publication, one_datagram, sizeof one_datagram);
    AWAIT(skua_subscription_poll(reader->subscription, ignore_message, NULL, MANY) >= 0 &&
          skua_image_position(reader_image(reader)) ==
              skua_publication_position(writer->publication));
    return true;
}

static void an_overflow_of_long_ago_is_not_blamed_for_loss_on_the_network(void)
{
    struct scene scene = scene_open("skua.udp.gso=false");
    struct reader *reader = subscribe(scene.far, ACROSS "|rcv-wnd=32k|so-rcvbuf=32k", 1);
    struct writer *writer = publish(scene.near, ACROSS "|mtu=96", 1);
    TRANSFER(writer, 1, reader);
    kill(scene.far->pid, SIGSTOP);
    AWAIT(writer_offer(writer, MANY) >= 0 &&
          skuad_sum(scene.near, COUNTER_TYPE_SENDER_POSITION) > 24 * KIB);
    kill(scene.far->pid, SIGCONT);
    AWAIT(reader_has_all(reader, writer));
    await_said(scene.far, "small-buffer", "has dropped");

    host_enter(FAR);
    firewall("input", "udp dport 4000 numgen inc mod 33 == 0 drop");
    AWAIT(trickle(writer, reader) && *said(scene.far, "network-loss"));
    assert_string_equal(said(scene.far, "small-buffer"), "");
}

static void open_firewall(void)
{
    assert_status(RUN("nft", "delete table inet wall"), 0);
}

static void an_outage_in_one_direction_is_told_during_it_and_after_it(void)
{
    struct scene scene = scene_open("aeron.image.liveness.timeout=3s");
    struct pair pair = pair_start(scene.near, scene.far, ACROSS, 1);
    host_enter(FAR);
    firewall("input", "udp dport 4000 drop");
    int64_t received = skua_publication_position(pair.writer->publication);
    AWAIT(writer_offer(pair.writer, 1) == 1);

    /* The look must begin once this message has been sent and all before it acknowledged. */
    int64_t published = skua_publication_position(pair.writer->publication);
    AWAIT(skuad_sum(scene.near, COUNTER_TYPE_SENDER_POSITION) == published &&
          run_number(TOOL(scene.near, "streams", "--json", "--interval=0"),
                     "streams.0.receivers.0.lag_bytes") == (double)(published - received));
    struct run *sending = TOOL_START(scene.near, NULL, "why");
    const char *text = await_said(scene.far, "peer-silent", "The sender at " NEAR_ADDRESS ":");
    assert_contains(text, "nothing has come from there to this host for ");
    assert_contains(run_output(run_await(sending)), "what this host sends does not reach it");

    await_said(scene.far, "peer-silent", "Its image has timed out");
    await_said(scene.near, "peer-silent", "The receiver at " FAR_ADDRESS ":4000 is silent");
    open_firewall();
    AWAIT(pair.reader->images_gained == 2);
    assert_contains(await_said(scene.far, "data-skipped", "Subscribers never got "),
                    " from " NEAR_ADDRESS ":");
    assert_string_equal(said(scene.far, "peer-silent"), "");
    struct run *metrics = TOOL(scene.far, "metrics");
    assert_contains(run_output(metrics), "skua_skipped_bytes_total{reason=\"silence\"} ");
    assert_null(strstr(run_output(metrics), "skua_skipped_bytes_total{reason=\"silence\"} 0"));
    await_well(scene.near);
}

/* Status messages are then 200 ms apart, and the sender shows them up to 100 ms late. */
static struct scene scene_open_with_default_timers(void)
{
    struct scene scene;
    hosts_open();
    host_enter(FAR);
    scene.far = skuad_start(&(struct skuad_options){.own_timers = true});
    host_enter(NEAR);
    scene.near = skuad_start(&(struct skuad_options){.own_timers = true});
    return scene;
}

static bool all_receivers_lag(struct skuad *driver, int count, int64_t length)
{
    struct run *run = TOOL(driver, "streams", "--json", "--interval=0");
    for (int i = 0; i < count; i++)
        if (run_number(run, format("streams.%d.receivers.0.lag_bytes", i)) != (double)length)
            return false;
    return true;
}

/* Each stream's status messages have their own phase, and the looks begin all through a period. */
static void every_look_at_a_nearly_idle_sender_finds_an_outage_on_default_timers(void)
{
    enum { STREAMS = 8, LOOKS = 8 };
    struct scene scene = scene_open_with_default_timers();
    struct writer *writers[STREAMS];
    for (int i = 0; i < STREAMS; i++) {
        subscribe(scene.far, ACROSS, i + 1);
        writers[i] = publish(scene.near, ACROSS, i + 1);
    }
    AWAIT(all_receivers_lag(scene.near, STREAMS, 0));
    host_enter(FAR);
    firewall("input", "udp dport 4000 drop");
    for (int i = 0; i < STREAMS; i++)
        AWAIT(skua_publication_offer(writers[i]->publication, "x", 1) > 0);
    AWAIT(skuad_sum(scene.near, COUNTER_TYPE_SENDER_POSITION) == INT64_C(64) * STREAMS);

    struct run *looks[LOOKS];
    for (int i = 0; i < LOOKS; i++) {
        int64_t start_ns = monotonic_ns();
        looks[i] = TOOL_START(scene.near, NULL, "why", "--json");
        AWAIT(monotonic_ns() - start_ns > 25 * MILLISECOND_NS);
    }
    for (int i = 0; i < LOOKS; i++) {
        assert_int_equal(json_array_size(run_json(run_await(looks[i]), "diagnoses")), STREAMS);
        assert_contains(run_output(looks[i]), "what this host sends does not reach it");
    }
}

static void status_messages_that_are_lost_on_the_way_are_told_at_both_ends(void)
{
    struct scene scene = scene_open_with_default_timers();
    pair_start(scene.near, scene.far, ACROSS, 1);
    firewall("prerouting", "udp sport 4000 drop");

    await_said(scene.near, "peer-silent", "The receiver at " FAR_ADDRESS ":4000 is silent");
    await_said(scene.far, "feedback-lost", "status messages from this host do not reach it");
    open_firewall();
    await_well(scene.near);
    await_well(scene.far);
}

static void status_messages_that_a_firewall_drops_are_told_at_both_ends(void)
{
    struct scene scene = scene_open(NULL);
    pair_start(scene.near, scene.far, ACROSS, 1);
    host_enter(FAR);
    firewall("output", "udp sport 4000 drop");
    scene.far->errors_expected = true;

    await_said(scene.far, "cannot-send", "its own firewall");
    await_said(scene.near, "peer-silent", "The receiver at " FAR_ADDRESS ":4000 is silent");

    /* A sender that has never been answered keeps asking to connect, too. */
    subscribe(scene.far, ACROSS, 2);
    publish(scene.near, ACROSS, 2);
    await_said(scene.far, "feedback-lost", "status messages from this host do not reach it");
    open_firewall();
    await_well(scene.near);
}

#define MEMBER "aeron:udp?control=" NEAR_ADDRESS ":4020|endpoint="

static void a_member_that_dies_is_called_silent_and_is_remembered(void)
{
    struct scene scene = scene_open(NULL);
    struct writer *writer = publish(
        scene.near, "aeron:udp?control=" NEAR_ADDRESS ":4020|control-mode=dynamic|fc=min,t:3s", 1);
    struct reader *lives = subscribe(scene.near, MEMBER NEAR_ADDRESS ":4021", 1);
    TRANSFER(writer, 1, lives, subscribe(scene.far, MEMBER FAR_ADDRESS ":4022", 1));
    skuad_kill(scene.far, SIGKILL);

    AWAIT(stream_step(writer, lives) &&
          strstr(said(scene.near, "peer-silent"), FAR_ADDRESS ":4022"));
    assert_string_equal(said(scene.near, "slow-receiver"), "");
    TRANSFER(writer, MANY, lives);
    await_said(scene.near, "peer-silent", "the stream no longer waits for it");
}

static void a_receiver_that_its_group_leaves_behind_is_told_so_and_what_it_skipped(void)
{
    struct scene scene = scene_open("aeron.image.liveness.timeout=2s");
    struct writer *writer = publish(
        scene.near, "aeron:udp?control=" NEAR_ADDRESS ":4020|control-mode=dynamic|fc=max", 1);
    struct reader *keen = subscribe(scene.near, MEMBER NEAR_ADDRESS ":4021", 1);
    struct reader *stopped = subscribe(scene.far, MEMBER FAR_ADDRESS ":4022", 1);
    TRANSFER(writer, 1, keen, stopped);
    struct skua_image *first = reader_image(stopped);
    TRANSFER(writer, MANY, keen);

    await_said(scene.far, "overrun", "The sender at " NEAR_ADDRESS ":4020 has gone on without");
    AWAIT(reader_poll(stopped) >= 0 && stopped->images_gained == 2);
    int64_t skipped = skua_publication_position(writer->publication) - skua_image_position(first);
    assert_true(skipped > 64 * KIB);
    AWAIT(strstr(run_output(TOOL(scene.far, "metrics")),
                 format("skua_skipped_bytes_total{reason=\"overrun\"} %jd\n", (intmax_t)skipped)));
    await_said(scene.far, "data-skipped", " from " NEAR_ADDRESS ":4020");
    AWAIT(*said(scene.far, "overrun") == '\0');
}

/* Records the latest time-out of an image once more, as if it had been that much earlier. */
static void backdate_time_out(const struct skuad *driver, int64_t age_ms)
{
    struct os_mapping file;
    struct history history;
    struct error err;
    history_entries entries = {0};
    assert_int_equal(
        os_file_map(format("%s/" HISTORY_FILE_NAME, driver->dir), OS_READ_WRITE, &file, &err), 0);
    assert_true(history_attach(&history, file.bytes, file.length));
    history_read(&history, 0, &entries);
    struct history_entry latest = {0};
    ARRAY_EACH (const struct history_entry, entry, &entries)
        if (entry->kind == HISTORY_IMAGE_TIMED_OUT)
            latest = *entry;
    latest.time_ms -= age_ms;
    history_add(&history, &latest);
    ARRAY_FREE(&entries);
    os_file_unmap(&file);
}

static bool is_exported_as_waiting(struct skuad *driver)
{
    const char *sample = strstr(run_output(TOOL(driver, "metrics")), "\nskua_stream_waiting{");
    assert_non_null(sample);
    return strchr(sample + 1, '\n')[-1] == '1';
}

static void a_server_whose_only_client_died_goes_back_to_waiting(void)
{
    struct scene scene = scene_open("aeron.image.liveness.timeout=1s");
    pair_start(scene.near, scene.far, ACROSS, 10);
    skuad_kill(scene.near, SIGKILL);
    AWAIT(skuad_count(scene.far, COUNTER_TYPE_RECEIVER_HWM) == 0);

    backdate_time_out(scene.far, 14 * INT64_C(60000));
    assert_contains(said(scene.far, "peer-silent"), "Its image has timed out");
    assert_false(is_exported_as_waiting(scene.far));
    backdate_time_out(scene.far, 2 * INT64_C(60000));
    assert_status(WHY(scene.far), 0);
    assert_true(is_exported_as_waiting(scene.far));
}

static void a_crash_is_reported_and_the_network_not_blamed_for_it(void)
{
    struct scene scene = scene_open(NULL);
    struct pair pair = pair_start(scene.near, scene.far, ACROSS, 1);
    /* A dead receiver opens no window, so there must be one already for what follows. */
    AWAIT(skuad_sum(scene.near, COUNTER_TYPE_SENDER_LIMIT) >
          skua_publication_position(pair.writer->publication) + 16 * KIB);
    skuad_kill(scene.far, SIGKILL);
    AWAIT(writer_offer(pair.writer, 5) > 0);
    AWAIT(skuad_sum(scene.near, COUNTER_TYPE_SENDER_POSITION) ==
          skua_publication_position(pair.writer->publication));
    host_enter(FAR);
    skuad_replace(scene.far, KILLED, TAKE_OVER(scene.far, NULL));
    AWAIT(reader_has_all(pair.reader, pair.writer) && skuad_bytes_lost(scene.far) > 0);

    await_said(scene.far, "driver-crashed", "was recovered");
    assert_string_equal(said(scene.far, "network-loss"), "");
    assert_contains(run_output(TOOL(scene.far, "metrics")), "\nskua_recoveries_total 1\n");
}

/* These are the streams of an Archive that nobody uses. */
static void a_server_that_waits_for_its_first_client_is_no_trouble(void)
{
    hosts_open();
    struct skuad *driver = SKUAD(NULL);
    subscribe(driver, UDP, 10);
    subscribe(driver, IPC, 10);
    publish(driver, "aeron:udp?control=127.0.0.1:4030|control-mode=dynamic", 30);

    struct run *run = WHY(driver);
    assert_status(run, 0);
    assert_int_equal(json_array_size(run_json(run, "waiting")), 3);
    assert_contains(run_output(TOOL(driver, "why", "--interval=1ms")),
                    "No stream is in trouble.\nStream 10, subscribed to on " UDP ", is waiting:");
    assert_null(strchr(run_output(TOOL(driver, "streams", "--interval=1ms")), '!'));
}

static void a_filter_narrows_the_answer_and_makes_waiting_count(void)
{
    hosts_open();
    struct skuad *driver = SKUAD(NULL);
    stall_stream(driver, "stuck", 1);
    pair_start(driver, driver, UDP, 2);
    subscribe(driver, IPC, 3);
#define ASK(...) TOOL(driver, "why", "--interval=30ms", __VA_ARGS__)
    AWAIT(ASK("--stream=2")->status == 0);
    assert_status(ASK("--channel=udp"), 0);
    assert_status(ASK("--stream=1"), 1);
    assert_null(strstr(run_output(ASK("--client=stuck")), "Stream 3"));
    assert_contains(run_output(ASK("--client=stuck")), "Stream 1");
    assert_status(ASK("--stream=3"), 1);
    assert_string_equal(run_output(ASK("--stream=4")), "This driver has no such stream.\n");
}

SYSTEM_MAIN(TEST(a_receiver_that_its_group_leaves_behind_is_told_so_and_what_it_skipped),
            TEST(a_server_whose_only_client_died_goes_back_to_waiting),
            TEST(an_outage_in_one_direction_is_told_during_it_and_after_it),
            TEST(every_look_at_a_nearly_idle_sender_finds_an_outage_on_default_timers),
            TEST(status_messages_that_are_lost_on_the_way_are_told_at_both_ends),
            TEST(status_messages_that_a_firewall_drops_are_told_at_both_ends),
            TEST(a_member_that_dies_is_called_silent_and_is_remembered),
            TEST(a_crash_is_reported_and_the_network_not_blamed_for_it),
            TEST(a_slow_subscriber_that_throttles_another_host_is_named_on_every_look),
            TEST(a_link_that_is_narrower_than_the_channel_is_named_with_both_sizes),
            TEST(a_group_that_is_joined_on_the_wrong_interface_names_them_all),
            TEST(an_overflow_of_long_ago_is_not_blamed_for_loss_on_the_network),
            TEST(a_server_that_waits_for_its_first_client_is_no_trouble),
            TEST(a_filter_narrows_the_answer_and_makes_waiting_count))
