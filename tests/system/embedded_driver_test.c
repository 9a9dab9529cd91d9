/* A driver inside an application: its crash, its settings, its strategies and its signals. */
#include "support/system.h"

#include <skua/driver.h>
#include <skua/strategy.h>

#include <setjmp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define DIRECTORY "/dev/shm/embedded"

static struct skua_driver *new_driver(void)
{
    struct skua_driver *driver = skua_driver_new();
    skua_driver_set(driver, "aeron.dir", DIRECTORY);
    skua_driver_set(driver, "aeron.counters.buffer.length", "128k");
    skua_driver_set(driver, "aeron.term.buffer.length", "64k");
    return driver;
}

static void start(struct skua_driver *driver)
{
    if (skua_driver_start(driver) < 0)
        FAIL("%s", skua_driver_error(driver));
}

/* It forks, so it comes first, while this process has one thread. */
static void a_crashed_one_is_recovered_under_its_clients(void)
{
    int ready[2];
    assert_int_equal(pipe(ready), 0);
    pid_t application = fork();
    if (application == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (skua_driver_start(new_driver()) == 0 && write(ready[1], "", 1) == 1)
            pause();
        _exit(1);
    }
    close(ready[1]);
    assert_int_equal(read(ready[0], &(char){0}, 1), 1);
    close(ready[0]);

    struct skua_client *client;
    assert_ok(skua_connect(DIRECTORY, &client));
    struct pair pair = {writer_add(client, UDP, 1, 0), reader_add(client, UDP, 1)};
    assert_flows(pair);
    kill(application, SIGKILL);
    assert_int_equal(waitpid(application, NULL, 0), application);

    struct skua_driver *driver = new_driver();
    start(driver);
    assert_flows(pair);
    assert_int_equal(pair.reader->images_gained, 1);
    skua_client_close(client);
    skua_driver_close(driver);
}

static void it_reports_the_values_of_settings(void)
{
    struct skua_driver *driver = new_driver();
    assert_int_equal(skua_driver_set(driver, "aeron.mtu.length", "8192"), 0);
    assert_string_equal(skua_driver_get(driver, "aeron.mtu.length"), "8192");
    assert_string_equal(skua_driver_get(driver, "aeron.threading.mode"), "DEDICATED");
    assert_null(skua_driver_get(driver, "aeron.mtu.lenght"));
    assert_contains(skua_driver_error(driver), "did you mean aeron.mtu.length?");

    skua_driver_set(driver, "aeron.dir", sandbox_mount(64 * MIB));
    start(driver);
    assert_string_equal(skua_driver_get(driver, "aeron.mtu.length"), "8k");
    assert_string_not_equal(skua_driver_get(driver, "aeron.ipc.term.buffer.length"), "64m");
    assert_string_equal(skua_driver_get(driver, "aeron.dir"), skua_driver_directory(driver));
    skua_driver_close(driver);
}

static int start_counted(const struct skua_thread_request *request)
{
    atomic_fetch_add((atomic_int *)request->context, 1);
    return pthread_create(request->thread, request->attributes, request->run, request->argument);
}

static void it_takes_strategies_by_call_and_refuses_bad_ones(void)
{
    static atomic_int started;
    static const struct skua_thread_factory counted = {
        .header = {sizeof counted, SKUA_STRATEGY_THREAD_FACTORY, "counted", &started},
        .start = start_counted};
    struct skua_idle_strategy idle = {
        .header = SKUA_STRATEGY_HEADER(struct skua_idle_strategy, SKUA_STRATEGY_IDLE, "lazy")};
    struct skua_driver *driver = new_driver();

    assert_int_equal(skua_driver_add_strategy(driver, &idle.header), -1);
    assert_contains(skua_driver_error(driver), "no idle function");
    idle.header.name = "sleeping";
    assert_int_equal(skua_driver_add_strategy(driver, &idle.header), -1);
    assert_contains(skua_driver_error(driver), "already");
    idle.header.name = "two words";
    assert_int_equal(skua_driver_add_strategy(driver, &idle.header), -1);
    assert_contains(skua_driver_error(driver), "letters");

    assert_int_equal(skua_driver_add_strategy(driver, &counted.header), 0);
    skua_driver_set(driver, "skua.thread.factory", "counted");
    start(driver);
    assert_int_equal(atomic_load(&started), 3);
    assert_int_equal(skua_driver_add_strategy(driver, &counted.header), -1);
    skua_driver_close(driver);
}

static sigjmp_buf after_fault;

static void leave_fault(int number)
{
    siglongjmp(after_fault, number);
}

static void a_fault_in_the_applications_own_mapping_reaches_its_handler(void)
{
    void (*before)(int) = signal(SIGBUS, leave_fault);
    struct skua_driver *driver = new_driver();
    start(driver);
    assert_string_equal(skua_driver_error(driver), "");

    int empty = memfd_create("empty", MFD_CLOEXEC);
    char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, empty, 0);
    if (sigsetjmp(after_fault, 1) == 0) {
        *(volatile char *)page = 1;
        FAIL("the driver has swallowed a fault that was not its own");
    }
    munmap(page, 4096);
    close(empty);
    skua_driver_close(driver);
    assert_true(signal(SIGBUS, before) == leave_fault);
}

SYSTEM_MAIN(TEST(a_crashed_one_is_recovered_under_its_clients),
            TEST(it_reports_the_values_of_settings),
            TEST(it_takes_strategies_by_call_and_refuses_bad_ones),
            TEST(a_fault_in_the_applications_own_mapping_reaches_its_handler))
