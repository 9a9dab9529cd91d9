/* skuad --take-over: what survives it, when it starts cold, and when it refuses. */

#include "support/system.h"
#include "support/take_over.h"

#include "driver/takeover/protocol.h"
#include "os/local.h"
#include "os/poller.h"
#include "os/process.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Replaces each driver in each way, with messages under way, and checks every stream after each. */
static void survive(struct skuad *a, struct skuad *b, const struct pair *pairs, size_t count)
{
    for (int round = 0; round < 4; round++) {
        struct skuad *driver = round % 2 ? b : a;
        for (size_t i = 0; i < count; i++)
            writer_offer(pairs[i].writer, 20);
        skuad_replace(driver, round < 2 ? LIVE : KILLED, TAKE_OVER(driver, NULL));
        for (size_t i = 0; i < count; i++) {
            assert_true(writer_is_connected(pairs[i].writer));
            assert_flows(pairs[i]);
            assert_undisturbed(pairs[i].reader);
        }
    }
}

static struct pair connect_pair(struct writer *writer, struct reader *reader)
{
    TRANSFER(writer, MANY, reader);
    return (struct pair){writer, reader};
}

static void streams_and_counters_survive(void)
{
    struct skuad *a = SKUAD(NULL), *b = SKUAD(NULL);
    struct skua_counter *counter, *fixed, *again;
    assert_ok(skua_counter_add(a->client, 1001, "key", 3, "mine", 0, &counter));
    assert_ok(skua_counter_add_static(a->client, 1002, 77, NULL, 0, "static", 0, &fixed));
    skua_counter_set(counter, 42);
    struct pair pairs[] = {pair_start(a, a, IPC, 1), pair_start(a, b, UDP, 2),
                           pair_start(b, a, "aeron:udp?endpoint=[::1]:4002", 3),
                           connect_pair(writer_add(a->client, IPC, 4, 0), subscribe(a, IPC, 4))};
    survive(a, b, pairs, COUNT_OF(pairs));

    int64_t value = 0;
    assert_ok(skua_client_read_counter(a->client, skua_counter_id(counter), &value));
    assert_int_equal(value, 42);
    assert_ok(skua_counter_add_static(a->client, 1002, 77, NULL, 0, "static", 0, &again));
    assert_int_equal(skua_counter_id(again), skua_counter_id(fixed));
    assert_int_equal(skua_publication_session_id(writer_add(a->client, IPC, 4, 0)->publication),
                     skua_publication_session_id(pairs[3].writer->publication));
    pair_start(a, b, UDP, 5);
}

static void destinations_and_wildcard_ports_survive(void)
{
    struct skuad *a = SKUAD(NULL), *b = SKUAD(NULL);
    struct reader *wildcard = subscribe(b, "aeron:udp?endpoint=127.0.0.1:0", 1);
    struct writer *manual = publish(a, "aeron:udp?control-mode=manual", 1);
    struct skua_destination *destination;
    assert_ok(skua_publication_add_destination(
        manual->publication, format("aeron:udp?endpoint=%s", reader_address(wildcard)), 0,
        &destination));
    struct reader *merged = subscribe(b, "aeron:udp?control-mode=manual", 2);
    assert_ok(skua_subscription_add_destination(merged->subscription, UDP, 0, NULL));

    struct pair pairs[] = {
        connect_pair(manual, wildcard), connect_pair(publish(a, UDP, 2), merged),
        connect_pair(publish(a, "aeron:udp?control=127.0.0.1:4010|control-mode=dynamic", 3),
                     subscribe(b, "aeron:udp?control=127.0.0.1:4010", 3))};
    survive(a, b, pairs, COUNT_OF(pairs));
    skua_destination_close(destination);
    AWAIT(!writer_is_connected(manual));
}

static void spies_and_response_channels_survive(void)
{
    struct skuad *a = SKUAD(NULL), *b = SKUAD(NULL);
    const char *const replies = "aeron:udp?control=127.0.0.1:4020|control-mode=response";
    struct reader *answers = subscribe(a, replies, 2);
    struct pair request =
        connect_pair(publish(a,
                             format(UDP "|response-correlation-id=%ld",
                                    skua_subscription_registration_id(answers->subscription)),
                             1),
                     subscribe(b, UDP, 1));
    struct writer *answerer = publish(b,
                                      format("%s|response-correlation-id=%ld", replies,
                                             skua_image_id(reader_image(request.reader))),
                                      2);

    struct pair pairs[] = {request, connect_pair(answerer, answers),
                           connect_pair(publish(a, OTHER_UDP "|ssc=true", 3),
                                        subscribe(a, "aeron-spy:" OTHER_UDP, 3))};
    survive(a, b, pairs, COUNT_OF(pairs));
}

static void min_flow_control_keeps_waiting_for_the_slow_receiver(void)
{
    const char *const group = "aeron:udp?endpoint=239.1.1.1:4000|interface=127.0.0.1|fc=min";
    struct skuad *from = SKUAD(NULL), *fast = SKUAD(NULL),
                 *slow = SKUAD("aeron.rcv.status.message.timeout=400ms");
    struct reader *quick = subscribe(fast, group, 1), *stalled = subscribe(slow, group, 1);
    struct writer *writer = publish(from, group, 1);
    TRANSFER(writer, MANY, quick, stalled);
    AWAIT(skuad_sum(from, COUNTER_TYPE_FLOW_CONTROL_RECEIVERS) == 2);

    for (enum how how = LIVE; how <= KILLED; how++) {
        AWAIT(stream_step(writer, quick) && writer_offer(writer, 1) == 0);
        skuad_replace(from, how, TAKE_OVER(from, NULL));
        int64_t enough = skuad_system(from, SYSTEM_STATUS_MESSAGES_RECEIVED) + 10;
        AWAIT(stream_step(writer, quick) &&
              skuad_system(from, SYSTEM_STATUS_MESSAGES_RECEIVED) >= enough);
        assert_true(skuad_sum(from, COUNTER_TYPE_SENDER_LIMIT) <=
                    skuad_sum(slow, COUNTER_TYPE_SUBSCRIBER_POSITION) + 32 * KIB);
        TRANSFER(writer, MANY, quick, stalled);
        assert_undisturbed(stalled);
    }
}

static void a_resting_subscriber_comes_back(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct reader *fast = subscribe(driver, IPC, 1),
                  *resting = subscribe(driver, IPC "?tether=false", 1);
    struct writer *writer = publish(
        driver, IPC "?untethered-window-limit-timeout=20ms|untethered-resting-timeout=500ms", 1);
    AWAIT(stream_step(writer, fast) && resting->images_lost == 1);
    TRANSFER(writer, MANY, fast);

    skuad_replace(driver, KILLED, TAKE_OVER(driver, NULL));
    AWAIT(resting->images_gained == 2);
    assert_undisturbed(fast);
}

static void commands_in_flight_are_answered_once(void)
{
    enum { COUNT = 200 };
    struct skuad *driver = SKUAD(NULL);
    for (enum how how = LIVE; how <= KILLED; how++) {
        struct skua_publication *publications[COUNT];
        for (int i = 0; i < COUNT; i++)
            assert_ok(skua_publication_add(driver->client,
                                           i % 2 ? IPC : "aeron:udp?endpoint=localhost:4000", i,
                                           SKUA_NO_WAIT | SKUA_EXCLUSIVE, &publications[i]));
        skuad_replace(driver, how, TAKE_OVER(driver, NULL));
        for (int i = 0; i < COUNT; i++) {
            AWAIT(skua_publication_ready(publications[i]) != 0);
            assert_ok(skua_publication_ready(publications[i]));
        }
        assert_int_equal(skuad_count(driver, COUNTER_TYPE_PUBLISHER_LIMIT), COUNT);
        assert_int_equal(skuad_log_count(driver), COUNT);
        for (int i = 0; i < COUNT; i++)
            skua_publication_close(publications[i]);
        AWAIT(skuad_log_count(driver) == 0);
    }
}

static void changed_settings_take_effect(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct pair before = pair_start(driver, driver, UDP, 1);
    skuad_replace(driver, LIVE,
                  TAKE_OVER(driver, "aeron.threading.mode=SHARED", "aeron.term.buffer.length=128k",
                            "skua.wire.extensions=false", "aeron.client.liveness.timeout=12s"));

    struct counter_info cycle;
    assert_true(counters_read(&driver->cnc.counters, SYSTEM_SENDER_MAX_CYCLE_TIME, &cycle));
    assert_contains(cycle.label, "SHARED");
    assert_int_equal(driver->cnc.header->client_liveness_timeout_ns, 12 * SECOND_NS);
    assert_int_equal(
        skua_publication_term_length(pair_start(driver, driver, UDP, 2).writer->publication),
        128 * KIB);
    assert_flows(before);
}

static void settings_that_cannot_change_are_refused(void)
{
    static const char *const settings[] = {"aeron.counters.buffer.length", "aeron.file.page.size",
                                           "aeron.loss.report.buffer.length"};
    struct skuad *driver = SKUAD(NULL);
    struct pair pair = pair_start(driver, driver, UDP, 1);

    for (size_t i = 0; i < COUNT_OF(settings); i++)
        assert_contains(skuad_fail_to_start(TAKE_OVER(driver, format("%s=2m", settings[i]))),
                        settings[i]);
    assert_contains(skuad_fail_to_start(TAKE_OVER(driver, "skua.udp.gro=false")),
                    "skua.udp.gro cannot change");
    assert_flows(pair);

    skuad_kill(driver, SIGKILL);
    assert_contains(skuad_fail_to_start(TAKE_OVER(driver, "aeron.counters.buffer.length=2m")),
                    "cannot change");
    skuad_replace(driver, KILLED, TAKE_OVER(driver, NULL));
    assert_flows(pair);
}

static void the_old_driver_carries_on_if_its_successor_fails(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct pair pair = pair_start(driver, driver, UDP, 1);

    /* One successor dies with everything in its hands, and one hangs. */
    for (int hangs = 0; hangs < 2; hangs++) {
        struct predecessor old = {.connection = -1};
        struct handed_over handed = {0};
        struct error err;
        AWAIT(predecessor_stop(&old, driver->dir, &driver->cnc, &handed, &err) == 0 ||
              (predecessor_release(&old, false), false));
        ARRAY_EACH (struct passed_socket, socket, &handed.payload.sockets)
            os_close(socket->handle);
        os_close(handed.lock);
        hand_over_payload_free(&handed.payload);
        if (hangs) {
            assert_flows(pair);
            assert_true(predecessor_ask_to_go(&old, &err) < 0);
        }
        predecessor_release(&old, false);
        assert_flows(pair);
    }
    AWAIT(skuad_said(driver, "this driver carries on"));
    assert_undisturbed(pair.reader);
    skuad_replace(driver, LIVE, TAKE_OVER(driver, NULL));
    assert_flows(pair);
}

static void another_user_cannot_take_over(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct pair pair = pair_start(driver, driver, IPC, 1);
    const char *path = format("%s/" TAKEOVER_SOCKET_NAME, driver->dir);
    AWAIT(chmod(path, 0777) == 0);

    pid_t child = fork();
    if (child == 0) {
        struct predecessor old = {.connection = -1};
        struct error err;
        _exit(setuid(65534) != 0 ? 77
              : predecessor_stop(&old, driver->dir, &driver->cnc, &(struct handed_over){0}, &err) <
                      0
                  ? 0
                  : 1);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    if (WEXITSTATUS(status) == 77)
        skip();
    assert_int_equal(status, 0);
    AWAIT(skuad_said(driver, "only the same user or root"));
    assert_flows(pair);
}

static void a_change_of_user_gets_a_warning(void)
{
    struct skuad *driver = SKUAD(NULL);
    skuad_replace(driver, LIVE, TAKE_OVER(driver, NULL));
    assert_false(skuad_said(driver, "may be unable"));
    if (chown(format("%s/" CNC_FILE_NAME, driver->dir), 65534, 65534) != 0) {
        print_message("SKIPPED: only root can give a file to another user\n");
        skip();
    }
    for (enum how how = LIVE; how <= KILLED; how++) {
        skuad_replace(driver, how, TAKE_OVER(driver, NULL));
        assert_contains(skuad_output(driver),
                        "user 65534 started the first, so clients may be unable");
    }
}

static void a_driver_that_is_still_starting_is_waited_for(void)
{
    struct skuad *driver = SKUAD(NULL);
    int32_t version = driver->cnc.header->version;
    driver->cnc.header->version = 0;
    int watch = inotify_init1(IN_CLOEXEC);
    assert_return_code(
        inotify_add_watch(watch, format("%s/" CNC_FILE_NAME, driver->dir), IN_CLOSE_WRITE), 0);
    struct skuad *next = skuad_spawn(TAKE_OVER(driver, NULL));
    AWAIT(os_wait(&watch, 1, 0)); /* It has had a look, and let go. */
    close(watch);
    driver->cnc.header->version = version;

    AWAIT(skuad_said(next, "took over from"));
    assert_int_equal(skuad_await_exit(driver), 0);
    assert_int_equal(skuad_stop(next, SIGTERM), 0);
}

/* Or the service would end up with two drivers, and the reload would never end. */
static void a_reload_never_starts_a_second_driver(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct skuad_options reload = {.arguments = {"--take-over"}, .environment = {"SKUAD_RELOAD=1"}};
    assert_contains(skuad_fail_to_start(&reload), "to change aeron.dir, restart");
    reload.dir = driver->dir;
    skuad_replace(driver, LIVE, &reload);
}

static void overwrite_state(const struct skuad *driver, off_t offset, uint32_t value)
{
    int fd = open(format("%s/" JOURNAL_FILE_NAME, driver->dir), O_WRONLY | O_CLOEXEC);
    assert_int_equal(pwrite(fd, &value, sizeof value, offset), sizeof value);
    close(fd);
}

static void a_newer_state_is_refused_and_left_alone(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct pair pair = pair_start(driver, driver, UDP, 1);
    overwrite_state(driver, offsetof(struct journal_header, version), JOURNAL_VERSION + 1);
    assert_contains(skuad_fail_to_start(TAKE_OVER(driver, NULL)), "use a newer skuad");
    assert_flows(pair);

    skuad_kill(driver, SIGKILL);
    assert_contains(skuad_fail_to_start(TAKE_OVER(driver, NULL)), "use a newer skuad");
    overwrite_state(driver, offsetof(struct journal_header, version), JOURNAL_VERSION);
    skuad_replace(driver, KILLED, TAKE_OVER(driver, NULL));
    assert_flows(pair);
}

static struct skuad *assert_starts_cold(const struct skuad_options *options, const char *reason)
{
    struct skuad *driver = skuad_start(options);
    assert_contains(skuad_output(driver), "starting cold: ");
    assert_contains(skuad_output(driver), reason);
    assert_int_equal(skuad_log_count(driver), 0);
    pair_start(driver, driver, UDP, 1);
    return driver;
}

static void with_nothing_usable_it_starts_cold_and_says_why(void)
{
    struct skuad *driver =
        assert_starts_cold(&(struct skuad_options){.arguments = {"--take-over"}}, "no Skua driver");
    skuad_stop(driver, SIGTERM);
    driver = assert_starts_cold(TAKE_OVER(driver, NULL), "was shut down");

    skuad_kill(driver, SIGKILL);
    skuad_disconnect(driver, driver->client);
    counter_set(counters_value(&driver->cnc.counters,
                               skuad_counter(driver, COUNTER_TYPE_CLIENT_HEARTBEAT).id),
                1);
    cnc_set_heartbeat(&driver->cnc, cnc_heartbeat_ms(&driver->cnc) - 11000);
    driver = assert_starts_cold(TAKE_OVER(driver, NULL), "clients have given up");

    skuad_kill(driver, SIGKILL);
    overwrite_state(driver, sizeof(struct journal_header) + sizeof(struct journal_frame), 0xDEAD);
    driver = assert_starts_cold(TAKE_OVER(driver, NULL), "skua-state.dat fails validation: ");

    skuad_replace(driver, KILLED, TAKE_OVER(driver, NULL));
    skuad_kill(driver, SIGABRT);
    assert_starts_cold(TAKE_OVER(driver, NULL), "crashed while recovering, or right after");
}

static void a_state_file_that_was_cut_short_or_replaced_is_not_recovered(void)
{
    struct skuad *driver = SKUAD(NULL);
    char *path = strdup(format("%s/" JOURNAL_FILE_NAME, driver->dir));
    struct journal_frame first;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    assert_int_equal(pread(fd, &first, sizeof first, sizeof(struct journal_header)), sizeof first);
    close(fd);
    publish(driver, IPC, 1);
    skuad_kill(driver, SIGKILL);
    assert_int_equal(
        truncate(path, (off_t)(sizeof(struct journal_header) + sizeof first + first.length + 12)),
        0);
    driver = assert_starts_cold(TAKE_OVER(driver, NULL), "lacks changes");

    skuad_kill(driver, SIGKILL);
    assert_int_equal(unlink(path), 0);
    assert_int_equal(mkfifo(path, 0600), 0);
    assert_starts_cold(TAKE_OVER(driver, NULL), "not a regular file");
    free(path);
}

static void a_waiting_subscriber_is_woken_by_the_successor(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct pair pair = pair_start(driver, driver, UDP, 1);
    int descriptor = skua_subscription_descriptor(pair.reader->subscription);
    for (enum how how = LIVE; how <= KILLED; how++) {
        AWAIT(reader_has_all(pair.reader, pair.writer) &&
              skua_subscription_arm(pair.reader->subscription) == 0);
        skuad_replace(driver, how, TAKE_OVER(driver, NULL));
        assert_false(skuad_said(driver, "cannot wake"));
        AWAIT(writer_offer(pair.writer, 1) == 1);
        AWAIT(os_wait(&descriptor, 1, 0));
    }
    assert_flows(pair);
}

/* A stock driver holds no lock, and shows only by its heartbeat. */
static void a_live_stock_driver_is_refused(void)
{
    struct skuad *driver = SKUAD(NULL);
    pair_start(driver, driver, IPC, 1);
    assert_int_equal(unlink(format("%s/skua.lock", driver->dir)), 0);
    counters_set_label(&driver->cnc.counters, SYSTEM_SOFTWARE_VERSION, "Aeron software");

    assert_contains(skuad_fail_to_start(TAKE_OVER(driver, NULL)), "not a stock one");
    assert_int_equal(skuad_log_count(driver), 1);
}

/* A name is looked up again only after 5 s of silence, so the three drivers wait together. */
static void a_name_that_moves_is_reached_once_its_route_comes(void)
{
    static const char quick_checks[] = "aeron.driver.reresolution.check.interval=20ms";
    struct skuad *senders[] = {SKUAD(quick_checks), SKUAD(quick_checks), SKUAD(quick_checks)};
    struct writer *writers[COUNT_OF(senders)];

    sandbox_set_hosts("127.0.0.2 service");
    for (size_t i = 0; i < COUNT_OF(senders); i++)
        writers[i] = publish(senders[i], "aeron:udp?endpoint=service:4000", (int32_t)i + 1);
    sandbox_set_hosts("10.77.0.2 service");
    for (size_t i = 0; i < COUNT_OF(senders); i++)
        AWAIT(skuad_logged(senders[i], "cannot connect to 10.77.0.2:4000"));
    skuad_replace(senders[1], LIVE, TAKE_OVER(senders[1], quick_checks));
    skuad_replace(senders[2], KILLED, TAKE_OVER(senders[2], quick_checks));

    assert_true(sandbox_ip("address add 10.77.0.2/32 dev lo"));
    struct skuad *to = SKUAD();
    for (size_t i = 0; i < COUNT_OF(senders); i++)
        TRANSFER(writers[i], MANY,
                 subscribe(to, "aeron:udp?endpoint=service:4000", (int32_t)i + 1));
}

SYSTEM_MAIN(
    TEST(a_name_that_moves_is_reached_once_its_route_comes), TEST(streams_and_counters_survive),
    TEST(destinations_and_wildcard_ports_survive), TEST(spies_and_response_channels_survive),
    TEST(min_flow_control_keeps_waiting_for_the_slow_receiver),
    TEST(a_resting_subscriber_comes_back), TEST(commands_in_flight_are_answered_once),
    TEST(changed_settings_take_effect), TEST(settings_that_cannot_change_are_refused),
    TEST(the_old_driver_carries_on_if_its_successor_fails), TEST(another_user_cannot_take_over),
    TEST(a_change_of_user_gets_a_warning), TEST(a_driver_that_is_still_starting_is_waited_for),
    TEST(a_reload_never_starts_a_second_driver), TEST(a_newer_state_is_refused_and_left_alone),
    TEST(with_nothing_usable_it_starts_cold_and_says_why),
    TEST(a_state_file_that_was_cut_short_or_replaced_is_not_recovered),
    TEST(a_waiting_subscriber_is_woken_by_the_successor), TEST(a_live_stock_driver_is_refused))
