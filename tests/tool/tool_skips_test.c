/* Bytes that subscribers never got are counted exactly, whatever the reason, and are remembered. */
#include "run.h"

#include "support/hosts.h"
#include "support/raw_client.h"
#include "support/take_over.h"

#include <unistd.h>

#define SHORT_LIVENESS "aeron.image.liveness.timeout=700ms"
#define FAR_UDP "aeron:udp?endpoint=" FAR_ADDRESS ":4000"
#define CAST "aeron:udp?control=127.0.0.1:4010|control-mode=dynamic"
#define MESSAGE_LENGTH 96
#define FRAME_LENGTH 128 /* It divides a term, so a stream has no padding. */

/* A stream of equal messages, in which what was missed follows from two counts. */
struct tally {
    struct skua_publication *publication;
    struct reader *reader;
    int64_t offered, received, last;
};

static void count(void *context, const void *data, size_t length, const struct skua_header *header)
{
    struct tally *tally = context;
    (void)length, (void)header;
    memcpy(&tally->last, data, sizeof tally->last);
    tally->received++;
}

static bool offer(struct tally *tally)
{
    int64_t message[MESSAGE_LENGTH / 8] = {tally->offered + 1};
    bool is_taken = skua_publication_offer(tally->publication, message, sizeof message) > 0;
    tally->offered += is_taken;
    return is_taken;
}

static bool has_last(struct tally *tally)
{
    while (skua_subscription_poll(tally->reader->subscription, count, tally, 1000) > 0)
        continue;
    return tally->last == tally->offered;
}

/* Sends a message, and waits until that or a later one has been received. */
static void catch_up(struct tally *tally)
{
    AWAIT(offer(tally) || (has_last(tally) && false));
    AWAIT(has_last(tally));
}

static struct tally tally_start(struct writer *writer, struct reader *reader)
{
    struct tally tally = {.publication = writer->publication, .reader = reader};
    AWAIT(reader_sees(reader, writer));
    catch_up(&tally);
    return tally;
}

static void assert_skipped(struct skuad *driver, const struct tally *tally, const char *reason)
{
    int64_t length = (tally->offered - tally->received) * FRAME_LENGTH;
    assert_true(length > 0);
    AWAIT(run_number(TOOL(driver, "loss", "--json"), "losses.0.skipped_bytes") == (double)length);
    struct run *loss = TOOL(driver, "loss", "--json");
    assert_string_equal(run_text(loss, "losses.0.skips.0.reason"), reason);
    assert_null(run_json(loss, "losses.1"));
    assert_contains(run_output(TOOL(driver, "loss")), " bytes SKIPPED, from 20");
    AWAIT(skuad_said(driver, "warning: skipped "));
    run_item(TOOL(driver, "events", "--json"), "events", "kind", "skipped");
}

static bool has_event(struct skuad *driver, const char *kind)
{
    return strstr(run_output(TOOL(driver, "events")), format(" %s ", kind));
}

/* The receiver's driver is killed during the outage, and must still know where it had got to. */
static void an_outage_in_one_direction_is_counted_and_outlives_the_image(void)
{
    hosts_open();
    struct skuad *near = SKUAD(NULL);
    host_enter(FAR);
    struct skuad *far = SKUAD(SHORT_LIVENESS);
    struct tally tally = tally_start(publish(near, FAR_UDP, 7), subscribe(far, FAR_UDP, 7));
    assert_string_equal(run_output(TOOL(far, "loss")), "No loss.\n");

    host_enter(NEAR);
    assert_status(RUN("ip", "neighbour", "replace", FAR_ADDRESS, "lladdr", "02:00:00:00:00:99",
                      "dev", "eth0"),
                  0);
    for (int i = 0; i < 100; i++)
        AWAIT(offer(&tally));
    AWAIT(has_event(far, "image-timed-out"));
    assert_contains(run_output(TOOL(far, "loss")), "Images have timed out: 1.");
    host_enter(FAR);
    skuad_replace(far, KILLED, TAKE_OVER(far, NULL));
    AWAIT(tally.reader->images_lost == 1);

    host_enter(NEAR);
    assert_status(RUN("ip", "neighbour", "del", FAR_ADDRESS, "dev", "eth0"), 0);
    AWAIT(tally.reader->images_gained == 2);
    catch_up(&tally);
    assert_skipped(far, &tally, "silence");
    struct run *streams = TOOL(far, "streams", "--json", "--interval=0");
    assert_int_equal(run_number(streams, "streams.0.skipped_bytes"), 100 * FRAME_LENGTH);

    skuad_await_empty(far);
    assert_skipped(far, &tally, "silence");
    assert_contains(run_text(TOOL(far, "loss", "--json"), "losses.0.source"), NEAR_ADDRESS ":");
}

static void a_receiver_that_a_cast_leaves_behind_is_told_so(void)
{
    struct skuad *sender = SKUAD(NULL), *slow = SKUAD(SHORT_LIVENESS);
    struct writer *writer = publish(sender, CAST "|fc=max", 7);
    struct tally fast = {.reader = subscribe(sender, CAST "|endpoint=127.0.0.1:4012", 7)};
    AWAIT(reader_sees(fast.reader, writer));
    struct tally tally = tally_start(writer, subscribe(slow, CAST "|endpoint=127.0.0.1:4014", 7));
    while (tally.offered < 3000)
        AWAIT(offer(&tally) || (has_last(&fast) && false));
    fast.offered = tally.offered;
    AWAIT(has_last(&fast));

    AWAIT(strstr(run_output(TOOL(slow, "events")), "the sender went on without this receiver"));
    AWAIT(has_last(&tally) || tally.reader->images_gained == 2);
    catch_up(&tally);
    assert_skipped(slow, &tally, "overrun");
    assert_null(strstr(run_output(TOOL(sender, "loss")), "SKIPPED"));
}

static void repaired_bytes_are_not_skipped_but_padded_ones_are(void)
{
    struct skuad *sender = SKUAD(NULL), *driver = SKUAD(TENTH_LOST), *other = SKUAD(TENTH_LOST);
    pair_start(sender, other, OTHER_UDP, 7);
    struct run *loss = TOOL(other, "loss", "--json");
    assert_true(run_number(loss, "losses.0.lost_bytes") > 0);
    assert_int_equal(run_number(loss, "losses.0.skipped_bytes"), 0);

    struct tally tally = {.publication = publish(sender, UDP, 7)->publication,
                          .reader = subscribe(driver, UDP "|reliable=false", 7)};
    AWAIT(tally.reader->images_gained == 1);
    while (tally.offered < 2000)
        AWAIT(offer(&tally) || (has_last(&tally) && false));
    AWAIT((has_last(&tally), skuad_sum(driver, COUNTER_TYPE_SUBSCRIBER_POSITION)) ==
          tally.offered * FRAME_LENGTH);
    assert_skipped(driver, &tally, "unreliable");
}

static void an_untethered_reader_that_is_cut_off_is_told_what_it_missed(void)
{
    struct skuad *driver =
        SKUAD("aeron.untethered.window.limit.timeout=300ms", "aeron.untethered.linger.timeout=10ms",
              "aeron.untethered.resting.timeout=300ms");
    struct writer *writer = publish(driver, IPC, 7);
    struct tally fast = {.reader = subscribe(driver, IPC, 7)};
    struct tally tally =
        tally_start(writer, reader_add(connect_as(driver, AWKWARD_NAME), IPC "?tether=false", 7));
    while (tally.offered < 1000)
        AWAIT(offer(&tally) || (has_last(&fast) && false));
    AWAIT((has_last(&fast), tally.reader->images_gained == 2));
    catch_up(&tally);
    assert_skipped(driver, &tally, "untethered");

    const char *events = run_output(TOOL(driver, "events", "--stream=7"));
    assert_contains(events, ": " AWKWARD_NAME_CLEANED " (client ");
    assert_contains(events, " was cut off, being untethered");
    assert_contains(events, " joined again after it was cut off, and missed ");
}

static void what_is_sent_to_a_rejected_image_is_counted(void)
{
    struct skuad *sender = SKUAD(NULL), *driver = SKUAD(SHORT_LIVENESS);
    struct writer *writer = publish(sender, CAST "|fc=max", 7);
    struct tally fast = {.reader = subscribe(sender, CAST "|endpoint=127.0.0.1:4012", 7)};
    AWAIT(reader_sees(fast.reader, writer));
    struct tally tally = tally_start(writer, subscribe(driver, CAST "|endpoint=127.0.0.1:4014", 7));
    sender->errors_expected = driver->errors_expected = true;
    assert_int_equal(skua_image_reject(reader_image(tally.reader), "not now"), 0);
    AWAIT(skuad_logged(sender, "not now"));
    while (tally.offered < 100)
        AWAIT(offer(&tally));
    fast.offered = tally.offered;
    AWAIT(has_last(&fast));

    AWAIT(tally.reader->images_gained == 2);
    catch_up(&tally);
    assert_skipped(driver, &tally, "rejected");
}

/* The subscriber maps nothing, or the truncation would end the test. */
static void what_a_truncated_log_held_is_counted(void)
{
    struct skuad *sender = SKUAD(NULL), *driver = SKUAD(NULL);
    struct raw_client victim;
    raw_open(&victim, driver);
    raw_add(&victim, COMMAND_ADD_SUBSCRIPTION, UDP, 7);
    struct tally tally = {.publication = publish(sender, UDP, 7)->publication};
    struct field log = raw_await(&victim, EVENT_IMAGE_AVAILABLE)->log_path;
    char *path = strndup(log.data, (size_t)log.length);
    while (tally.offered < 100)
        AWAIT(offer(&tally));
    AWAIT(skuad_sum(driver, COUNTER_TYPE_RECEIVER_POSITION) == tally.offered * FRAME_LENGTH);

    assert_int_equal(truncate(path, 0), 0);
    free(path);
    AWAIT(offer(&tally));
    AWAIT(skuad_logged(driver, "has been truncated"));
    raw_await(&victim, EVENT_IMAGE_AVAILABLE);
    assert_skipped(driver, &tally, "bad-log");
    raw_close(&victim);
}

static void a_later_subscriber_has_missed_nothing(void)
{
    struct skuad *driver = SKUAD(SHORT_LIVENESS);
    subscribe(driver, UDP, 8); /* It keeps the endpoint open. */
    struct skua_client *client = connect_as(driver, "first");
    struct reader *reader = reader_add(client, UDP, 7);
    struct peer *peer = peer_open(0, UDP_PORT);
    struct wire_setup setup = peer_setup(1, 7);
    AWAIT(peer_connect(peer, &setup));
    AWAIT(reader->images_lost == 1);
    skuad_disconnect(driver, client);
    AWAIT(has_event(driver, "client-closed"));

    reader = subscribe(driver, UDP, 7);
    setup.term_offset = 4096;
    AWAIT((peer_connect(peer, &setup), reader->images_gained == 1));
    assert_null(run_json(TOOL(driver, "loss", "--json"), "losses.0"));
}

SYSTEM_MAIN(TEST(an_outage_in_one_direction_is_counted_and_outlives_the_image),
            TEST(a_receiver_that_a_cast_leaves_behind_is_told_so),
            TEST(repaired_bytes_are_not_skipped_but_padded_ones_are),
            TEST(an_untethered_reader_that_is_cut_off_is_told_what_it_missed),
            TEST(what_is_sent_to_a_rejected_image_is_counted),
            TEST(what_a_truncated_log_held_is_counted), TEST(a_later_subscriber_has_missed_nothing))
