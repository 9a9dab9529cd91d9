/* skua why: each test stages the real situation, and most then mend it and see the report clear. */
#include "why.h"

#include "base/text.h"
#include "os/socket.h"

#include <unistd.h>

static void it_says_nothing_of_healthy_streams(void)
{
    struct skuad *from = SKUAD(NULL);
    struct skuad *to = SKUAD(NULL);
    pair_start(from, from, IPC, 1);
    pair_start(from, to, UDP, 1);
    const char *group = "aeron:udp?endpoint=239.1.1.1:4010|interface=127.0.0.1";
    pair_start(from, to, group, 1);
    pair_start(from, from, group, 2); /* Which `to` hears too, and rightly ignores. */
    await_well(from);
    await_well(to);
    assert_string_equal(run_output(TOOL(to, "why")), "No stream is in trouble.\n");
}

static void publisher_and_subscriber_differ_in_the_stream_id(void)
{
    struct skuad *from = SKUAD(NULL);
    struct skuad *to = SKUAD(NULL);
    subscribe(to, UDP, 11);
    assert_string_equal(run_text(WHY(to), "waiting.0.text"), "Nothing arrives for stream 11.");
    struct writer *writer = publish(from, UDP, 10);

    await_said(to, "unwanted-stream", "The endpoint receives stream 10 ");
    await_said(from, "refused", "nobody there subscribes");
    struct run *run = TOOL(to, "why");
    assert_status(run, 1);
    assert_contains(run_output(run), "Stream 11, subscribed to on " UDP ", is unconnected:\n");

    TRANSFER(writer, 1, subscribe(to, UDP, 10));
    assert_string_equal(said(to, "unwanted-stream"), "");
    await_well(from);
}

static void an_unwanted_stream_shows_beside_a_healthy_one(void)
{
    struct skuad *from = SKUAD(NULL);
    struct skuad *to = SKUAD(NULL);
    pair_start(from, to, UDP, 11);
    publish(from, UDP, 10);
    await_said(to, "unwanted-stream", "receives stream 10 ");
    struct run *run = WHY(to);
    const json_t *diagnosis = run_item(run, "diagnoses", "cause", "unwanted-stream");
    assert_true(json_is_null(json_object_get(diagnosis, "stream")));
    assert_string_equal(json_string_value(json_object_get(diagnosis, "channel")), UDP);
}

static void an_mtu_above_the_window_is_told_at_both_ends(void)
{
    struct skuad *from = SKUAD(NULL);
    struct skuad *to = SKUAD(NULL);
    to->errors_expected = true;
    subscribe(to, UDP "|rcv-wnd=4k", 1);
    publish(from, UDP "|mtu=8k", 1);
    assert_contains(await_said(to, "refused", "8192"), "4096");
    assert_contains(await_said(from, "refused", "8192"), "4096");
    assert_int_equal(json_array_size(run_json(WHY(to), "diagnoses")), 1);
}

static void nobody_is_at_the_other_end(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct writer *udp = publish(driver, UDP, 1);
    await_said(driver, "nobody-listens", "Nothing listens at 127.0.0.1:4000");
    struct writer *ipc = publish(driver, IPC, 2);
    await_said(driver, "no-subscriber", "Nobody subscribes to stream 2");
    TRANSFER(udp, 1, subscribe(driver, UDP, 1));
    TRANSFER(ipc, 1, subscribe(driver, IPC, 2));
    await_well(driver);

    publish(driver, "aeron:udp?endpoint=239.1.1.1:4010|interface=127.0.0.1", 3);
    await_said(driver, "no-subscriber", "No receiver answers");
    subscribe(driver, IPC, 4);
    assert_contains(run_text(WHY(driver), "waiting.0.text"), "stream 4");
}

static void a_name_does_not_resolve(void)
{
    struct skuad *driver = SKUAD(NULL);
    driver->errors_expected = true;
    struct skua_publication *publication;
    assert_true(skua_publication_add(driver->client, "aeron:udp?endpoint=nowhere:4000", 1, 0,
                                     &publication) < 0);
    await_said(driver, "unresolved", "nowhere");

    publication = publish(driver, "aeron:udp?control-mode=manual", 2)->publication;
    assert_ok(skua_publication_add_destination(publication, "aeron:udp?endpoint=elsewhere:4000", 0,
                                               NULL));
    assert_contains(await_said(driver, "unresolved", "A name does not resolve"), "elsewhere");
}

#define CAST "aeron:udp?control=127.0.0.1:4020|control-mode=dynamic"
#define MEMBER(port) "aeron:udp?control=127.0.0.1:4020|endpoint=127.0.0.1:" #port

static void a_group_is_below_its_minimum(void)
{
    struct skuad *from = SKUAD(NULL);
    struct skuad *to = SKUAD(NULL);
    struct writer *writer = publish(from, CAST "|fc=min,g:/2", 1);
    struct reader *first = subscribe(to, MEMBER(4021), 1);
    await_said(from, "group-too-small", "a group of 2 receivers, and has 1.");
    TRANSFER(writer, 1, first, subscribe(to, MEMBER(4022), 1));
    await_well(from);
}

static void one_of_several_subscribers_stops_polling(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct reader *keen = reader_add(connect_as(driver, "keen"), IPC, 1);
    struct pair pair = stall_stream(driver, AWKWARD_NAME, 1);
    AWAIT(reader_has_all(keen, pair.writer));

    const char *text = await_said(driver, "slow-subscriber", "has read nothing for 1.");
    assert_contains(text, format("Subscription %jd of %s (client ",
                                 skua_subscription_registration_id(pair.reader->subscription),
                                 AWKWARD_NAME_CLEANED));
    assert_contains(text, format(", pid %d) ", getpid()));
    assert_contains(text, "KiB behind");
    assert_null(strstr(text, "keen"));
    assert_string_equal(
        run_text(TOOL(driver, "streams", "--json", "--interval=30ms"), "streams.0.cause"),
        "slow-subscriber");

    AWAIT(reader_has_all(pair.reader, pair.writer));
    await_well(driver);
}

static void a_spy_stops_polling(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct reader *spy = reader_add(connect_as(driver, "recorder"), "aeron-spy:" UDP, 1);
    struct reader *reader = subscribe(driver, UDP, 1);
    struct writer *writer = publish(driver, UDP, 1);
    TRANSFER(writer, 1, reader, spy);
    TRANSFER(writer, 1, reader);
    assert_contains(await_said(driver, "slow-subscriber", "recorder"), "Spy subscription ");
}

static void an_untethered_subscriber_is_reported_as_cut_off_with_what_it_missed(void)
{
    struct skuad *driver =
        SKUAD("aeron.untethered.window.limit.timeout=200ms", "aeron.untethered.linger.timeout=20ms",
              "aeron.untethered.resting.timeout=1000s");
    struct reader *idle = reader_add(connect_as(driver, "idle"), IPC "?tether=false", 1);
    struct pair pair = {publish(driver, IPC, 1), subscribe(driver, IPC, 1)};
    AWAIT(stream_step(pair.writer, pair.reader) && idle->images_lost == 1);
    assert_flows(pair);

    int64_t missed = skua_publication_position(pair.writer->publication);
    const char *text = await_said(driver, "subscriber-cut-off",
                                  format("It has missed %s.", text_rounded_size(missed).text));
    assert_contains(text, " of idle (client ");
    assert_string_equal(said(driver, "slow-subscriber"), "");
}

static void an_untethered_subscriber_is_not_advised_to_become_one(void)
{
    struct skuad *driver = SKUAD("aeron.untethered.window.limit.timeout=1000s");
    struct reader *idle = subscribe(driver, IPC "?tether=false", 1);
    struct writer *writer = publish(driver, IPC, 1);
    TRANSFER(writer, 1, idle);
    AWAIT(writer_offer(writer, MANY) == 0);
    assert_null(strstr(await_said(driver, "slow-subscriber", "will cut it off"), "tether=false"));
}

static void a_remote_receiver_is_the_slow_one(void)
{
    struct skuad *from = SKUAD(NULL);
    struct skuad *to = SKUAD(NULL);
    struct writer *writer = publish(from, CAST "|fc=min", 1);
    struct reader *keen = subscribe(to, MEMBER(4021), 1);
    struct reader *slow = reader_add(connect_as(to, "sluggish"), MEMBER(4022), 1);
    TRANSFER(writer, 1, keen, slow);

    AWAIT(stream_step(writer, keen) &&
          strstr(said(from, "slow-receiver"), "at 127.0.0.1:4022 has not"));
    await_said(to, "slow-subscriber", "sluggish");
}

static void a_publisher_leaves_a_claim_unfinished(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct pair pair = pair_start(driver, driver, IPC, 1);
    void *data;
    AWAIT(skua_publication_claim(pair.writer->publication, 8, &data) > 0);
    reader_poll(pair.reader); /* The claim may have padded to the end of a term. */
    await_said(driver, "unfinished-message", "has not finished");
    assert_string_equal(said(driver, "slow-subscriber"), "");
    skua_publication_abort(pair.writer->publication, data);
    reader_poll(pair.reader);
    await_well(driver);
}

static void the_driver_does_not_raise_a_limit(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct pair pair = pair_start(driver, driver, IPC, 1);
    kill(driver->pid, SIGSTOP);
    AWAIT(writer_offer(pair.writer, MANY) == 0 && reader_has_all(pair.reader, pair.writer));
    await_said(driver, "slow-driver", "has not raised");
    kill(driver->pid, SIGCONT);
    await_well(driver);
}

static void storage_is_full(void)
{
    const char *volume = sandbox_mount(64 * MIB);
    struct skuad *driver = skuad_start(&(struct skuad_options){.dir = format("%s/driver", volume)});
    driver->errors_expected = true;
    /* Over UDP what was sent is kept for repairs, so a young log has nothing to give back. */
    struct pair pair = pair_start(driver, SKUAD(NULL), UDP "|term-length=8m", 1);
    assert_status(RUN("dd", "if=/dev/zero", format("of=%s/filler", volume), "bs=64k"), 1);

    AWAIT(stream_step(pair.writer, pair.reader) && skuad_system(driver, SYSTEM_ERRORS) > 0);
    await_said(driver, "storage-full", "Its log cannot get storage");
    unlink(format("%s/filler", volume));
    assert_flows(pair);
}

static void the_window_is_larger_than_the_kernel_allows(void)
{
    struct os_socket_limits limits;
    os_socket_limits(&limits);
    int64_t window = 64 * KIB;
    while (window <= limits.receive_max && window < 512 * MIB)
        window *= 2;
    struct skuad *driver = SKUAD(NULL);
    driver->errors_expected = true;
    subscribe(driver, format(UDP "|rcv-wnd=%jd|so-rcvbuf=%jd", window, window), 1);
    publish(driver, format(UDP "|term-length=%jd", 2 * window), 1);
    assert_contains(
        await_said(driver, "small-buffer", format("sysctl -w net.core.rmem_max=%jd", window)),
        "dropped 0 datagrams");
}

static void the_kernel_drops_datagrams(void)
{
    struct skuad *from = SKUAD("skua.udp.gso=false");
    struct skuad *to = SKUAD(NULL);
    struct reader *reader = subscribe(to, UDP "|rcv-wnd=32k|so-rcvbuf=32k", 1);
    struct writer *writer = publish(from, UDP "|mtu=96", 1);
    TRANSFER(writer, 1, reader);

    /* The kernel charges each small datagram many times its length. */
    kill(to->pid, SIGSTOP);
    AWAIT(writer_offer(writer, MANY) >= 0 &&
          skuad_sum(from, COUNTER_TYPE_SENDER_POSITION) > 24 * KIB);
    kill(to->pid, SIGCONT);
    AWAIT(reader_has_all(reader, writer));
    const char *text =
        await_said(to, "small-buffer", "The window is 32 KiB and the socket buffer 32 KiB");
    assert_null(strstr(text, "dropped 0 "));
    assert_contains(text, "net.core.rmem_max");
}

static void the_network_drops_datagrams(void)
{
    struct skuad *from = SKUAD(NULL);
    struct skuad *to = SKUAD(TENTH_LOST);
    struct pair pair = pair_start(from, to, UDP, 1);
    await_said(to, "network-loss", "go missing before they reach this socket");

    struct run *run = TOOL_START(from, NULL, "why");
    AWAIT(stream_step(pair.writer, pair.reader) && run_has_ended(run));
    assert_contains(run_output(run), "Receivers miss datagrams");
}

static void a_gap_is_never_repaired(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct pair pair = pair_start(driver, driver, UDP "|mtu=4k", 1);
    AWAIT(skuad_sum(driver, COUNTER_TYPE_RECEIVER_POSITION) ==
          skua_publication_position(pair.writer->publication));
    assert_status(RUN("nft", "add table ip path; add chain ip path input { type filter hook input "
                             "priority 0; }; add rule ip path input udp length > 1500 drop"),
                  0);
    static const char large[3000];
    AWAIT(skua_publication_offer(pair.writer->publication, large, sizeof large) > 0);
    AWAIT(reader_poll(pair.reader) == 0 && *said(driver, "unrepaired-gap"));
    assert_status(RUN("nft", "delete table ip path"), 0);
}

SYSTEM_MAIN(TEST(it_says_nothing_of_healthy_streams),
            TEST(publisher_and_subscriber_differ_in_the_stream_id),
            TEST(an_unwanted_stream_shows_beside_a_healthy_one),
            TEST(an_mtu_above_the_window_is_told_at_both_ends), TEST(nobody_is_at_the_other_end),
            TEST(a_name_does_not_resolve), TEST(a_group_is_below_its_minimum),
            TEST(one_of_several_subscribers_stops_polling), TEST(a_spy_stops_polling),
            TEST(an_untethered_subscriber_is_reported_as_cut_off_with_what_it_missed),
            TEST(an_untethered_subscriber_is_not_advised_to_become_one),
            TEST(a_remote_receiver_is_the_slow_one), TEST(a_publisher_leaves_a_claim_unfinished),
            TEST(the_driver_does_not_raise_a_limit), TEST(storage_is_full),
            TEST(the_window_is_larger_than_the_kernel_allows), TEST(the_kernel_drops_datagrams),
            TEST(the_network_drops_datagrams), TEST(a_gap_is_never_repaired))
