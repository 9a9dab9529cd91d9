/* skua supervise: a container's first process, which outlives take-overs and crashes of its driver.
 *
 * A container ends with its first process, and a take-over ends the old driver's. So the first
 * process has to be one that stays for as long as any driver has the directory. */
#include "base/array.h"
#include "commands.h"
#include "common/driver_files.h"
#include "common/timing.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

/* A driver that somebody else has started is no child, and its end sends no signal. */
#define POLL_NS (20 * MILLISECOND_NS)

/* More crashes than this within that time are left to whoever runs the container. */
#define MOST_CRASHES 5
#define CRASH_PERIOD_NS (10 * SECOND_NS)

struct supervisor {
    const struct invocation *call;
    ARRAY(char *) command;
    sigset_t signals, inherited_mask;
    ARRAY(pid_t) children;
    pid_t started;   /* The child that was last started with no driver there. */
    int last_status; /* Of the child that ended last, as from waitpid. */
    bool has_failed_to_start, is_stopping;
    int crash_count;
    int64_t first_crash_ns;
};

static pid_t start_driver(struct supervisor *self, bool is_reload)
{
    pid_t pid = fork();
    if (pid == 0) {
        sigprocmask(SIG_SETMASK, &self->inherited_mask, NULL);
        setenv("AERON_DIR", self->call->dir, 1);
        if (is_reload)
            setenv("SKUAD_RELOAD", "1", 1);
        execvp(self->command.items[0], self->command.items);
        fprintf(stderr, "skua supervise: cannot run %s: %s\n", self->command.items[0],
                strerror(errno));
        _exit(STATUS_FAILED);
    }
    if (pid > 0)
        ARRAY_PUSH(&self->children, pid);
    else
        perror("skua supervise: cannot start a process");
    return pid;
}

/* A directory that cannot be opened counts as one whose driver has shut down. */
static struct driver_status look_at_directory(const struct supervisor *self)
{
    struct driver_files files;
    struct error ignored;
    struct driver_status status = {.state = DRIVER_STOPPED};
    if (driver_files_open(&files, self->call->dir, &ignored) == 0)
        status = driver_files_status(&files, DEFAULT_DRIVER_TIMEOUT_MS);
    driver_files_close(&files);
    return status;
}

/* The first process of a container also inherits every orphan in it, and has to reap those. */
static void reap(struct supervisor *self)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        ARRAY_EACH (pid_t, child, &self->children) {
            if (*child != pid)
                continue;
            ARRAY_SWAP_REMOVE(&self->children, child);
            self->last_status = status;
            self->has_failed_to_start = pid == self->started && WIFEXITED(status) &&
                                        WEXITSTATUS(status) != 0 &&
                                        look_at_directory(self).pid != pid;
            break;
        }
    }
}

static void stop_drivers(const struct supervisor *self)
{
    int64_t pid = self->children.count > 0 ? 0 : look_at_directory(self).pid;
    if (pid > 0 && driver_files_are_mapped_by(self->call->dir, pid))
        kill((pid_t)pid, SIGTERM);
    ARRAY_EACH (const pid_t, child, &self->children)
        kill(*child, SIGTERM);
}

static bool has_crashed(const struct supervisor *self)
{
    return !self->has_failed_to_start &&
           (WIFSIGNALED(self->last_status) || look_at_directory(self).state == DRIVER_DEAD);
}

static bool may_restart(struct supervisor *self)
{
    int64_t now_ns = timing_now_ns();
    if (self->crash_count == 0 || now_ns - self->first_crash_ns > CRASH_PERIOD_NS) {
        self->first_crash_ns = now_ns;
        self->crash_count = 0;
    }
    bool may = ++self->crash_count <= MOST_CRASHES;
    fprintf(stderr, "skua supervise: the driver has died%s\n",
            may ? ", and is started again" : " too often, and is given up");
    return may;
}

static enum status supervise(struct supervisor *self)
{
    for (self->started = start_driver(self, false); self->started > 0;) {
        struct timespec pause = timing_span(self->children.count > 0 ? SECOND_NS : POLL_NS);
        int number = sigtimedwait(&self->signals, NULL, &pause);
        self->is_stopping |= number == SIGTERM || number == SIGINT;
        if (number == SIGHUP && !self->is_stopping)
            start_driver(self, true);
        reap(self);
        if (self->children.count > 0 || driver_files_is_locked(self->call->dir)) {
            if (self->has_failed_to_start)
                return STATUS_FAILED;
            if (self->is_stopping)
                stop_drivers(self);
        } else if (self->is_stopping || !has_crashed(self)) {
            return self->is_stopping || self->last_status == 0 ? STATUS_OK : STATUS_FAILED;
        } else {
            self->started = may_restart(self) ? start_driver(self, false) : -1;
        }
    }
    return STATUS_FAILED;
}

static enum status run(struct invocation *call)
{
    static char take_over[] = "--take-over";
    struct supervisor self = {.call = call};
    cli_parse(call, NULL);
    for (int i = 0; i < call->argc; i++)
        ARRAY_PUSH(&self.command, call->argv[i]);
    ARRAY_PUSH(&self.command, take_over);
    ARRAY_PUSH(&self.command, NULL);

    static const int handled[] = {SIGCHLD, SIGHUP, SIGINT, SIGTERM};
    sigemptyset(&self.signals);
    for (size_t i = 0; i < COUNT_OF(handled); i++)
        sigaddset(&self.signals, handled[i]);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &self.signals, &self.inherited_mask);

    enum status status = supervise(&self);
    ARRAY_FREE(&self.command);
    ARRAY_FREE(&self.children);
    return status;
}

const struct cli_command supervise_command = {
    .name = "supervise",
    .summary = "Run skuad as a container's first process would have to",
    .operands = "SKUAD [ARGUMENT]...",
    .min_operands = 1,
    .max_operands = INT32_MAX,
    .description =
        "Runs the command with --take-over added, and stays for as long as any driver has the\n"
        "directory. It starts the command again after a crash, and on SIGHUP for a take-over.\n"
        "SIGTERM and SIGINT shut the driver down.",
    .example = "skua supervise skuad /etc/skua/skuad.properties",
    .takes_dir = true,
    .run = run,
};
