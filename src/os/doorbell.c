#include "os/local.h"

#include "os/kernel.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

int os_doorbell_create(const char *path, struct error *err)
{
    if (mkfifo(path, 0666) < 0 && errno != EEXIST)
        return error_set(err, errno, "cannot make the named pipe %s", path);
    return os_doorbell_open(path, err);
}

int os_doorbell_open(const char *path, struct error *err)
{
    /* Each handle is a reader and a writer, so the pipe never breaks and never hangs up. */
    int fd = open(path, O_RDWR | O_NONBLOCK | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return error_set(err, errno, "cannot open %s%s", path, kernel_descriptor_remedy(errno));
    struct stat facts;
    if (fstat(fd, &facts) < 0 || !S_ISFIFO(facts.st_mode)) {
        close(fd);
        return error_set(err, EINVAL, "%s is not a named pipe; remove it", path);
    }
    return fd;
}

void os_doorbell_ring(int doorbell)
{
    /* A pipe too full to take the byte is ringing already. */
    ssize_t ignored = write(doorbell, "", 1);
    (void)ignored;
}

void os_doorbell_drain(int doorbell)
{
    /* Bounded by the pipe's capacity, so that a ringer that never stops cannot hold the caller. */
    char rings[4096];
    for (int i = 0; i < 16 && read(doorbell, rings, sizeof rings) == (ssize_t)sizeof rings; i++) {
    }
}
