#include "runtime_testing.h"

#include <skua/client.h>
#include <skua/driver.h>

#include "driver/runtime/directory.h"
#include "shm/system_counters.h"

#include <pthread.h>
#include <sched.h>

/* Hooks run on several threads at once. */
struct record {
    pthread_mutex_t lock;
    struct transcript transcript;
};

static struct record threads = {.lock = PTHREAD_MUTEX_INITIALIZER};
static struct record errors = {.lock = PTHREAD_MUTEX_INITIALIZER};
static struct record lines = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void note(void *context, const char *text)
{
    struct record *record = context;
    pthread_mutex_lock(&record->lock);
    transcript_add(&record->transcript, text);
    pthread_mutex_unlock(&record->lock);
}

static void note_thread(void *context, const char *role)
{
    cpu_set_t cpus;
    char text[64];
    sched_getaffinity(0, sizeof cpus, &cpus);
    snprintf(text, sizeof text, "%s on %d", role, CPU_COUNT(&cpus));
    note(context, text);
}

static bool has(struct record *record, const char *part)
{
    pthread_mutex_lock(&record->lock);
    bool found = strstr(record->transcript.text, part);
    pthread_mutex_unlock(&record->lock);
    return found;
}

static struct skua_driver *new_driver(void **state, const char *mode)
{
    threads.transcript.text[0] = errors.transcript.text[0] = lines.transcript.text[0] = '\0';
    struct skua_driver *driver = skua_driver_new();
    assert_succeeds(skua_driver_set(driver, "aeron.dir", path_in(state, "driver").text));
    assert_succeeds(skua_driver_set(driver, "aeron.threading.mode", mode));
    assert_succeeds(skua_driver_set(driver, "aeron.counters.buffer.length", "128k"));
    skua_driver_on_thread_start(driver, note_thread, &threads);
    skua_driver_on_error(driver, note, &errors);
    skua_driver_on_log(driver, note, &lines);
    return driver;
}

static void start(struct skua_driver *driver)
{
    if (skua_driver_start(driver) < 0)
        fail_msg("%s", skua_driver_error(driver));
}

static int invoke(void *driver)
{
    int work = skua_driver_do_work(driver);
    skua_driver_idle(driver, work);
    return work;
}

static void count_message(void *count, const void *data, size_t length,
                          const struct skua_header *header)
{
    (void)header;
    *(int *)count += length == 5 && memcmp(data, "hello", length) == 0;
}

/* `invoke` does nothing to a driver that has threads. */
static void send_one_message(struct skua_driver *driver, bool is_invoked)
{
    struct skua_client_options *options = skua_client_options_new();
    struct skua_client *client;
    struct skua_publication *publication;
    struct skua_subscription *subscription;
    skua_client_options_set_directory(options, skua_driver_directory(driver));
    skua_client_options_set_own_thread(options, !is_invoked);
    skua_client_options_on_wait(options, is_invoked ? invoke : NULL, driver);
    assert_succeeds(skua_connect_with(options, &client));
    skua_client_options_free(options);

    assert_succeeds(skua_subscription_add(client, "aeron:ipc", 1, 0, &subscription));
    assert_succeeds(skua_publication_add(client, "aeron:ipc?term-length=64k", 1, 0, &publication));
    await_with(skua_publication_offer(publication, "hello", 5) > 0, invoke(driver));
    for (int count = 0; count == 0; skua_subscription_poll(subscription, count_message, &count, 1))
        assert_int_equal(skua_subscription_wait(subscription, PATIENCE_NS), 1);

    assert_int_equal(skua_publication_add(client, "aeron:pigeon", 1, 0, &publication),
                     SKUA_ERROR_REFUSED);
    await(has(&errors, "pigeon") && has(&lines, "error: "));
    skua_client_close(client);
}

static void each_mode_starts_its_threads_and_leaves_nothing(void **state)
{
    const char *const modes[][4] = {
        {"DEDICATED", "conductor", "sender", "receiver"},
        {"SHARED_NETWORK", "conductor", "network", "worker"},
        {"SHARED", "driver", "driver", "worker"},
        {"INVOKER", "worker", "worker", "worker"},
    };
    int descriptors = count_descriptors();
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        struct skua_driver *driver = new_driver(state, modes[i][0]);
        skua_driver_set(driver, "aeron.dir.delete.on.shutdown", "true");
        start(driver);
        bool is_invoked = strcmp(modes[i][0], "INVOKER") == 0;
        assert_int_equal(skua_driver_do_work(driver) >= 0, is_invoked);
        assert_true(has(&lines, "is ready in") && has(&lines, modes[i][0]));
        send_one_message(driver, is_invoked);
        skua_driver_close(driver);

        for (size_t role = 1; role < COUNT_OF(modes[i]); role++)
            assert_true(has(&threads, modes[i][role]));
        assert_false(is_invoked && has(&threads, "driver"));
        assert_int_equal(count_entries(*state), 0);
        assert_int_equal(count_descriptors(), descriptors);
    }
}

static pthread_mutex_t stuck_hook_lock = PTHREAD_MUTEX_INITIALIZER;

static void note_when_let(void *context, const char *text)
{
    pthread_mutex_lock(&stuck_hook_lock);
    pthread_mutex_unlock(&stuck_hook_lock);
    note(context, text);
}

static void a_hook_that_is_stuck_holds_up_no_client(void **state)
{
    struct skua_driver *driver = new_driver(state, "SHARED");
    skua_driver_on_log(driver, note_when_let, &lines);
    start(driver);
    struct skua_client_options *options = skua_client_options_new();
    struct skua_client *client;
    struct skua_publication *publication;
    skua_client_options_set_directory(options, skua_driver_directory(driver));
    assert_succeeds(skua_connect_with(options, &client));
    skua_client_options_free(options);

    pthread_mutex_lock(&stuck_hook_lock);
    int first = skua_publication_add(client, "aeron:pigeon", 1, 0, &publication);
    int second = skua_publication_add(client, "aeron:owl", 1, 0, &publication);
    pthread_mutex_unlock(&stuck_hook_lock);
    skua_client_close(client);
    skua_driver_close(driver);
    assert_int_equal(first, SKUA_ERROR_REFUSED);
    assert_int_equal(second, SKUA_ERROR_REFUSED);
    assert_true(has(&lines, "owl") && has(&errors, "owl"));
}

static void a_failed_start_says_why_and_can_be_tried_again(void **state)
{
    struct skua_driver *driver = new_driver(state, "DEDICATED");
    assert_true(skua_driver_load(driver, path_in(state, "missing.properties").text) < 0);
    assert_contains(skua_driver_error(driver), "missing.properties");
    assert_true(skua_driver_set(driver, "aeron.term.bufer.length", "1m") < 0);
    assert_contains(skua_driver_error(driver), "did you mean aeron.term.buffer.length?");
    skua_driver_set(driver, "aeron.max.resend", "1000");
    skua_driver_set(driver, "aeron.sender.cpu.affinity", "1000");
    assert_true(skua_driver_start(driver) < 0);
    assert_contains(skua_driver_error(driver), "aeron.sender.cpu.affinity=1000");
    assert_true(has(&lines, "aeron.max.resend"));
    assert_false(skua_driver_is_running(driver));
    assert_null(skua_driver_directory(driver));

    skua_driver_set(driver, "aeron.sender.cpu.affinity", "0");
    skua_driver_set(driver, "aeron.driver.cpuset.affinity", "true");
    start(driver);
    await(has(&threads, "sender on 1\n"));
    assert_true(skua_driver_set(driver, "aeron.mtu.length", "8k") < 0);
    assert_true(skua_driver_start(driver) < 0);
    skua_driver_close(driver);
}

static void an_allowed_terminate_request_is_the_applications_to_act_on(void **state)
{
    struct skua_driver *driver = new_driver(state, "SHARED");
    skua_driver_set(driver, "aeron.driver.termination.validator", "allow");
    start(driver);
    assert_true(skua_driver_is_running(driver));
    assert_succeeds(skua_terminate_driver(skua_driver_directory(driver), NULL, 0));
    await(!skua_driver_is_running(driver));
    skua_driver_close(driver);
}

static void a_stall_between_cycles_is_counted_for_every_agent(void **state)
{
    struct skua_driver *driver = new_driver(state, "INVOKER");
    skua_driver_set(driver, "aeron.driver.sender.cycle.threshold", "1ms");
    skua_driver_set(driver, "aeron.driver.receiver.cycle.threshold", "3600s");
    start(driver);
    skua_driver_do_work(driver);
    int64_t start_ns = os_monotonic_ns();
    await(os_monotonic_ns() - start_ns > 2 * MILLISECOND_NS);
    skua_driver_do_work(driver);

    struct directory directory;
    struct config config = {.dir = skua_driver_directory(driver)};
    assert_succeeds(directory_locate(&directory, &config, NULL, &err));
    assert_succeeds(directory_attach(&directory, &err));
    const struct counters *counters = &directory.cnc.counters;
    assert_true(*counters_value(counters, SYSTEM_CONDUCTOR_MAX_CYCLE_TIME) > 2 * MILLISECOND_NS);
    assert_int_equal(*counters_value(counters, SYSTEM_SENDER_CYCLES_OVER_THRESHOLD), 1);
    assert_int_equal(*counters_value(counters, SYSTEM_RECEIVER_CYCLES_OVER_THRESHOLD), 0);
    directory_detach(&directory);
    skua_driver_close(driver);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(each_mode_starts_its_threads_and_leaves_nothing),
        scratch_test(a_hook_that_is_stuck_holds_up_no_client),
        scratch_test(a_failed_start_says_why_and_can_be_tried_again),
        scratch_test(an_allowed_terminate_request_is_the_applications_to_act_on),
        scratch_test(a_stall_between_cycles_is_counted_for_every_agent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
