#include "os/local.h"

#include "os/file.h"
#include "os/kernel.h"

#include <unistd.h>

/* One drain takes at most this many rings. That is more than a socket can queue, unless
 * net.unix.max_dgram_qlen has been raised. */
#define RINGS_PER_DRAIN 16

static int open_datagram_socket(void)
{
    return socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static int bind_name(int fd, const struct sockaddr_un *name)
{
    return bind(fd, (const struct sockaddr *)name, sizeof *name) < 0 ? errno : 0;
}

static int send_ring(int fd, const struct sockaddr_un *name)
{
    return sendto(fd, "", 1, MSG_NOSIGNAL, (const struct sockaddr *)name, sizeof *name) < 0 ? errno
                                                                                            : 0;
}

int os_doorbell_open(const char *path, struct error *err)
{
    if (os_file_unlink(path, err) < 0)
        return -1;
    int fd = open_datagram_socket();
    int cause = fd < 0 ? errno : kernel_use_local_name(fd, path, bind_name);
    if (cause == 0)
        return fd;
    if (fd >= 0)
        close(fd);
    return error_set(err, cause, "cannot make the socket %s%s", path,
                     kernel_descriptor_remedy(cause));
}

void os_doorbell_drain(int doorbell)
{
    char byte;
    struct iovec sink = {&byte, sizeof byte};
    struct mmsghdr rings[RINGS_PER_DRAIN];
    for (int i = 0; i < RINGS_PER_DRAIN; i++)
        rings[i] = (struct mmsghdr){.msg_hdr = {.msg_iov = &sink, .msg_iovlen = 1}};
    recvmmsg(doorbell, rings, RINGS_PER_DRAIN, 0, NULL);
}

int os_ringer_open(struct error *err)
{
    int fd = open_datagram_socket();
    if (fd < 0)
        return error_set(err, errno, "cannot open a local socket%s",
                         kernel_descriptor_remedy(errno));
    return fd;
}

void os_doorbell_ring(int ringer, const char *path)
{
    if (kernel_use_local_name(ringer, path, send_ring) != EAGAIN)
        return;
    /* The send found no room. Either the doorbell is full, and so is ringing already, or the
     * ringer's own buffer is full: each ring counts against that until it is drained, which a busy
     * subscriber puts off. */
    int spare = open_datagram_socket();
    if (spare >= 0) {
        kernel_use_local_name(spare, path, send_ring);
        close(spare);
    }
}
