/* An operator evicts a subscriber from a running driver, or has it trace a stream. */
#include "run.h"
#include "why.h"

#include "support/take_over.h"

#include <sys/stat.h>

#define SHORT_LINGER "aeron.untethered.linger.timeout=20ms"
#define SHORT_REST "aeron.untethered.resting.timeout=10ms"
#define CAST "aeron:udp?control=127.0.0.1:4010|control-mode=dynamic"
#define AS_GROUP_MEMBER "setpriv", "--reuid=65534", "--regid=0", "--clear-groups"
#define PUBLIC_TOOL "/dev/shm/skua"

static void an_evicted_subscriber_loses_its_image_and_the_others_move_again(void)
{
    struct skuad *driver = SKUAD(SHORT_LINGER, SHORT_REST);
    struct reader *good = subscribe(driver, IPC, 7);
    struct pair stuck = stall_stream(driver, "sleeper", 7);
    AWAIT(reader_has_all(good, stuck.writer));
    assert_int_equal(writer_offer(stuck.writer, 1), 0);

    struct run *run = TOOL(driver, "evict", "--stream=7", "--client=sleeper");
    assert_status(run, 0);
    assert_contains(run_output(run), "The stream no longer waits for it.");
    AWAIT(stuck.reader->images_lost == 1);
    TRANSFER(stuck.writer, MANY, good);
    assert_contains(run_output(TOOL(driver, "events")), " was evicted, ");
    assert_contains(run_output(TOOL(driver, "clients")), " behind, evicted, on aeron:ipc");
    assert_status(TOOL(driver, "evict", "--client=sleeper"), 1);

    skuad_replace(driver, KILLED, TAKE_OVER(driver, NULL));
    TRANSFER(stuck.writer, MANY, good);
    assert_int_equal(stuck.reader->images_gained, 1);
    assert_undisturbed(good);
}

/* Its driver then has no reader to follow, and must let the sender go on all the same. */
static void evicting_the_only_subscriber_of_a_member_frees_the_cast(void)
{
    struct skuad *sender = SKUAD(NULL), *member = SKUAD(SHORT_LINGER, SHORT_REST);
    struct writer *writer = publish(sender, CAST "|fc=min", 7);
    struct reader *good = subscribe(sender, CAST "|endpoint=127.0.0.1:4012", 7);
    struct reader *stuck = subscribe(member, CAST "|endpoint=127.0.0.1:4014", 7);
    AWAIT(skuad_sum(sender, COUNTER_TYPE_FLOW_CONTROL_RECEIVERS) == 2);
    TRANSFER(writer, 10, good, stuck);
    AWAIT((reader_poll(good), writer_offer(writer, MANY) == 0));

    double id =
        run_number(TOOL(member, "clients", "--json"), "clients.0.subscriptions.0.subscription_id");
    assert_status(TOOL(member, "evict", format("%.0f", id)), 0);
    TRANSFER(writer, MANY, good);
    skuad_replace(member, LIVE, TAKE_OVER(member, NULL));
    TRANSFER(writer, MANY, good);
    assert_int_equal(stuck->images_lost, 1);

    struct reader *fresh = subscribe(member, CAST "|endpoint=127.0.0.1:4014", 7);
    TRANSFER(writer, MANY, good, fresh);
    assert_int_equal(stuck->images_gained, 1);
}

static void an_eviction_is_explained_apart_from_the_want_of_a_subscriber(void)
{
    struct skuad *driver = SKUAD(SHORT_LINGER, SHORT_REST);
    stall_stream(driver, "sleeper", 7);
    assert_status(TOOL(driver, "evict", "--client=sleeper"), 0);
    await_said(driver, "no-subscriber", "Nobody subscribes");

    struct run *run = WHY(driver);
    assert_string_equal(run_text(run, "diagnoses.0.cause"), "subscriber-cut-off");
    assert_string_equal(run_text(run, "diagnoses.0.trouble"), "losing");
    assert_string_equal(run_text(run, "diagnoses.1.trouble"), "unconnected");
    assert_contains(run_text(run, "diagnoses.0.remedy"), "subscribe again");
    assert_null(strstr(run_text(run, "diagnoses.0.remedy"), "tether"));
}

static void an_eviction_that_is_not_clear_is_refused(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct pair first = stall_stream(driver, "twin", 7), second = stall_stream(driver, "twin", 8);
    assert_status(TOOL(driver, "evict", "--stream=7"), 2);
    assert_status(TOOL(driver, "evict", "123456"), 1);
    struct run *run = TOOL(driver, "evict", "--client=twin");
    assert_status(run, 1);
    assert_contains(run_errors(run), "several subscribers match");
    assert_undisturbed(first.reader);
    assert_undisturbed(second.reader);
}

static void one_stream_is_traced_until_the_trace_is_turned_off(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct pair traced = pair_start(driver, driver, UDP, 7),
                other = pair_start(driver, driver, UDP, 8);
    assert_false(skuad_said(driver, "FRAME_"));
    assert_status(TOOL(driver, "trace", "on"), 2);
    assert_status(TOOL(driver, "trace", "on", "7"), 0);
    TRANSFER(other.writer, 3, other.reader);
    TRANSFER(traced.writer, 3, traced.reader);
    AWAIT(skuad_said(driver, "FRAME_OUT") && skuad_said(driver, "FRAME_IN") &&
          skuad_said(driver, " DATA ") && skuad_said(driver, " SM "));
    assert_status(TOOL(driver, "trace", "off"), 0);

    /* Lines are written in order, so once stream 9 shows, any more of stream 7 would have too. */
    TRANSFER(traced.writer, 3, traced.reader);
    pair_start(driver, driver, UDP, 9);
    assert_status(TOOL(driver, "trace", "on", "9"), 0);
    AWAIT(skuad_said(driver, " stream=9 "));
    int64_t offset = skua_publication_position(traced.writer->publication) % (64 * KIB);
    assert_false(
        skuad_said(driver, format(" offset=%jd session=%d ", (intmax_t)offset,
                                  skua_publication_session_id(traced.writer->publication))));
    assert_false(skuad_said(driver, " stream=8 "));
    assert_contains(run_output(TOOL(driver, "events")), "the trace of stream 7 was turned off");
}

static void a_user_who_may_be_a_client_may_not_give_orders(void)
{
    if (RUN(AS_GROUP_MEMBER, "true")->status != 0)
        skip();
    mode_t before = umask(0);
    struct skuad *driver = SKUAD(NULL);
    umask(before);
    struct pair pair = stall_stream(driver, "sleeper", 7);
    assert_status(RUN("install", "-m", "755", SKUA_PROGRAM, PUBLIC_TOOL), 0);
    struct run *runs[] = {
        RUN(AS_GROUP_MEMBER, PUBLIC_TOOL, "evict", "--client=sleeper", "--dir", driver->dir),
        RUN(AS_GROUP_MEMBER, PUBLIC_TOOL, "trace", "on", "7", "--dir", driver->dir)};
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        assert_status(runs[i], 1);
        assert_contains(run_errors(runs[i]), "only the driver's user or root");
    }
    assert_undisturbed(pair.reader);
    assert_status(RUN(AS_GROUP_MEMBER, PUBLIC_TOOL, "events", "--dir", driver->dir), 0);
}

SYSTEM_MAIN(TEST(an_evicted_subscriber_loses_its_image_and_the_others_move_again),
            TEST(evicting_the_only_subscriber_of_a_member_frees_the_cast),
            TEST(an_eviction_is_explained_apart_from_the_want_of_a_subscriber),
            TEST(an_eviction_that_is_not_clear_is_refused),
            TEST(one_stream_is_traced_until_the_trace_is_turned_off),
            TEST(a_user_who_may_be_a_client_may_not_give_orders))
