#include "support/skuad.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/expect.h"
#include "support/sandbox.h"

static struct skuad drivers[16];
static size_t driver_count;

/* Time-outs that end a healthy stream stay long, so that a busy machine fails no test. */
static const char *const short_timers[] = {
    "aeron.timer.interval=5ms",
    "aeron.publication.linger.timeout=20ms",
    "aeron.publication.connection.timeout=2s",
    "aeron.rcv.status.message.timeout=10ms",
    "aeron.counters.free.to.reuse.timeout=10ms",
};

static const char *const small_lengths[] = {
    "aeron.term.buffer.length=64k",
    "aeron.ipc.term.buffer.length=64k",
    "aeron.counters.buffer.length=128k",
    "aeron.error.buffer.length=128k",
};

struct words {
    char *list[1024];
    size_t count;
};

static void add_words(struct words *words, const char *prefix, const char *const *texts,
                      size_t most)
{
    for (size_t i = 0; i < most && texts[i]; i++) {
        assert_true(words->count + 1 < COUNT_OF(words->list));
        assert_true(asprintf(&words->list[words->count++], "%s%s", prefix, texts[i]) > 0);
    }
}

static void free_words(struct words *words)
{
    while (words->count > 0)
        free(words->list[--words->count]);
}

static void make_arguments(struct words *words, const struct skuad_options *options,
                           const char *dir)
{
    const char *program = options->program ? options->program : SKUA_BINARY_DIR "/skuad";
    add_words(words, "", &program, 1);
    add_words(words, "-Daeron.dir=", &dir, 1);
    if (!options->own_timers)
        add_words(words, "-D", short_timers, COUNT_OF(short_timers));
    if (!options->own_lengths)
        add_words(words, "-D", small_lengths, COUNT_OF(small_lengths));
    add_words(words, "-D", options->settings, COUNT_OF(options->settings));
    add_words(words, "", options->arguments, COUNT_OF(options->arguments));
}

/* The developer's own driver settings stay out. */
static void make_environment(struct words *words, const struct skuad_options *options)
{
    for (char **entry = environ; *entry; entry++) {
        if (strncmp(*entry, "AERON_", 6) != 0 && strncmp(*entry, "SKUA_", 5) != 0)
            add_words(words, "", (const char *const *)entry, 1);
    }
    add_words(words, "", options->environment, COUNT_OF(options->environment));
}

static void redirect(int fd, const char *path)
{
    dup2(open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644), fd);
}

struct skuad *skuad_spawn(const struct skuad_options *options)
{
    static int number;
    struct words arguments = {0};
    struct words environment = {0};

    assert_true(driver_count < COUNT_OF(drivers));
    struct skuad *driver = &drivers[driver_count++];
    *driver = (struct skuad){0};
    const char *own_dir = format("/dev/shm/driver-%d", ++number);
    snprintf(driver->dir, sizeof driver->dir, "%s", options->dir ? options->dir : own_dir);
    snprintf(driver->output_path, sizeof driver->output_path, "/dev/shm/stdout-%d", number);
    snprintf(driver->error_path, sizeof driver->error_path, "/dev/shm/stderr-%d", number);
    make_arguments(&arguments, options, driver->dir);
    make_environment(&environment, options);

    driver->pid = fork();
    if (driver->pid == 0) {
        rlim_t limit = (rlim_t)options->descriptor_limit;
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        redirect(STDOUT_FILENO, driver->output_path);
        redirect(STDERR_FILENO, driver->error_path);
        if (limit > 0)
            setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit, limit});
        execve(arguments.list[0], arguments.list, environment.list);
        _exit(127);
    }
    free_words(&arguments);
    free_words(&environment);
    assert_true(driver->pid > 0);
    return driver;
}

static bool has_ended(struct skuad *driver)
{
    int status = 0;
    if (driver->pid > 0 && waitpid(driver->pid, &status, WNOHANG) == driver->pid) {
        driver->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
        driver->pid = 0;
    }
    return driver->pid <= 0;
}

/* The pid tells this driver's file from one that an earlier driver left. */
static bool try_to_attach(struct skuad *driver)
{
    struct cnc_header header = {0};
    struct stat file;
    struct error err;

    if (has_ended(driver))
        FAIL("skuad ended with status %d", driver->status);
    int fd = open(format("%s/" CNC_FILE_NAME, driver->dir), O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return false;
    if (read(fd, &header, sizeof header) > 0 && header.version != 0 && header.pid == driver->pid &&
        fstat(fd, &file) == 0) {
        void *memory = mmap(NULL, (size_t)file.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        assert_true(memory != MAP_FAILED);
        assert_int_equal(cnc_attach(&driver->cnc, memory, file.st_size, &err), 0);
        driver->cnc_length = (size_t)file.st_size;
    }
    close(fd);
    return driver->cnc_length > 0;
}

struct skuad *skuad_start(const struct skuad_options *options)
{
    struct skuad *driver = skuad_spawn(options);
    AWAIT(try_to_attach(driver));
    AWAIT(skuad_said(driver, "ready") || has_ended(driver));
    driver->client = skuad_connect(driver, NULL);
    /* Once it has answered a command, it has opened all that it keeps open. */
    assert_ok(skua_client_next_session_id(driver->client, 0, &(int32_t){0}));
    driver->first_descriptor_count = skuad_descriptor_count(driver);
    return driver;
}

const char *skuad_fail_to_start(const struct skuad_options *options)
{
    struct skuad *driver = skuad_spawn(options);
    assert_int_equal(skuad_await_exit(driver), 1);
    driver_count--;
    return file_read(driver->error_path);
}

struct skua_client *skuad_connect(struct skuad *driver, struct skua_client_options *options)
{
    size_t slot = 0;
    while (slot + 1 < SKUAD_MAX_CLIENTS && driver->clients[slot])
        slot++;
    assert_null(driver->clients[slot]);

    options = options ? options : skua_client_options_new();
    skua_client_options_set_directory(options, driver->dir);
    int result = skua_connect_with(options, &driver->clients[slot]);
    skua_client_options_free(options);
    assert_ok(result);
    return driver->clients[slot];
}

static void ignore_error(void *context, enum skua_result result, const char *text)
{
    (void)context, (void)result, (void)text;
}

struct skua_client *skuad_connect_mortal(struct skuad *driver)
{
    struct skua_client_options *options = skua_client_options_new();
    skua_client_options_set_own_thread(options, false);
    skua_client_options_on_error(options, ignore_error, NULL);
    return skuad_connect(driver, options);
}

void skuad_disconnect(struct skuad *driver, struct skua_client *client)
{
    for (size_t i = 0; i < SKUAD_MAX_CLIENTS; i++) {
        if (driver->clients[i] == client)
            driver->clients[i] = NULL;
    }
    if (driver->client == client)
        driver->client = NULL;
    skua_client_close(client);
}

static void disconnect_all(struct skuad *driver)
{
    for (size_t i = 0; i < SKUAD_MAX_CLIENTS; i++)
        skuad_disconnect(driver, driver->clients[i]);
}

int skuad_await_exit(struct skuad *driver)
{
    disconnect_all(driver);
    AWAIT(has_ended(driver));
    return driver->status;
}

int skuad_stop(struct skuad *driver, int signal)
{
    disconnect_all(driver);
    if (!has_ended(driver))
        kill(driver->pid, signal);
    return skuad_await_exit(driver);
}

void skuad_await_empty(struct skuad *driver)
{
    disconnect_all(driver);
    AWAIT(skuad_stream_counter_count(driver) == 0 || has_ended(driver));
    assert_false(has_ended(driver));
    AWAIT(skuad_log_count(driver) == 0);
    AWAIT(skuad_descriptor_count(driver) <= driver->first_descriptor_count);
}

void skuad_await_status_messages(const struct skuad *driver, int count)
{
    int64_t enough = skuad_system(driver, SYSTEM_STATUS_MESSAGES_RECEIVED) + count;
    AWAIT(skuad_system(driver, SYSTEM_STATUS_MESSAGES_RECEIVED) >= enough);
}

static void forget_all(void)
{
    while (driver_count > 0) {
        struct skuad *driver = &drivers[--driver_count];
        if (driver->cnc_length > 0)
            munmap(driver->cnc.header, driver->cnc_length);
    }
}

void skuads_finish(void)
{
    for (size_t i = 0; i < driver_count; i++)
        disconnect_all(&drivers[i]);
    for (struct skuad *driver = drivers; driver < drivers + driver_count; driver++) {
        if (driver->pid > 0) {
            skuad_await_empty(driver);
            assert_int_equal(skuad_stop(driver, SIGTERM), 0);
        }
        assert_string_equal(file_read(driver->error_path), "");
        if (!driver->errors_expected)
            assert_string_equal(skuad_errors(driver), "");
    }
    forget_all();
}

void skuads_abandon(void)
{
    for (size_t i = 0; i < driver_count; i++) {
        has_ended(&drivers[i]);
        skuad_report(&drivers[i]);
    }
    for (size_t i = 0; i < driver_count; i++)
        skuad_stop(&drivers[i], SIGKILL);
    forget_all();
}
