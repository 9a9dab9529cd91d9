/* Opens the pipe through which socket_batch.c lends pages to a socket. */
#include "os/socket.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

/* Before Linux 6.5 a splice feeds a socket page by page, and may fail in the middle. */
static bool splice_is_atomic(void)
{
    struct utsname system;
    char *rest = NULL;
    if (uname(&system) < 0)
        return false;
    long major = strtol(system.release, &rest, 10);
    return major > 6 || (major == 6 && *rest == '.' && strtol(rest + 1, NULL, 10) >= 5);
}

void os_lender_open(struct os_lender *lender)
{
    lender->is_open = splice_is_atomic() && pipe2(lender->pipe, O_CLOEXEC | O_NONBLOCK) == 0;
    /* An empty splice shows whether a sandbox forbids the call. */
    lender->is_usable =
        lender->is_open && splice(lender->pipe[0], NULL, lender->pipe[1], NULL, 0, 0) == 0;
}
