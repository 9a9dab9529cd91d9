#include "harness/datagrams.h"

#include <errno.h>
#include <netinet/udp.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

union control {
    char bytes[CMSG_SPACE(sizeof(int))];
    size_t alignment;
};

struct sockaddr_in datagrams_address(int port)
{
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)port),
                                .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

int datagrams_open(int port, struct error *err)
{
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return error_set(err, errno, "cannot open a socket");
    int on = 1, buffer_length = 4 << 20;
    setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &buffer_length, sizeof buffer_length);
    setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &buffer_length, sizeof buffer_length);
    struct sockaddr_in address = datagrams_address(port);
    if (setsockopt(fd, SOL_UDP, UDP_GRO, &on, sizeof on) == 0 &&
        bind(fd, (struct sockaddr *)&address, sizeof address) == 0)
        return fd;
    int rc = error_set(err, errno, "cannot listen on port %d with UDP GRO", port);
    close(fd);
    return rc;
}

static size_t segment_length_of(struct mmsghdr *message)
{
    const struct cmsghdr *header = CMSG_FIRSTHDR(&message->msg_hdr);
    if (!header || header->cmsg_level != SOL_UDP || header->cmsg_type != UDP_GRO)
        return message->msg_len;
    int length;
    memcpy(&length, CMSG_DATA(header), sizeof length);
    return (size_t)length;
}

int datagrams_receive(int fd, struct arrivals *arrivals, int limit)
{
    struct mmsghdr messages[TRAINS_PER_RECEIVE];
    struct iovec vectors[TRAINS_PER_RECEIVE];
    union control controls[TRAINS_PER_RECEIVE];
    for (int i = 0; i < limit; i++) {
        vectors[i] = (struct iovec){arrivals->buffers[i], sizeof arrivals->buffers[i]};
        messages[i].msg_hdr = (struct msghdr){.msg_name = &arrivals->sources[i],
                                              .msg_namelen = sizeof arrivals->sources[i],
                                              .msg_iov = &vectors[i],
                                              .msg_iovlen = 1,
                                              .msg_control = &controls[i],
                                              .msg_controllen = sizeof controls[i]};
    }
    int count = recvmmsg(fd, messages, (unsigned)limit, 0, NULL);
    for (int i = 0; i < count; i++)
        arrivals->trains[i] = (struct bench_train){arrivals->buffers[i], messages[i].msg_len,
                                                   segment_length_of(&messages[i])};
    return count < 0 ? 0 : count;
}

int datagrams_send(int fd, const struct sockaddr_in *to, const struct bench_train *train)
{
    struct iovec vector = {train->data, train->length};
    struct msghdr message = {
        .msg_name = (void *)to, .msg_namelen = sizeof *to, .msg_iov = &vector, .msg_iovlen = 1};
    union control control = {0};
    if (train->length > train->segment_length) {
        uint16_t segment_length = (uint16_t)train->segment_length;
        message.msg_control = &control;
        message.msg_controllen = sizeof control;
        struct cmsghdr *header = CMSG_FIRSTHDR(&message);
        header->cmsg_len = CMSG_LEN(sizeof segment_length);
        header->cmsg_level = SOL_UDP;
        header->cmsg_type = UDP_SEGMENT;
        memcpy(CMSG_DATA(header), &segment_length, sizeof segment_length);
    }
    return sendmsg(fd, &message, 0) < 0 ? -1 : 0;
}
