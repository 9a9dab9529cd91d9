/* skua stop: an orderly shutdown. */
#include "base/text.h"
#include "commands.h"
#include "common/driver_files.h"
#include "common/timing.h"

#include <skua/client.h>

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Whether the process is a driver and nothing else. A driver may also run inside an application,
 * and a signal would end that application too. */
static bool is_only_a_driver(int64_t pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%jd/cmdline", (intmax_t)pid);
    FILE *command_line = fopen(path, "re");
    if (!command_line)
        return false;
    bool found = false;
    char *word = NULL;
    size_t capacity = 0;
    for (int i = 0; !found && getdelim(&word, &capacity, '\0', command_line) > 0; i++)
        found = i == 0 ? text_starts_with(basename(word), "skuad") ||
                             text_starts_with(basename(word), "aeronmd")
                       : strcmp(word, "io.aeron.driver.MediaDriver") == 0;
    free(word);
    fclose(command_line);
    return found;
}

struct stop_target {
    const struct driver_files *files;
    int64_t pid;
    bool signalled;
};

static int ask(struct stop_target *target, const char *token, struct error *err)
{
    const char *dir = target->files->path;
    target->signalled =
        !token && driver_files_are_mapped_by(dir, target->pid) && is_only_a_driver(target->pid);
    if (target->signalled && kill((pid_t)target->pid, SIGTERM) != 0)
        return error_set(err, errno, "cannot signal the driver (pid %jd)", (intmax_t)target->pid);
    if (!target->signalled && skua_terminate_driver(dir, token, token ? strlen(token) : 0) < 0)
        return error_set(err, 0, "%s", skua_last_error());
    return 0;
}

static bool has_gone(const struct stop_target *target)
{
    if (target->signalled)
        return !driver_files_are_mapped_by(target->files->path, target->pid);
    return cnc_heartbeat_ms(&target->files->cnc) == CNC_HEARTBEAT_CLOSED &&
           !driver_files_is_locked(target->files->path);
}

static int explain_delay(const struct stop_target *target, int64_t timeout_ns, struct error *err)
{
    error_record(err, ERROR_GENERIC, 0, "the driver (pid %jd) has not stopped after %s",
                 (intmax_t)target->pid, text_duration(timeout_ns).text);
    struct driver_status driver = driver_files_status(target->files, DEFAULT_DRIVER_TIMEOUT_MS);
    if (driver.state == DRIVER_UNRESPONSIVE || driver.state == DRIVER_DEAD)
        error_append(err, "\nIt shows no sign of life, so it hangs or has died.");
    else if (!target->signalled)
        error_append(err, "\nIt was sent a terminate request, which a driver ignores unless it was "
                          "started with aeron.driver.termination.validator=allow.");
    return -1;
}

static int await_end(const struct stop_target *target, int64_t timeout_ns, struct error *err)
{
    int64_t deadline_ns = timing_now_ns() + timeout_ns;
    while (!has_gone(target)) {
        if (timing_now_ns() > deadline_ns)
            return explain_delay(target, timeout_ns, err);
        timing_sleep(5 * MILLISECOND_NS);
    }
    return 0;
}

static enum status run(struct invocation *call)
{
    int64_t timeout_ns = 10 * SECOND_NS;
    const char *token = NULL;
    const struct cli_option options[] = {
        {"token", "TEXT", "Send a terminate request with this token, never a signal.",
         .text = &token},
        {"timeout", "TIME", "How long to wait for the end (10s).", .duration_ns = &timeout_ns,
         .min = 1},
        {0},
    };
    cli_parse(call, options);
    struct error err;
    struct driver_files files;
    if (driver_files_open(&files, call->dir, &err) < 0)
        return cli_fail(call, STATUS_NO_DRIVER, &err);

    struct driver_status driver = driver_files_status(&files, DEFAULT_DRIVER_TIMEOUT_MS);
    struct stop_target target = {.files = &files, .pid = driver.pid};
    enum status status = STATUS_OK;
    if (driver.state != DRIVER_UNRESPONSIVE && driver_status_check(&driver, call->dir, &err) < 0)
        status = cli_fail(call, STATUS_NO_DRIVER, &err);
    else if (ask(&target, token, &err) < 0 || await_end(&target, timeout_ns, &err) < 0)
        status = cli_fail(call, STATUS_FAILED, &err);
    else
        printf("Stopped the driver in %s (pid %jd).\n", call->dir, (intmax_t)driver.pid);
    driver_files_close(&files);
    return status;
}

const struct cli_command stop_command = {
    .name = "stop",
    .summary = "Shut the driver down in order, and wait for that",
    .description =
        "Sends SIGTERM to a driver that runs as a program of its own. One that is embedded\n"
        "in an application, or out of sight in another container, gets a terminate request,\n"
        "which it obeys only if its aeron.driver.termination.validator allows.",
    .example = "skua stop --dir /dev/shm/aeron-trading",
    .takes_dir = true,
    .run = run,
};
