#include "harness/rig.h"

#include "common/driver_files.h"
#include "common/interrupt.h"
#include "common/timing.h"
#include "harness/network.h"
#include "harness/process.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define START_TIMEOUT_NS (30 * SECOND_NS)

/* These are the fastest settings found for the stock C driver on this rig. Every driver gets the
 * same, and an idle strategy. */
static const char tuned_settings[] = "aeron.threading.mode=SHARED\n"
                                     "aeron.socket.so_sndbuf=2m\n"
                                     "aeron.socket.so_rcvbuf=2m\n"
                                     "aeron.rcv.initial.window.length=2m\n"
                                     "aeron.sender.io.vector.capacity=16\n"
                                     "aeron.receiver.io.vector.capacity=16\n"
                                     "aeron.network.publication.max.messages.per.send=16\n"
                                     "aeron.retransmit.unicast.linger=200us\n";

void rig_choose_cpus(struct rig *rig)
{
    cpu_set_t allowed;
    CPU_ZERO(&allowed);
    sched_getaffinity(0, sizeof allowed, &allowed);
    int found = 0;
    for (size_t cpu = 0; cpu < CPU_SETSIZE && found < SIDES; cpu++)
        if (CPU_ISSET(cpu, &allowed))
            rig->cpus[found++] = (int)cpu;
    if (found < SIDES)
        rig->cpus[SIDE_B] = rig->cpus[SIDE_A];
}

static int write_settings(const struct rig *rig, const struct rig_driver *driver, struct error *err)
{
    FILE *file = fopen(driver->properties_path, "we");
    if (!file)
        return error_set(err, errno, "cannot create %s", driver->properties_path);
    fprintf(file, "aeron.dir=%s\n%s", driver->directory, rig->setup.tuned ? tuned_settings : "");
    if (rig->setup.tuned)
        fprintf(file, "aeron.shared.idle.strategy=%s\n", rig->setup.spins ? "spin" : "yield");
    for (size_t i = 0; i < rig->settings.count; i++)
        fprintf(file, "%s\n", rig->settings.items[i]);
    return fclose(file) == 0 ? 0
                             : error_set(err, errno, "cannot write %s", driver->properties_path);
}

static int spawn(struct rig *rig, enum side side, const char *flags, struct error *err)
{
    struct rig_driver *driver = &rig->drivers[side];
    driver->child = process_fork(rig->cpus[side], err);
    if (driver->child != 0)
        return driver->child < 0 ? -1 : 0;

    if (side == SIDE_B && rig->setup.far_namespace &&
        network_join(*rig->setup.far_namespace, err) < 0) {
        fprintf(stderr, "%s\n", err->text);
        _exit(EXIT_FAILURE);
    }
    char *script;
    if (!freopen(driver->log_path, "a", stdout) || !freopen("/dev/null", "r", stdin) ||
        dup2(STDOUT_FILENO, STDERR_FILENO) < 0 ||
        asprintf(&script, "exec %s %s \"$0\"", rig->commands[side], flags) < 0)
        _exit(EXIT_FAILURE);
    process_exec((const char *[]){"sh", "-c", script, driver->properties_path, NULL});
}

static int launch(struct rig *rig, enum side side, struct error *err)
{
    struct rig_driver *driver = &rig->drivers[side];
    snprintf(driver->directory, sizeof driver->directory, "%s/%c", rig->scratch, "ab"[side]);
    snprintf(driver->properties_path, sizeof driver->properties_path, "%s/%c.properties",
             rig->scratch, "ab"[side]);
    snprintf(driver->log_path, sizeof driver->log_path, "%s/%c.log", rig->scratch, "ab"[side]);
    if (write_settings(rig, driver, err) < 0)
        return -1;
    return rig->setup.invoked ? 0 : spawn(rig, side, "", err);
}

int rig_begin_take_over(struct rig *rig, enum side side, struct error *err)
{
    struct rig_driver *driver = &rig->drivers[side];
    driver->predecessor = driver->child;
    driver->pid = 0;
    return spawn(rig, side, "--take-over", err);
}

static void append_log(const struct rig_driver *driver, struct error *err)
{
    char text[2048];
    FILE *file = fopen(driver->log_path, "re");
    if (!file)
        return;
    fseek(file, -(long)sizeof text, SEEK_END);
    error_append(err, "\n%.*s", (int)fread(text, 1, sizeof text, file), text);
    fclose(file);
}

int rig_check(struct rig *rig, struct error *err)
{
    for (enum side side = SIDE_A; side < SIDES; side++) {
        struct rig_driver *driver = &rig->drivers[side];
        int status;
        bool handed_over_badly = process_has_ended(&driver->predecessor, &status) && status != 0;
        if (!handed_over_badly && !process_has_ended(&driver->child, &status))
            continue;
        driver->pid = 0;
        bool killed = WIFSIGNALED(status);
        error_record(err, ERROR_GENERIC, 0, "the driver '%s' ended with %s %d", rig->commands[side],
                     killed ? "signal" : "status", killed ? WTERMSIG(status) : WEXITSTATUS(status));
        append_log(driver, err);
        return -1;
    }
    return 0;
}

static int await_driver(struct rig *rig, enum side side, struct error *err)
{
    struct rig_driver *driver = &rig->drivers[side];
    int64_t deadline_ns = timing_now_ns() + START_TIMEOUT_NS;
    struct driver_files files;
    while (driver_files_open(&files, driver->directory, err) < 0) {
        if (rig_check(rig, err) < 0)
            return -1;
        if (interrupt_has_come())
            return error_set(err, 0, "interrupted");
        if (timing_now_ns() > deadline_ns)
            return error_set(err, 0,
                             "'%s' started no driver; it must take a properties file as its last "
                             "argument, and stay in the foreground",
                             rig->commands[side]);
        timing_sleep(5 * MILLISECOND_NS);
    }
    /* A pid from another namespace would name a stranger, whom the rig must not signal. */
    pid_t pid = (pid_t)files.cnc.header->pid;
    driver->pid = pid > 0 && getpgid(pid) == driver->child ? pid : driver->child;
    driver_files_close(&files);
    return 0;
}

int rig_start(struct rig *rig, struct rig_setup setup, struct error *err)
{
    if (scratch_create(rig->scratch, err) < 0)
        return -1;
    rig->running = true;
    rig->setup = setup;
    if (launch(rig, SIDE_A, err) < 0 || launch(rig, SIDE_B, err) < 0)
        return -1;
    if (setup.invoked)
        return 0;
    return await_driver(rig, SIDE_A, err) < 0 ? -1 : await_driver(rig, SIDE_B, err);
}

void rig_stop(struct rig *rig)
{
    if (!rig->running)
        return;
    /* Both are told before either is waited for, so that they close side by side. */
    for (enum side side = SIDE_A; side < SIDES; side++)
        if (rig->drivers[side].pid > 0)
            kill(rig->drivers[side].pid, SIGTERM);
    for (enum side side = SIDE_A; side < SIDES; side++) {
        struct rig_driver *driver = &rig->drivers[side];
        if (driver->pid == 0 && driver->child > 0)
            kill(driver->child, SIGTERM);
        if (driver->predecessor > 0)
            kill(driver->predecessor, SIGTERM);
        process_reap(&driver->child);
        process_reap(&driver->predecessor);
        driver->pid = 0;
    }
    scratch_remove(rig->scratch);
    rig->running = false;
}

void rig_pause_driver(const struct rig *rig, enum side side, bool paused)
{
    if (rig->drivers[side].pid > 0)
        kill(rig->drivers[side].pid, paused ? SIGSTOP : SIGCONT);
}
