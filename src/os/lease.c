#include "os/lease.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

/* The kernel grants a read lease only on a file that has no writer. */
bool os_file_may_have_writers(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return true;
    /* A writer who comes before the close raises a signal here. Unlike SIGIO, SIGURG is ignored. */
    bool is_granted = fcntl(fd, F_SETSIG, SIGURG) == 0 && fcntl(fd, F_SETLEASE, F_RDLCK) == 0;
    close(fd);
    return !is_granted;
}
