/* Output that nobody reads: the driver carries on, and counts what it drops. */
#include "support/system.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define DIRECTORY "/dev/shm/unread"
#define PIPE "/dev/shm/unread.pipe"

/* Enough long errors to fill a pipe and the driver's own buffer. */
enum { BAD_URIS = 2000 };

static int open_pipe(void)
{
    unlink(PIPE);
    assert_int_equal(mkfifo(PIPE, 0600), 0);
    int reader = open(PIPE, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    assert_true(reader >= 0);
    return reader;
}

/* A driver with both stdout and stderr on the pipe. It dies with the test. */
static pid_t spawn_on_pipe(const char *argument)
{
    pid_t pid = fork();
    if (pid == 0) {
        int writer = open(PIPE, O_WRONLY);
        dup2(writer, STDOUT_FILENO);
        dup2(writer, STDERR_FILENO);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        execl(SKUA_BINARY_DIR "/skuad", "skuad", "-Daeron.dir=" DIRECTORY,
              "-Daeron.dir.delete.on.shutdown=true", "-Daeron.timer.interval=5ms", argument, NULL);
        _exit(127);
    }
    return pid;
}

static int await_exit(pid_t pid)
{
    int status;
    AWAIT(waitpid(pid, &status, WNOHANG) == pid);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

static struct skua_client *connect_to(const char *directory)
{
    struct skua_client *client;
    struct skua_client_options *options = skua_client_options_new();
    assert_ok(skua_client_options_set_directory(options, directory));
    assert_ok(skua_connect_with(options, &client));
    skua_client_options_free(options);
    return client;
}

static void send_bad_uris(struct skua_client *client, int count)
{
    struct skua_subscription *subscription;
    for (int i = 0; i < count; i++)
        assert_int_equal(
            skua_subscription_add(client, format("aeron:tcp?alias=%0200d", i), 1, 0, &subscription),
            SKUA_ERROR_REFUSED);
}

static bool note_dropped(void *context, const struct skua_counter_info *counter)
{
    if (counter->type_id == COUNTER_TYPE_DROPPED_LINES)
        *(int64_t *)context = counter->value;
    return true;
}

static int64_t dropped_lines(struct skua_client *client)
{
    int64_t count = 0;
    skua_client_visit_counters(client, note_dropped, &count);
    return count;
}

/* Reads on, and says whether `part` has come. */
static bool pipe_shows(int reader, const char *part)
{
    static char text[64 * KIB];
    ssize_t length = read(reader, text, sizeof text - 1);
    text[length > 0 ? length : 0] = '\0';
    return strstr(text, part) != NULL;
}

static void unread_lines_are_dropped_and_counted(void)
{
    int reader = open_pipe();
    pid_t driver = spawn_on_pipe(NULL);
    struct skua_client *client = connect_to(DIRECTORY);
    send_bad_uris(client, BAD_URIS);
    AWAIT(dropped_lines(client) > 0);
    AWAIT(pipe_shows(reader, "lines were dropped"));

    skua_client_close(client);
    kill(driver, SIGTERM);
    assert_int_equal(await_exit(driver), 0);
    close(reader);
}

static void an_unread_pipe_holds_up_no_take_over_refusal_or_shutdown(void)
{
    int reader = open_pipe();
    pid_t old = spawn_on_pipe(NULL);
    struct skua_client *client = connect_to(DIRECTORY);
    send_bad_uris(client, BAD_URIS);

    pid_t refused = spawn_on_pipe("-Daeron.mtu.length=nonsense");
    pid_t successor = spawn_on_pipe("--take-over");
    assert_int_equal(await_exit(old), 0);
    assert_int_equal(await_exit(refused), 1);
    send_bad_uris(client, 1);

    skua_client_close(client);
    kill(successor, SIGTERM);
    assert_int_equal(await_exit(successor), 0);
    close(reader);
}

static void a_closed_pipe_ends_nothing(void)
{
    int reader = open_pipe();
    pid_t driver = spawn_on_pipe(NULL);
    struct skua_client *client = connect_to(DIRECTORY);
    close(reader);
    send_bad_uris(client, 3);
    AWAIT(dropped_lines(client) >= 3);

    skua_client_close(client);
    kill(driver, SIGTERM);
    assert_int_equal(await_exit(driver), 0);
}

static void a_trace_that_nobody_has_opened_holds_nothing_up(void)
{
    close(open_pipe());
    struct skuad *driver = SKUAD("aeron.event.log=all", "aeron.event.log.filename=" PIPE);
    struct pair pair = pair_start(driver, driver, UDP, 1);
    AWAIT(stream_step(pair.writer, pair.reader) && dropped_lines(driver->client) > 0);
    assert_flows(pair);
}

SYSTEM_MAIN(TEST(unread_lines_are_dropped_and_counted),
            TEST(an_unread_pipe_holds_up_no_take_over_refusal_or_shutdown),
            TEST(a_closed_pipe_ends_nothing), TEST(a_trace_that_nobody_has_opened_holds_nothing_up))
