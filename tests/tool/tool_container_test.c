/* skua supervise as the first process of a pid namespace, with a stream from outside running. */
#include "run.h"

#include <stdio.h>

#define DIRECTORY "/dev/shm/container"
#define SKUAD_PROGRAM (SKUA_BINARY_DIR "/skuad")

struct container {
    struct run *run;
    pid_t first; /* Its first process, as seen from outside. */
};

static struct container container_start(const char *setting)
{
    struct container container = {
        .run = run_start(NULL, (const char *[]){"unshare", "--pid", "--fork", "--kill-child",
                                                "--mount-proc", SKUA_PROGRAM, "supervise", "--dir",
                                                DIRECTORY, SKUAD_PROGRAM, setting, NULL})};
    pid_t pid = container.run->pid;
    AWAIT((container.first = (pid_t)strtol(file_read(format("/proc/%d/task/%d/children", pid, pid)),
                                           NULL, 10)) > 0 ||
          run_has_ended(container.run));
    return container;
}

/* As `docker exec` does it: inside the namespace, but not as a child of the first process. */
static struct run *container_exec(const struct container *container, const char *command)
{
    return run_start(NULL,
                     (const char *[]){"nsenter", "--pid", "--mount", "--target",
                                      format("%d", container->first), "sh", "-c", command, NULL});
}

static int occurrences(const char *text, const char *part)
{
    int count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static void kill_driver(const struct container *container)
{
    struct run *health = RUN(SKUA_PROGRAM, "health", "--json", "--dir", DIRECTORY);
    int pid = (int)run_number(health, "driver.pid");
    assert_true(pid > 1);
    assert_status(run_await(container_exec(container, format("kill -9 %d", pid))), 0);
}

static void take_overs_and_crashes_leave_the_container_and_its_clients_running(void)
{
    struct container container = container_start("-Daeron.ipc.term.buffer.length=64k");
    struct skua_client *client;
    assert_ok(skua_connect(DIRECTORY, &client));
    struct pair pair = {writer_add(client, IPC, 1, 0), reader_add(client, IPC, 1)};
    assert_flows(pair);

    kill(container.first, SIGHUP);
    AWAIT(strstr(run_output(container.run), "Handed over"));
    assert_flows(pair);
    kill_driver(&container);
    AWAIT(occurrences(run_output(container.run), "is ready") == 3);
    assert_flows(pair);

    struct run *outsider = container_exec(
        &container, format("exec %s --take-over -Daeron.dir=" DIRECTORY, SKUAD_PROGRAM));
    AWAIT(occurrences(run_output(container.run), "Handed over") == 2);
    assert_flows(pair);
    kill_driver(&container);
    run_await(outsider);
    AWAIT(occurrences(run_output(container.run), "recovered the state") == 2);
    assert_flows(pair);
    assert_int_equal(pair.reader->images_gained, 1);

    skua_client_close(client);
    kill(container.first, SIGTERM);
    assert_status(run_await(container.run), 0);
    assert_contains(run_output(container.run), "Shutting down");
}

static void a_driver_that_cannot_start_ends_the_container(void)
{
    struct run *run = run_await(container_start("-Daeron.mtu.length=nonsense").run);
    assert_status(run, 1);
    assert_contains(run_errors(run), "aeron.mtu.length");
}

SYSTEM_MAIN(TEST(take_overs_and_crashes_leave_the_container_and_its_clients_running),
            TEST(a_driver_that_cannot_start_ends_the_container))
