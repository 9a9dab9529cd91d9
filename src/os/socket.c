/* Opening and describing sockets. The data path is in socket_batch.c. */
#include "os/socket.h"

#include "os/kernel.h"

#include <limits.h>
#include <linux/sock_diag.h>
#include <netinet/udp.h>
#include <unistd.h>

#ifndef IPV6_MULTICAST_ALL
#define IPV6_MULTICAST_ALL 29
#endif

static int set_option(int fd, int level, int name, int value)
{
    return setsockopt(fd, level, name, &value, sizeof value);
}

static int32_t buffer_option(int fd, int name)
{
    int value = 0;
    getsockopt(fd, SOL_SOCKET, name, &value, &(socklen_t){sizeof value});
    return value;
}

static int set_common_options(int fd, const struct os_socket_params *params, struct error *err)
{
    /* The results are ignored: the kernel shortens a buffer that is too long instead of refusing
     * it, and a socket works without GRO. */
    if (params->receive_buffer_length > 0)
        set_option(fd, SOL_SOCKET, SO_RCVBUF, params->receive_buffer_length);
    if (params->send_buffer_length > 0)
        set_option(fd, SOL_SOCKET, SO_SNDBUF, params->send_buffer_length);
    if (params->gro)
        set_option(fd, SOL_UDP, UDP_GRO, 1);

    /* By default a socket hears every group that anybody on the host has joined on its port. An
     * IPv6 socket has both switches; kernels before 4.20 lack the second. */
    set_option(fd, IPPROTO_IP, IP_MULTICAST_ALL, 0);
    if (params->bind.family == ADDRESS_IPV6)
        set_option(fd, IPPROTO_IPV6, IPV6_MULTICAST_ALL, 0);

    if (params->timestamps && set_option(fd, SOL_SOCKET, SO_TIMESTAMPNS, 1) < 0)
        return error_set(err, errno, "cannot turn on receive timestamps");
    return 0;
}

static struct ip_mreqn ipv4_request(const struct os_socket_params *params)
{
    struct ip_mreqn request = {.imr_ifindex = (int)params->interface_index};
    memcpy(&request.imr_multiaddr, params->group.bytes, 4);
    if (params->interface_address.family == ADDRESS_IPV4)
        memcpy(&request.imr_address, params->interface_address.bytes, 4);
    return request;
}

static int set_multicast_sending(int fd, const struct os_socket_params *params, struct error *err)
{
    bool v6 = params->bind.family == ADDRESS_IPV6;
    struct ip_mreqn request = ipv4_request(params);
    int rc = v6 ? set_option(fd, IPPROTO_IPV6, IPV6_MULTICAST_IF, (int)params->interface_index)
                : setsockopt(fd, IPPROTO_IP, IP_MULTICAST_IF, &request, sizeof request);
    if (rc < 0)
        return error_set(err, errno, "cannot send multicast through %s; check interface=",
                         address_host_text(&params->interface_address).text);
    if (params->ttl == 0)
        return 0;
    rc = v6 ? set_option(fd, IPPROTO_IPV6, IPV6_MULTICAST_HOPS, params->ttl)
            : set_option(fd, IPPROTO_IP, IP_MULTICAST_TTL, params->ttl);
    return rc < 0 ? error_set(err, errno, "cannot set ttl=%d; the most is 255", params->ttl) : 0;
}

static int join_group(int fd, const struct os_socket_params *params, struct error *err)
{
    /* Either option lets a port be shared, but only with sockets that set the same one. */
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    set_option(fd, SOL_SOCKET, SO_REUSEPORT, 1);

    int rc;
    if (params->group.family == ADDRESS_IPV6) {
        struct ipv6_mreq request = {.ipv6mr_interface = params->interface_index};
        memcpy(&request.ipv6mr_multiaddr, params->group.bytes, 16);
        rc = setsockopt(fd, IPPROTO_IPV6, IPV6_JOIN_GROUP, &request, sizeof request);
    } else {
        struct ip_mreqn request = ipv4_request(params);
        rc = setsockopt(fd, IPPROTO_IP, IP_ADD_MEMBERSHIP, &request, sizeof request);
    }
    if (rc < 0)
        return error_set(err, errno, "cannot join multicast group %s; check interface= and routes",
                         address_host_text(&params->group).text);
    return 0;
}

static const char *bind_remedy(int os_errno)
{
    switch (os_errno) {
    case EADDRINUSE:
        return "; another socket has that port (ss -uap shows whose)";
    case EADDRNOTAVAIL:
        return "; that is not an address of this host";
    case EACCES:
        return "; ports below 1024 need a privilege";
    default:
        return "";
    }
}

static int bind_to(int fd, const struct address *local, struct error *err)
{
    union kernel_address name;
    socklen_t length = kernel_address_of(local, &name);
    if (bind(fd, &name.any, length) == 0)
        return 0;
    int cause = errno;
    return error_set(err, cause, "cannot bind %s%s", address_text(local).text, bind_remedy(cause));
}

static int connect_to(int fd, const struct address *peer, struct error *err)
{
    union kernel_address name;
    socklen_t length = kernel_address_of(peer, &name);
    if (connect(fd, &name.any, length) == 0)
        return 0;
    int cause = errno;
    return error_set(err, cause, "cannot connect to %s; check the route to it and interface=",
                     address_text(peer).text);
}

static int configure(int fd, const struct os_socket_params *params, struct error *err)
{
    bool joins = params->group.family != ADDRESS_NONE;
    if (set_common_options(fd, params, err) < 0)
        return -1;
    if ((joins || params->multicast) && set_multicast_sending(fd, params, err) < 0)
        return -1;
    if (joins && join_group(fd, params, err) < 0)
        return -1;
    if (bind_to(fd, &params->bind, err) < 0)
        return -1;
    return params->connect.family == ADDRESS_NONE ? 0 : connect_to(fd, &params->connect, err);
}

int os_socket_open(const struct os_socket_params *params, struct os_socket_info *granted,
                   struct error *err)
{
    int family = params->bind.family == ADDRESS_IPV6 ? AF_INET6 : AF_INET;
    int fd = socket(family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0) {
        int cause = errno;
        return error_set(err, cause, "cannot open a socket for %s%s",
                         address_text(&params->bind).text, kernel_descriptor_remedy(cause));
    }
    if (configure(fd, params, err) < 0 || (granted && os_socket_describe(fd, granted, err) < 0)) {
        close(fd);
        return -1;
    }
    return fd;
}

int os_socket_describe(int handle, struct os_socket_info *info, struct error *err)
{
    union kernel_address name = {.v6 = {0}};
    if (getsockname(handle, &name.any, &(socklen_t){sizeof name}) < 0)
        return error_set(err, errno, "cannot read a socket's address");
    info->local = address_of_kernel(&name.any);
    info->receive_buffer_length = buffer_option(handle, SO_RCVBUF) / 2;
    info->send_buffer_length = buffer_option(handle, SO_SNDBUF) / 2;
    return 0;
}

static bool is_connected_to(int fd, const struct address *peer)
{
    union kernel_address name = {.v6 = {0}};
    if (getpeername(fd, &name.any, &(socklen_t){sizeof name}) < 0)
        return false;
    struct address present = address_of_kernel(&name.any);
    return address_equal(&present, peer);
}

int os_socket_connect(int handle, const struct address *peer, struct error *err)
{
    if (is_connected_to(handle, peer))
        return 0;
    /* A connected socket keeps the source address that suited its first peer, so disconnect. That
     * also gives up a port that the kernel chose, which must then be taken again. */
    struct os_socket_info before;
    struct os_socket_info after;
    if (os_socket_describe(handle, &before, err) < 0)
        return -1;
    if (connect(handle, &(struct sockaddr){.sa_family = AF_UNSPEC}, sizeof(struct sockaddr)) < 0)
        return error_set(err, errno, "cannot disconnect a socket");
    if (os_socket_describe(handle, &after, err) < 0)
        return -1;
    if (after.local.port == 0) {
        after.local.port = before.local.port;
        if (bind_to(handle, &after.local, err) < 0)
            return -1;
    }
    return connect_to(handle, peer, err);
}

void os_socket_close(int handle)
{
    if (handle >= 0)
        close(handle);
}

void os_socket_report_local_address(int handle)
{
    union kernel_address name = {.v6 = {0}};
    getsockname(handle, &name.any, &(socklen_t){sizeof name});
    struct address bound = address_of_kernel(&name.any);
    if (!address_is_wildcard(&bound))
        return;
    /* IPv6's option also covers the IPv4 datagrams that such a socket receives. */
    if (bound.family == ADDRESS_IPV6)
        set_option(handle, IPPROTO_IPV6, IPV6_RECVPKTINFO, 1);
    else
        set_option(handle, IPPROTO_IP, IP_PKTINFO, 1);
}

int64_t os_socket_drops(int handle)
{
    uint32_t memory[SK_MEMINFO_VARS] = {0};
    getsockopt(handle, SOL_SOCKET, SO_MEMINFO, memory, &(socklen_t){sizeof memory});
    return memory[SK_MEMINFO_DROPS];
}

void os_socket_limits(struct os_socket_limits *limits)
{
    /* The limits are found by asking a socket, because a container's /proc/sys may lack them. */
    enum { LINUX_DEFAULT = 212992 };
    *limits = (struct os_socket_limits){LINUX_DEFAULT, LINUX_DEFAULT, LINUX_DEFAULT, LINUX_DEFAULT};
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return;
    limits->receive_default = buffer_option(fd, SO_RCVBUF);
    limits->send_default = buffer_option(fd, SO_SNDBUF);
    set_option(fd, SOL_SOCKET, SO_RCVBUF, INT_MAX / 2);
    set_option(fd, SOL_SOCKET, SO_SNDBUF, INT_MAX / 2);
    limits->receive_max = buffer_option(fd, SO_RCVBUF) / 2;
    limits->send_max = buffer_option(fd, SO_SNDBUF) / 2;
    close(fd);
}
