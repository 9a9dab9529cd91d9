#include "os/local.h"

#include "os/clock.h"
#include "os/file.h"
#include "os/kernel.h"

#include <fcntl.h>
#include <poll.h>
#include <stdalign.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define HANDLES_PER_CHUNK 250 /* The kernel passes at most 253 in one message. */

static int connect_name(int fd, const struct sockaddr_un *name)
{
    return connect(fd, (const struct sockaddr *)name, sizeof *name) < 0 ? errno : 0;
}

static int listen_at_name(int fd, const struct sockaddr_un *name)
{
    const struct sockaddr *any = (const struct sockaddr *)name;
    /* The file takes the socket's mode, so there is no moment at which others could connect. */
    return fchmod(fd, 0600) < 0 || bind(fd, any, sizeof *name) < 0 || listen(fd, 8) < 0 ? errno : 0;
}

/* A socket's name holds 107 bytes, so a longer path goes through a descriptor of its directory. */
int kernel_use_local_name(int fd, const char *path,
                          int (*use)(int fd, const struct sockaddr_un *name))
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    const int capacity = sizeof name.sun_path;
    if (snprintf(name.sun_path, sizeof name.sun_path, "%s", path) < capacity)
        return use(fd, &name);

    const char *slash = strrchr(path, '/');
    char parent[OS_PATH_CAPACITY];
    if (!slash || slash - path >= OS_PATH_CAPACITY)
        return ENAMETOOLONG;
    snprintf(parent, sizeof parent, "%.*s", (int)(slash - path), path);
    int directory = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return errno;
    int cause = ENAMETOOLONG;
    if (snprintf(name.sun_path, sizeof name.sun_path, "/proc/self/fd/%d%s", directory, slash) <
        capacity)
        cause = use(fd, &name);
    close(directory);
    return cause;
}

static int open_socket(const char *path, bool listens, struct error *err)
{
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int cause =
        fd < 0 ? errno : kernel_use_local_name(fd, path, listens ? listen_at_name : connect_name);
    if (cause == 0)
        return fd;
    if (fd >= 0)
        close(fd);
    return error_set(err, cause, "cannot %s %s%s", listens ? "listen at" : "connect to", path,
                     kernel_descriptor_remedy(cause));
}

int os_local_listen(const char *path, struct error *err)
{
    return os_file_unlink(path, err) < 0 ? -1 : open_socket(path, true, err);
}

int os_local_connect(const char *path, struct error *err)
{
    return open_socket(path, false, err);
}

int os_local_accept(int listener, struct error *err)
{
    int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return error_set(err, errno, "cannot accept a local connection%s",
                         kernel_descriptor_remedy(errno));
    return fd;
}

int os_local_peer(int connection, struct os_peer *peer, struct error *err)
{
    struct ucred credentials;
    socklen_t length = sizeof credentials;
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &credentials, &length) < 0)
        return error_set(err, errno, "cannot tell who is at the other end of a local connection");
    *peer = (struct os_peer){.pid = credentials.pid, .uid = credentials.uid};
    return 0;
}

/* One direction of one exchange, with a deadline for the whole of it. */
struct transfer {
    int connection;
    bool sends;
    int64_t start_ns;
    int64_t timeout_ns;
    struct error *err;
};

static bool await_progress(const struct transfer *transfer)
{
    int64_t rest_ns = transfer->timeout_ns - (os_monotonic_ns() - transfer->start_ns);
    if (rest_ns <= 0)
        return false;
    struct pollfd wait = {.fd = transfer->connection, .events = transfer->sends ? POLLOUT : POLLIN};
    struct timespec rest = kernel_duration_of(rest_ns);
    ppoll(&wait, 1, &rest, NULL);
    return true;
}

/* Moves at least one byte, and returns how many or a negative value. */
static ssize_t move_some(const struct transfer *transfer, struct msghdr *message)
{
    for (;;) {
        ssize_t moved = transfer->sends ? sendmsg(transfer->connection, message, MSG_NOSIGNAL)
                                        : recvmsg(transfer->connection, message, MSG_CMSG_CLOEXEC);
        if (moved > 0)
            return moved;
        if (moved == 0 || errno == EPIPE || errno == ECONNRESET)
            return error_set(transfer->err, EPIPE, "the other process has gone");
        if (errno != EAGAIN && errno != EINTR)
            return error_set(transfer->err, errno, "cannot talk to the other process");
        if (!await_progress(transfer))
            return error_set(transfer->err, ETIMEDOUT, "the other process does not answer");
    }
}

static int move_bytes(const struct transfer *transfer, char *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        struct iovec rest = {bytes + done, length - done};
        ssize_t moved = move_some(transfer, &(struct msghdr){.msg_iov = &rest, .msg_iovlen = 1});
        if (moved < 0)
            return -1;
        done += (size_t)moved;
    }
    return 0;
}

int os_local_send(int connection, const void *bytes, size_t length, int64_t timeout_ns,
                  struct error *err)
{
    struct transfer transfer = {connection, true, os_monotonic_ns(), timeout_ns, err};
    return move_bytes(&transfer, (char *)bytes, length);
}

int os_local_receive(int connection, void *bytes, size_t length, int64_t timeout_ns,
                     struct error *err)
{
    struct transfer transfer = {connection, false, os_monotonic_ns(), timeout_ns, err};
    return move_bytes(&transfer, bytes, length);
}

/* Handles cannot travel alone, so each chunk of them rides on one byte. */
struct chunk {
    alignas(struct cmsghdr) char control[CMSG_SPACE(HANDLES_PER_CHUNK * sizeof(int))];
    char carrier;
    struct iovec part;
    struct msghdr message;
};

/* Takes as many of `wanted` as fit in a chunk, and returns how many that is. */
static size_t chunk_init(struct chunk *chunk, size_t wanted)
{
    size_t count = wanted < HANDLES_PER_CHUNK ? wanted : HANDLES_PER_CHUNK;
    *chunk = (struct chunk){.part = {&chunk->carrier, 1},
                            .message = {.msg_iov = &chunk->part,
                                        .msg_iovlen = 1,
                                        .msg_control = chunk->control,
                                        .msg_controllen = CMSG_SPACE(count * sizeof(int))}};
    return count;
}

int os_local_send_handles(int connection, const int *handles, size_t count, int64_t timeout_ns,
                          struct error *err)
{
    struct transfer transfer = {connection, true, os_monotonic_ns(), timeout_ns, err};
    for (size_t done = 0; done < count;) {
        struct chunk chunk;
        size_t taken = chunk_init(&chunk, count - done);
        struct cmsghdr *control = (struct cmsghdr *)chunk.control;
        control->cmsg_level = SOL_SOCKET;
        control->cmsg_type = SCM_RIGHTS;
        control->cmsg_len = CMSG_LEN(taken * sizeof(int));
        memcpy(CMSG_DATA(control), handles + done, taken * sizeof(int));
        if (move_some(&transfer, &chunk.message) < 0)
            return -1;
        done += taken;
    }
    return 0;
}

static void close_all(const int *handles, size_t count)
{
    for (size_t i = 0; i < count; i++)
        close(handles[i]);
}

/* Returns how many handles it stored, or a negative value. */
static ssize_t receive_chunk(const struct transfer *transfer, int *handles, size_t wanted)
{
    struct chunk chunk;
    size_t expected = chunk_init(&chunk, wanted);
    if (move_some(transfer, &chunk.message) < 0)
        return -1;

    const struct cmsghdr *control = CMSG_FIRSTHDR(&chunk.message);
    int arrived[HANDLES_PER_CHUNK];
    size_t count = 0;
    if (control && control->cmsg_level == SOL_SOCKET && control->cmsg_type == SCM_RIGHTS) {
        count = (control->cmsg_len - CMSG_LEN(0)) / sizeof(int);
        memcpy(arrived, CMSG_DATA(control), count * sizeof(int));
    }
    if (count != expected || (chunk.message.msg_flags & MSG_CTRUNC)) {
        close_all(arrived, count);
        return error_set(transfer->err, EPROTO,
                         "%zu descriptors arrived in place of %zu; check the limit (ulimit -n)",
                         count, expected);
    }
    memcpy(handles, arrived, count * sizeof(int));
    return (ssize_t)count;
}

int os_local_receive_handles(int connection, int *handles, size_t count, int64_t timeout_ns,
                             struct error *err)
{
    struct transfer transfer = {connection, false, os_monotonic_ns(), timeout_ns, err};
    for (size_t done = 0; done < count;) {
        ssize_t stored = receive_chunk(&transfer, handles + done, count - done);
        if (stored < 0) {
            close_all(handles, done);
            return -1;
        }
        done += (size_t)stored;
    }
    return 0;
}
