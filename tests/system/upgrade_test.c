/* Released drivers, built from this repository's history, beside the current one: they exchange
 * streams, and each release hands over to the current build. "The release" is the first. */

#include "support/system.h"
#include "support/take_over.h"

#include "os/file.h"
#include "security/peers.h"
#include "shm/history.h"

#include <sys/stat.h>
#include <unistd.h>

#define GROUP "aeron:udp?endpoint=239.1.1.1:4030|interface=127.0.0.1|fc=min"
#define REPLIES "aeron:udp?control=127.0.0.1:4020|control-mode=response"

struct streams {
    struct pair pairs[16];
    size_t count;
};

static struct skuad *start_release(void)
{
    return skuad_start(&(struct skuad_options){.program = FIRST_RELEASE});
}

static struct pair add_stream(struct streams *streams, struct writer *writer, struct reader *reader)
{
    assert_true(streams->count < COUNT_OF(streams->pairs));
    TRANSFER(writer, MANY, reader);
    return streams->pairs[streams->count++] = (struct pair){writer, reader};
}

static void add_destination_streams(struct streams *streams, struct skuad *a, struct skuad *b)
{
    struct reader *wildcard = subscribe(b, "aeron:udp?endpoint=127.0.0.1:0", 5);
    struct writer *manual = publish(a, "aeron:udp?control-mode=manual", 5);
    assert_ok(skua_publication_add_destination(
        manual->publication, format("aeron:udp?endpoint=%s", reader_address(wildcard)), 0, NULL));
    add_stream(streams, manual, wildcard);

    const char *const path = "aeron:udp?endpoint=127.0.0.1:4004";
    struct reader *merged = subscribe(b, "aeron:udp?control-mode=manual", 6);
    assert_ok(skua_subscription_add_destination(merged->subscription, path, 0, NULL));
    add_stream(streams, publish(a, path, 6), merged);

    add_stream(streams, publish(a, "aeron:udp?control=127.0.0.1:4010|control-mode=dynamic", 7),
               subscribe(b, "aeron:udp?control=127.0.0.1:4010", 7));
}

static void add_response_streams(struct streams *streams, struct skuad *a, struct skuad *b)
{
    struct reader *answers = subscribe(a, REPLIES, 9);
    int64_t answers_id = skua_subscription_registration_id(answers->subscription);
    struct pair request =
        add_stream(streams, publish(a, format(UDP "|response-correlation-id=%ld", answers_id), 8),
                   subscribe(b, UDP, 8));
    int64_t image_id = skua_image_id(reader_image(request.reader));
    add_stream(streams, publish(b, format(REPLIES "|response-correlation-id=%ld", image_id), 9),
               answers);
}

static struct streams start_every_shape(struct skuad *a, struct skuad *b)
{
    const char *const back = "aeron:udp?endpoint=[::1]:4002";
    struct streams streams = {0};
    add_stream(&streams, publish(a, IPC, 1), subscribe(a, IPC, 1));
    add_stream(&streams, publish(a, UDP, 2), subscribe(b, UDP, 2));
    add_stream(&streams, publish(b, back, 3), subscribe(a, back, 3));
    add_stream(&streams, publish(a, GROUP, 4), subscribe(b, GROUP, 4));
    add_destination_streams(&streams, a, b);
    add_response_streams(&streams, a, b);
    return streams;
}

static void assert_all_flow(const struct streams *streams)
{
    for (const struct pair *pair = streams->pairs; pair < streams->pairs + streams->count; pair++) {
        assert_true(writer_is_connected(pair->writer));
        assert_flows(*pair);
        assert_undisturbed(pair->reader);
    }
}

/* Messages are under way, and some lie unread, while the driver is replaced. */
static void upgrade(struct skuad *driver, enum how how, const struct streams *streams)
{
    for (size_t i = 0; i < streams->count; i++)
        writer_offer(streams->pairs[i].writer, 20);
    skuad_replace(driver, how, TAKE_OVER(driver, NULL));
    assert_all_flow(streams);
}

static void upgrade_both(enum how how, bool is_sender_first)
{
    struct skuad *a = start_release(), *b = start_release();
    struct streams streams = start_every_shape(a, b);
    upgrade(is_sender_first ? a : b, how, &streams);
    upgrade(is_sender_first ? b : a, how, &streams);
    const char *const new_files[] = {"skua-peers.dat", "skua-history.dat", "skua-orders.dat"};
    for (size_t i = 0; i < COUNT_OF(new_files); i++)
        assert_int_equal(access(format("%s/%s", a->dir, new_files[i]), W_OK), 0);
    /* What the current build made of the release's state must last through its own crash too. */
    upgrade(a, KILLED, &streams);
    upgrade(b, KILLED, &streams);
}

static void a_running_release_hands_over(void)
{
    upgrade_both(LIVE, true);
}

static void a_running_release_hands_over_receiver_first(void)
{
    upgrade_both(LIVE, false);
}

static void a_killed_release_is_recovered(void)
{
    upgrade_both(KILLED, true);
}

static void a_killed_release_is_recovered_receiver_first(void)
{
    upgrade_both(KILLED, false);
}

static void the_release_sends_to_the_current_build_under_loss(void)
{
    struct streams streams = start_every_shape(start_release(), SKUAD(TENTH_LOST));
    assert_all_flow(&streams);
}

static void the_current_build_sends_to_the_release_under_loss(void)
{
    struct skuad *release =
        skuad_start(&(struct skuad_options){.program = FIRST_RELEASE, .settings = {TENTH_LOST}});
    struct streams streams = start_every_shape(SKUAD(NULL), release);
    assert_all_flow(&streams);
}

/* The release reserved a window of 1 MiB and the longest message for each, and no more. */
static void idle_logs_of_the_release_can_burst_and_go_round(void)
{
    struct skuad *driver = start_release();
    struct pair ipc = pair_start(driver, driver, IPC "?term-length=16m", 1);
    struct pair udp = pair_start(driver, driver, UDP "|term-length=16m", 2);
    skuad_replace(driver, LIVE, TAKE_OVER(driver, NULL));

    struct skua_publication *idle = ipc.writer->publication;
    AWAIT(skua_publication_limit(idle) - skua_publication_position(idle) > 6 * MIB);
    TRANSFER(ipc.writer, 130 * MANY, ipc.reader);
    TRANSFER(udp.writer, 130 * MANY, udp.reader);
    assert_undisturbed(ipc.reader);
    assert_undisturbed(udp.reader);
}

#define SEALING "skua.security.key=/dev/shm/host.key", "skua.security.peers=/dev/shm/peers"

static void make_key(void)
{
    struct error err;
    unlink("/dev/shm/host.key");
    assert_int_equal(os_identity_create("/dev/shm/host.key", &err), 0);
    assert_true(file_write("/dev/shm/peers", "# A driver trusts its own key.\n"));
    assert_int_equal(chmod("/dev/shm/peers", 0644), 0);
}

/* It is given the same settings, which it would ignore, and so carry on in plain text. */
static void assert_release_refuses(const struct skuad *driver)
{
    struct skuad_options *release = TAKE_OVER(driver, SEALING);
    release->program = FIRST_RELEASE;
    assert_contains(skuad_fail_to_start(release), "its state is of version 2");
}

static void the_release_neither_takes_over_nor_recovers_a_driver_that_seals(void)
{
    make_key();
    struct skuad *driver = SKUAD(SEALING);
    assert_release_refuses(driver); /* Even before there is any stream. */
    struct pair pair = pair_start(driver, driver, UDP, 1);
    assert_release_refuses(driver);
    assert_flows(pair);

    skuad_kill(driver, SIGKILL);
    assert_release_refuses(driver);
    skuad_replace(driver, KILLED, TAKE_OVER(driver, SEALING));
    assert_flows(pair);
    assert_undisturbed(pair.reader);
}

static void the_release_does_not_start_cold_where_a_driver_has_sealed(void)
{
    make_key();
    struct skuad *driver = SKUAD(SEALING);
    struct skuad_options options = {.dir = driver->dir, .settings = {SEALING}};
    struct skuad_options release = options;
    release.program = FIRST_RELEASE;
    assert_int_equal(skuad_stop(driver, SIGTERM), 0);
    assert_contains(skuad_fail_to_start(&release), "older-releases-must-not-start");

    /* A start that fails is the likeliest reason for going back. */
    assert_int_equal(chmod("/dev/shm/host.key", 0644), 0);
    assert_contains(skuad_fail_to_start(&options), "chmod 600");
    assert_contains(skuad_fail_to_start(&release), "older-releases-must-not-start");

    options.settings[2] = "skua.security.mode=off";
    assert_int_equal(skuad_stop(skuad_start(&options), SIGTERM), 0);
    skuad_start(&release);
}

#define ONLY_SEALED "aeron.udp.channel.transport.bindings.media=sealed"

static void one_setting_keeps_the_release_out_of_a_new_directory_too(void)
{
    make_key();
    assert_contains(skuad_fail_to_start(&(struct skuad_options){
                        .program = FIRST_RELEASE, .settings = {SEALING, ONLY_SEALED}}),
                    "bindings.media=sealed");
    assert_contains(skuad_fail_to_start(&(struct skuad_options){.settings = {ONLY_SEALED}}),
                    "would send plain text");
    struct skuad *driver = SKUAD(SEALING, ONLY_SEALED);
    pair_start(driver, driver, UDP, 1);
}

static int64_t count_history(const struct skuad *driver, enum history_kind kind)
{
    struct os_mapping file;
    struct history history;
    struct error err;
    history_entries entries = {0};
    int64_t count = 0;
    assert_int_equal(
        os_file_map(format("%s/" HISTORY_FILE_NAME, driver->dir), OS_READ_ONLY, &file, &err), 0);
    assert_true(history_attach(&history, file.bytes, file.length));
    history_read(&history, 0, &entries);
    ARRAY_EACH (const struct history_entry, entry, &entries)
        count += entry->kind == (int32_t)kind;
    ARRAY_FREE(&entries);
    os_file_unmap(&file);
    return count;
}

/* The successors are given no settings, so they must read those that the release has kept. One
 * driver is replaced after the other, so each release also sends to the other. */
static void upgrade_later_release(const char *program, enum how how, bool seals)
{
    struct skuad_options options = {.program = program, .settings = {"aeron.mtu.length=1344"}};
    if (seals) {
        make_key();
        options = (struct skuad_options){.program = program,
                                         .settings = {"aeron.mtu.length=1344", SEALING}};
    }
    struct skuad *drivers[] = {skuad_start(&options), skuad_start(&options)};
    struct streams streams = start_every_shape(drivers[0], drivers[1]);
    for (size_t i = 0; i < COUNT_OF(drivers); i++) {
        struct skuad *driver = drivers[i];
        int64_t opened = count_history(driver, HISTORY_IMAGE_OPENED);
        for (size_t stream = 0; stream < streams.count; stream++)
            writer_offer(streams.pairs[stream].writer, 20);
        skuad_replace(driver, how,
                      &(struct skuad_options){.dir = driver->dir,
                                              .arguments = {"--take-over"},
                                              .own_lengths = true,
                                              .own_timers = true});
        assert_all_flow(&streams);
        assert_contains(skuad_output(driver), "setting kept: aeron.mtu.length=1344");
        assert_int_equal(skuad_said(driver, "setting kept: skua.security.key"), seals);
        assert_true(opened > 0 && count_history(driver, HISTORY_IMAGE_OPENED) == opened);
    }
}

static void the_second_release_hands_over(void)
{
    upgrade_later_release(SECOND_RELEASE, LIVE, false);
}

static void the_second_release_is_recovered(void)
{
    upgrade_later_release(SECOND_RELEASE, KILLED, false);
}

static void the_second_release_hands_over_sealed_streams(void)
{
    upgrade_later_release(SECOND_RELEASE, LIVE, true);
}

static void the_second_release_is_recovered_with_sealed_streams(void)
{
    upgrade_later_release(SECOND_RELEASE, KILLED, true);
}

static void the_third_release_hands_over(void)
{
    upgrade_later_release(THIRD_RELEASE, LIVE, false);
}

static void the_third_release_is_recovered(void)
{
    upgrade_later_release(THIRD_RELEASE, KILLED, false);
}

static void the_third_release_hands_over_sealed_streams(void)
{
    upgrade_later_release(THIRD_RELEASE, LIVE, true);
}

static void the_third_release_is_recovered_with_sealed_streams(void)
{
    upgrade_later_release(THIRD_RELEASE, KILLED, true);
}

SYSTEM_MAIN(TEST(the_third_release_hands_over), TEST(the_third_release_is_recovered),
            TEST(the_third_release_hands_over_sealed_streams),
            TEST(the_third_release_is_recovered_with_sealed_streams),
            TEST(the_second_release_hands_over), TEST(the_second_release_is_recovered),
            TEST(the_second_release_hands_over_sealed_streams),
            TEST(the_second_release_is_recovered_with_sealed_streams),
            TEST(the_release_does_not_start_cold_where_a_driver_has_sealed),
            TEST(one_setting_keeps_the_release_out_of_a_new_directory_too),
            TEST(the_release_neither_takes_over_nor_recovers_a_driver_that_seals),
            TEST(idle_logs_of_the_release_can_burst_and_go_round),
            TEST(a_running_release_hands_over), TEST(a_running_release_hands_over_receiver_first),
            TEST(a_killed_release_is_recovered), TEST(a_killed_release_is_recovered_receiver_first),
            TEST(the_release_sends_to_the_current_build_under_loss),
            TEST(the_current_build_sends_to_the_release_under_loss))
