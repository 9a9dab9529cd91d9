/* main.c: the daemon. Everything goes to stdout, except the reason why it cannot start. */
#include "commit.h"
#include "crash_loop.h"
#include "line_times.h"
#include "notify.h"
#include "options.h"
#include "parent.h"
#include "watchdog.h"

#include "common/driver_files.h"
#include "driver/takeover/hand_over.h"
#include "driver/takeover/recovery.h"
#include "driver/takeover/startup.h"
#include "os/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

/* Each would end or stop the process, and none asks for that: they come from a terminal that
 * closes, a log rotation, or a write that can simply fail. */
static const int ignored_signals[] = {SIGHUP, SIGUSR1, SIGUSR2, SIGPIPE, SIGXFSZ, SIGTTOU};

/* For the signal handler. SIGINT and SIGTERM are blocked whenever this is not a live driver. */
static struct driver *_Atomic running_driver;

static void print_line(void *context, const char *line)
{
    (void)context;
    os_write_line(OS_STDOUT, line);
}

static void print_error_line(void *context, const char *line)
{
    (void)context;
    os_write_line(OS_STDERR, line);
}

/* The text goes through a spool, so that a stderr which nobody reads cannot keep the process from
 * exiting. If the spool gets no thread, the text is written directly. */
static void print_failure(const struct error *err)
{
    struct hooks hooks = {.log.call = print_error_line};
    struct error ignored;
    hooks_spool_to(&hooks, OS_STDERR, &ignored);
    hooks_log(&hooks, "ERROR: %s", err->text);
    hooks_close(&hooks, SPOOL_PATIENCE_NS);
}

static void on_signal(int number)
{
    (void)number;
    int saved_errno = errno;
    driver_stop(atomic_load(&running_driver));
    errno = saved_errno;
}

/* A signal that comes during the start or the shutdown waits, so neither is left half done. */
static void mask_signals(int how)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(how, &signals, NULL);
}

/* With stdout closed, the first file opened would get its number, and the log lines with it. */
static void fill_standard_streams(void)
{
    int fd;
    while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO) {
    }
    os_close(fd);
}

static void prepare_process(void)
{
    mask_signals(SIG_BLOCK);
    struct sigaction action = {.sa_handler = on_signal};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    for (size_t i = 0; i < COUNT_OF(ignored_signals); i++)
        signal(ignored_signals[i], SIG_IGN);
    os_raise_descriptor_limit();
}

/* Runs the driver until it stops, and hands over if a successor has stopped it. */
static enum hand_over_result run(struct successor *successor, struct hand_over *hand_over,
                                 struct error *err)
{
    notify_ready();
    startup_complete(successor);
    hand_over_watch(hand_over);
    mask_signals(SIG_UNBLOCK);
    driver_run(successor->driver);
    mask_signals(SIG_BLOCK);
    return hand_over_serve(hand_over, err);
}

static int serve(const struct driver_params *params, const struct options *options,
                 struct error *err)
{
    prepare_process();
    if (options->is_child && parent_watch(err) < 0)
        return -1;
    struct successor successor;
    if (startup_open(&successor, params, &options->start, err) < 0)
        return -1;
    struct driver *driver = successor.driver;
    atomic_store(&running_driver, driver);
    driver_files_sign(driver->directory.path);
    if (successor.kind == START_RECOVERY)
        crash_loop_watch(directory_entry(driver->directory.path, RECOVERY_MARK_NAME).path);

    struct watchdog watchdog;
    watchdog_start(&watchdog, driver, options->start.is_reload);
    enum hand_over_result result = HAND_OVER_ABANDONED;
    while (result == HAND_OVER_ABANDONED) {
        struct hand_over hand_over;
        hand_over_listen(&hand_over, driver);
        if (driver_start(driver, err) < 0) {
            watchdog_stop(&watchdog);
            startup_abort(&successor);
            return -1;
        }
        result = run(&successor, &hand_over, err);
        if (result == HAND_OVER_ABANDONED)
            hooks_log(&params->hooks,
                      "warning: a take-over was abandoned, and this driver carries on: %s",
                      err->text);
    }

    watchdog_stop(&watchdog);
    if (result == HAND_OVER_NOBODY) {
        notify_stopping();
        hooks_log(&params->hooks, "Shutting down driver...");
        driver_close(driver);
        return 0;
    }
    char directory[OS_PATH_CAPACITY];
    memcpy(directory, driver->directory.path, sizeof directory);
    driver_detach(driver);
    if (result == HAND_OVER_LOST) {
        error_append(
            err,
            "\nThe new driver failed after the switch. Run skuad --take-over at once, to recover.");
        return -1;
    }
    hooks_log(&params->hooks, "Handed over to the new driver.");
    return options->is_child ? parent_stand_in(directory, err) : 0;
}

int main(int argc, char **argv)
{
    struct hooks hooks = {0};
    struct config config;
    struct options options;
    struct error err;
    fill_standard_streams();
    if (hooks_spool_to(&hooks, OS_STDOUT, &err) < 0) {
        print_failure(&err);
        return 1;
    }
    struct hook untimed;
    line_times_add(&hooks, &untimed);
    config_init(&config, hooks_warn, &hooks);

    int rc = options_parse(&options, &config, argc, argv, &err);
    if (rc == 0 && options.action == ACTION_HELP)
        options_print_help(print_line, NULL);
    else if (rc == 0 && options.action == ACTION_VERSION)
        print_line(NULL, "skuad " SKUA_VERSION " (commit " SKUA_COMMIT ")");
    else if (rc == 0)
        rc = serve(
            &(struct driver_params){.config = &config, .hooks = hooks, .conducts_on_caller = true},
            &options, &err);

    hooks_close(&hooks, SPOOL_PATIENCE_NS);
    if (rc < 0)
        print_failure(&err);
    config_free(&config);
    return rc < 0 ? 1 : 0;
}
