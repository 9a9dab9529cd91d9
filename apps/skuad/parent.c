#include "parent.h"

#include "common/driver_files.h"
#include "common/timing.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

static bool has_parent_gone(void)
{
    return poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0) > 0;
}

int parent_watch(struct error *err)
{
    struct stat input;
    if (fstat(STDIN_FILENO, &input) != 0 || !S_ISFIFO(input.st_mode))
        return error_set(err, 0, "--child needs a pipe from the parent as its standard input");
    if (fcntl(STDIN_FILENO, F_SETOWN, getpid()) != 0 ||
        fcntl(STDIN_FILENO, F_SETSIG, SIGTERM) != 0 || fcntl(STDIN_FILENO, F_SETFL, O_ASYNC) != 0)
        return error_set(err, errno, "cannot watch the pipe from the parent");
    /* A terminal signals its whole foreground group. The parent needs its driver while it shuts
     * down after Ctrl-C, and a JVM takes Ctrl-\ as a request for a thread dump. */
    setsid();
    if (has_parent_gone())
        kill(getpid(), SIGTERM);
    return 0;
}

static bool awaits_stop_signal(int64_t timeout_ns)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    return sigtimedwait(&signals, NULL, &(struct timespec){.tv_nsec = timeout_ns}) > 0;
}

/* The driver may pass to yet another process meanwhile, so the pid is read again each time. */
static int stop_driver(const struct driver_files *files, struct error *err)
{
    for (int64_t signalled = 0;; timing_sleep(5 * MILLISECOND_NS)) {
        int64_t pid = files->cnc.header->pid;
        if (pid == getpid() || !driver_files_are_mapped_by(files->path, pid))
            break;
        if (pid != signalled && kill((pid_t)pid, SIGTERM) != 0 && errno != ESRCH)
            return error_set(err, errno, "cannot stop the driver that took over (pid %jd)",
                             (intmax_t)pid);
        signalled = pid;
    }
    return 0;
}

int parent_stand_in(const char *directory, struct error *err)
{
    struct driver_files files;
    if (driver_files_open(&files, directory, err) < 0)
        return -1;
    /* A successor that crashes may yet be recovered, so only a shutdown ends the wait. The pipe is
     * looked at too, because its signal may have been spent during the hand-over. */
    int rc = 0;
    while (cnc_heartbeat_ms(&files.cnc) != CNC_HEARTBEAT_CLOSED) {
        if (has_parent_gone() || awaits_stop_signal(100 * MILLISECOND_NS)) {
            rc = stop_driver(&files, err);
            break;
        }
    }
    driver_files_close(&files);
    return rc;
}
