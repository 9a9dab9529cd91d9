/* A start in the directory of a driver that has died or hangs, with or without --take-over. */
#include "support/system.h"
#include "support/take_over.h"

#include "driver/takeover/journal/format.h"
#include "os/file.h"
#include "os/poller.h"

#include <skua/driver.h>

#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/wait.h>
#include <unistd.h>

#define PLAIN(driver, ...) \
    (&(struct skuad_options){.dir = (driver)->dir, .settings = {__VA_ARGS__}})

static void a_plain_start_recovers_the_clients(void)
{
    struct skuad *from = SKUAD(NULL), *to = SKUAD(NULL);
    struct pair pair = pair_start(from, to, UDP, 1);
    skuad_kill(from, SIGKILL);
    assert_int_equal(writer_offer(pair.writer, 5), 5);
    skuad_replace(from, KILLED, PLAIN(from, NULL));
    skuad_replace(to, KILLED, PLAIN(to, NULL));
    assert_flows(pair);
    assert_undisturbed(pair.reader);
}

static void a_client_that_outwaits_the_drivers_time_out_is_recovered(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct pair pair = pair_start(driver, driver, IPC, 1);
    skuad_kill(driver, SIGKILL);
    cnc_set_heartbeat(&driver->cnc, cnc_heartbeat_ms(&driver->cnc) - 11000);
    skuad_replace(driver, KILLED, TAKE_OVER(driver, NULL));
    assert_flows(pair);
}

static int watch_cnc(const struct skuad *driver)
{
    int watch = inotify_init1(IN_CLOEXEC);
    assert_return_code(
        inotify_add_watch(watch, format("%s/" CNC_FILE_NAME, driver->dir), IN_CLOSE_NOWRITE), 0);
    return watch;
}

static void a_plain_start_waits_for_a_driver_that_is_still_dying(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct error err;
    skuad_kill(driver, SIGKILL);
    int lock = os_lock_take(format("%s/skua.lock", driver->dir), &err);
    int watch = watch_cnc(driver);
    struct skuad *next = skuad_spawn(PLAIN(driver, NULL));
    AWAIT(os_wait(&watch, 1, 0));
    close(watch);
    close(lock);
    AWAIT(skuad_said(next, "is ready"));
    assert_true(skuad_said(next, "recovered the state"));
    assert_int_equal(skuad_stop(next, SIGTERM), 0);
}

static void assert_cold_start_is_noticed(const char *setting, bool damages, const char *reason)
{
    struct skuad *driver = SKUAD(NULL);
    struct writer *writer = writer_add(skuad_connect_mortal(driver), IPC, 1, 0);
    subscribe(driver, IPC, 1);
    AWAIT(writer_offer(writer, 1) == 1);
    skuad_kill(driver, SIGKILL);
    if (damages)
        assert_int_equal(truncate(format("%s/" JOURNAL_FILE_NAME, driver->dir), 0), 0);

    struct skuad *next = skuad_start(PLAIN(driver, setting));
    assert_contains(skuad_output(next), "starting cold: ");
    assert_contains(skuad_output(next), reason);
    assert_int_equal(skuad_log_count(next), 0);
    /* The writer's client has not run since, so it knows only what an offer shows. */
    assert_true(skua_publication_offer(writer->publication, "lost", 4) < 0);
    assert_true(cnc_heartbeat_ms(&driver->cnc) == CNC_HEARTBEAT_CLOSED);
    AWAIT(skua_client_status(driver->client) == SKUA_ERROR_CLOSED);
}

static void a_cold_start_says_why_and_stops_the_old_clients_at_once(void)
{
    assert_cold_start_is_noticed("aeron.dir.delete.on.start=true", false, "delete.on.start");
    assert_cold_start_is_noticed("aeron.counters.buffer.length=1m", false, "cannot change");
    assert_cold_start_is_noticed(NULL, true, "fails validation");
}

static struct skua_driver *embed(const char *directory)
{
    struct skua_driver *driver = skua_driver_new();
    skua_driver_set(driver, "aeron.dir", directory);
    skua_driver_set(driver, "aeron.counters.buffer.length", "128k");
    skua_driver_set(driver, "aeron.error.buffer.length", "128k");
    assert_int_equal(skua_driver_start(driver), 0);
    return driver;
}

static void an_embedded_driver_recovers_the_clients(void)
{
    struct skuad *dead = SKUAD(NULL);
    struct pair pair = pair_start(dead, dead, UDP, 1);
    skuad_kill(dead, SIGKILL);
    struct skua_driver *driver = embed(dead->dir);
    assert_flows(pair);
    skuad_disconnect(dead, dead->client);
    skua_driver_close(driver);
}

static int claim_session(const char *directory, struct skua_client **client)
{
    struct skua_publication *publication;
    struct skua_client_options *options = skua_client_options_new();
    skua_client_options_set_directory(options, directory);
    assert_ok(skua_connect_with(options, client));
    skua_client_options_free(options);
    return skua_publication_add(*client, IPC "?session-id=5|term-length=64k", 1, SKUA_EXCLUSIVE,
                                &publication);
}

static void an_application_that_died_with_its_driver_starts_afresh(void)
{
    const char *const directory = "/dev/shm/application";
    struct skua_client *client;
    int status = 0;
    pid_t child = fork();
    if (child == 0) {
        embed(directory);
        _exit(claim_session(directory, &client) == 0 ? 0 : 1);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);

    struct skua_driver *driver = embed(directory);
    assert_ok(claim_session(directory, &client));
    skua_client_close(client);
    skua_driver_close(driver);
}

/* The test plays the winner, which takes the lock while the loser looks at cnc.dat. */
static void the_loser_of_a_race_is_not_told_of_a_stock_driver(void)
{
    struct skuad *driver = SKUAD(NULL);
    char *lock_path = strdup(format("%s/skua.lock", driver->dir));
    struct error err;
    skuad_kill(driver, SIGKILL);
    int32_t version = atomic_exchange(&driver->cnc.header->version, 0);
    assert_int_equal(unlink(lock_path), 0);

    int watch = watch_cnc(driver);
    struct skuad *loser = skuad_spawn(TAKE_OVER(driver, NULL));
    AWAIT(os_wait(&watch, 1, 0));
    int lock = os_lock_take(lock_path, &err);
    driver->cnc.header->version = version;

    assert_int_equal(skuad_await_exit(loser), 1);
    assert_null(strstr(file_read(loser->error_path), "stock"));
    assert_contains(file_read(loser->error_path), "A Skua holds the directory");
    assert_int_equal(unlink(loser->error_path) | close(lock) | close(watch), 0);
    free(lock_path);
}

static void a_stopped_driver_is_reported_with_the_remedy(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct pair pair = pair_start(driver, driver, UDP, 1);
    kill(driver->pid, SIGSTOP);
    assert_int_equal(waitpid(driver->pid, NULL, WUNTRACED), driver->pid);

    const char *complaint = skuad_fail_to_start(TAKE_OVER(driver, NULL));
    assert_contains(complaint, "is stopped or hung");
    assert_contains(complaint, format("kill -KILL %d", driver->pid));
    skuad_replace(driver, KILLED, TAKE_OVER(driver, NULL));
    assert_flows(pair);
    assert_undisturbed(pair.reader);
}

SYSTEM_MAIN(TEST(a_plain_start_recovers_the_clients),
            TEST(a_client_that_outwaits_the_drivers_time_out_is_recovered),
            TEST(a_plain_start_waits_for_a_driver_that_is_still_dying),
            TEST(a_cold_start_says_why_and_stops_the_old_clients_at_once),
            TEST(an_embedded_driver_recovers_the_clients),
            TEST(an_application_that_died_with_its_driver_starts_afresh),
            TEST(the_loser_of_a_race_is_not_told_of_a_stock_driver),
            TEST(a_stopped_driver_is_reported_with_the_remedy))
