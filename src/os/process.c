#include "os/process.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <unistd.h>

int64_t os_pid(void)
{
    return getpid();
}

bool os_pid_alive(int64_t pid)
{
    /* The pid may come from a file, and to kill() zero and below name whole groups. */
    return pid > 0 && pid <= INT_MAX && (kill((pid_t)pid, 0) == 0 || errno == EPERM);
}

uint32_t os_uid(void)
{
    return geteuid();
}

bool os_user_name(char *name, size_t capacity)
{
    char scratch[4096];
    struct passwd entry;
    struct passwd *found = NULL;
    getpwuid_r(geteuid(), &entry, scratch, sizeof scratch, &found);
    snprintf(name, capacity, "%s", found ? found->pw_name : "");
    return found != NULL;
}

const char *os_env(const char *name)
{
    return getenv(name);
}

const char *const *os_environment(void)
{
    static const char *const empty[] = {NULL};
    return environ ? (const char *const *)environ : empty;
}

static bool write_whole_line(int handle, const char *text)
{
    size_t length = strlen(text);
    for (size_t done = 0; done <= length;) {
        struct iovec parts[] = {{(void *)(text + done), length - done}, {"\n", 1}};
        ssize_t written = writev(handle, parts, 2);
        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN) /* A process that shares the pipe has made it non-blocking. */
            poll(&(struct pollfd){.fd = handle, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return false;
    }
    return true;
}

bool os_write_line(int handle, const char *text)
{
    /* How SIGPIPE is handled is for the application to say. So this blocks the signal during the
     * write, and afterwards discards one that the write has raised. */
    sigset_t pipe_signal;
    sigset_t before;
    sigemptyset(&pipe_signal);
    sigaddset(&pipe_signal, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe_signal, &before);

    bool is_written = write_whole_line(handle, text);
    if (!is_written && errno == EPIPE)
        sigtimedwait(&pipe_signal, NULL, &(struct timespec){0});

    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return is_written;
}

int64_t os_raise_descriptor_limit(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0)
        limit.rlim_cur = limit.rlim_max;
    return limit.rlim_cur > INT64_MAX ? INT64_MAX : (int64_t)limit.rlim_cur;
}

size_t os_page_length(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

void os_close(int handle)
{
    if (handle >= 0)
        close(handle);
}
