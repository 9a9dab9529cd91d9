/* Preloaded into a program, it imposes the rules of kernels and file systems that the test's
 * machine does not have. The variable ODD_KERNEL names one:
 *
 *   hugetlbfs     In /dev/shm/volume-*, lengths are whole pages of 2 MiB, and write(2) is refused.
 *   mode-0        fallocate takes no other mode, as under gVisor.
 *   no-fallocate  There is no fallocate.
 *   64k-pages     Pages are 64 KiB long, so a hole must be too if it is to free anything. */
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <dlfcn.h>

#define EXPORTED __attribute__((visibility("default")))
#define VOLUMES "/dev/shm/volume-"
#define HUGE_PAGE (2L << 20)
#define LONG_PAGE (64L << 10)

static bool is(const char *kind)
{
    const char *chosen = getenv("ODD_KERNEL");
    return chosen && strcmp(chosen, kind) == 0;
}

static bool is_huge(const char *path)
{
    return is("hugetlbfs") && strncmp(path, VOLUMES, strlen(VOLUMES)) == 0;
}

static bool is_huge_file(int fd)
{
    char link[32], path[64] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return is("hugetlbfs") && readlink(link, path, sizeof path - 1) > 0 && is_huge(path);
}

static int refuse(int cause)
{
    errno = cause;
    return -1;
}

EXPORTED int ftruncate(int fd, off_t length)
{
    if (length % HUGE_PAGE != 0 && is_huge_file(fd))
        return refuse(EINVAL);
    return (int)syscall(SYS_ftruncate, fd, length);
}

EXPORTED ssize_t write(int fd, const void *buf, size_t n)
{
    return is_huge_file(fd) ? refuse(EINVAL) : syscall(SYS_write, fd, buf, n);
}

EXPORTED ssize_t pwrite(int fd, const void *buf, size_t n, off_t offset)
{
    return is_huge_file(fd) ? refuse(EINVAL) : syscall(SYS_pwrite64, fd, buf, n, offset);
}

EXPORTED int statfs(const char *file, struct statfs *buf)
{
    int rc = (int)syscall(SYS_statfs, file, buf);
    if (rc == 0 && is_huge(file)) {
        unsigned long ratio = (unsigned long)(HUGE_PAGE / buf->f_bsize);
        buf->f_type = HUGETLBFS_MAGIC;
        buf->f_bsize = buf->f_frsize = HUGE_PAGE;
        buf->f_blocks /= ratio;
        buf->f_bavail = buf->f_bfree /= ratio;
    }
    return rc;
}

EXPORTED int fallocate(int fd, int mode, off_t offset, off_t len)
{
    if (is("no-fallocate") || (is("mode-0") && mode != 0))
        return refuse(EOPNOTSUPP);
    if (is("64k-pages") && (mode & FALLOC_FL_PUNCH_HOLE) && (offset | len) % LONG_PAGE != 0)
        return refuse(EINVAL);
    return (int)syscall(SYS_fallocate, fd, mode, offset, len);
}

EXPORTED long sysconf(int name)
{
    if (name == _SC_PAGESIZE && is("64k-pages"))
        return LONG_PAGE;
    long (*next)(int);
    void *address = dlsym(RTLD_NEXT, "sysconf");
    memcpy(&next, &address, sizeof next);
    return next(name);
}
