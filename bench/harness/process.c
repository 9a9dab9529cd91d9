#include "harness/process.h"

#include "base/text.h"
#include "common/timing.h"

#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

pid_t process_fork(int cpu, struct error *err)
{
    fflush(NULL);
    pid_t pid = fork();
    if (pid < 0)
        return error_set(err, errno, "cannot start a process");
    if (pid > 0)
        return pid;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpgid(0, 0);
    signal(SIGTERM, SIG_DFL);
    if (cpu != ANY_CPU) {
        cpu_set_t set;
        CPU_ZERO(&set);
        CPU_SET((size_t)cpu, &set);
        sched_setaffinity(0, sizeof set, &set);
    }
    return 0;
}

void process_exec(const char *const *arguments)
{
    execvp(arguments[0], (char *const *)arguments);
    /* The network tools are in the sbin directories, which only root's PATH includes. */
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/usr/sbin/%s", arguments[0]);
    int reason = errno;
    if (!strchr(arguments[0], '/'))
        execv(path, (char *const *)arguments);
    fprintf(stderr, "cannot run %s: %s\n", arguments[0], strerror(reason));
    _exit(127);
}

int process_run(const char *const *arguments, struct error *err)
{
    pid_t pid = process_fork(ANY_CPU, err);
    if (pid < 0)
        return -1;
    if (pid == 0) {
        dup2(STDERR_FILENO, STDOUT_FILENO);
        process_exec(arguments);
    }
    int status = -1;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return status == 0 ? 0 : error_set(err, 0, "%s failed; is it installed?", arguments[0]);
}

bool process_has_ended(pid_t *pid, int *status)
{
    if (*pid <= 0 || waitpid(*pid, status, WNOHANG) != *pid)
        return false;
    *pid = 0;
    return true;
}

void process_reap(pid_t *pid)
{
    int64_t deadline_ns = timing_now_ns() + 5 * SECOND_NS;
    for (int status; *pid > 0 && !process_has_ended(pid, &status);) {
        if (timing_now_ns() > deadline_ns)
            kill(-*pid, SIGKILL);
        timing_sleep(2 * MILLISECOND_NS);
    }
    *pid = 0;
}

void process_kill(pid_t *pid)
{
    if (*pid > 0)
        kill(*pid, SIGKILL);
    process_reap(pid);
}

int64_t process_cpu_ns(pid_t pid)
{
    clockid_t clock;
    return clock_getcpuclockid(pid, &clock) == 0 ? timing_read_ns(clock) : 0;
}

int64_t process_memory_length(pid_t pid)
{
    char line[PATH_MAX + 128];
    snprintf(line, sizeof line, "/proc/%d/smaps", pid);
    FILE *file = fopen(line, "re");
    if (!file)
        return 0;
    int64_t length = 0;
    bool is_log = false;
    while (fgets(line, sizeof line, file)) {
        bool starts_mapping = line[strspn(line, "0123456789abcdef")] == '-';
        if (starts_mapping)
            is_log = strstr(line, ".logbuffer") != NULL;
        else if (!is_log && text_starts_with(line, "Rss:"))
            length += strtoll(line + 4, NULL, 10) * KIB;
    }
    fclose(file);
    return length;
}
