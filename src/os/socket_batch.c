/* The data path: sendmmsg and recvmmsg, with their descriptors on the stack. */
#include "os/socket.h"

#include "os/kernel.h"

#include <netinet/udp.h>
#include <stdalign.h>
#include <sys/uio.h>

/* The least MTU that IPv4 allows, less the IP and UDP headers. */
#define FITS_ANY_LINK_LENGTH (68 - 28)

/* An array of spans is passed to the kernel as an array of iovecs. */
_Static_assert(sizeof(struct os_span) == sizeof(struct iovec), "span size");
_Static_assert(offsetof(struct os_span, base) == offsetof(struct iovec, iov_base), "span base");
_Static_assert(offsetof(struct os_span, length) == offsetof(struct iovec, iov_len), "span length");

#define SEND_CONTROL_LENGTH (CMSG_SPACE(sizeof(uint16_t)) + CMSG_SPACE(sizeof(struct in6_pktinfo)))
#define RECEIVE_CONTROL_LENGTH                                       \
    (CMSG_SPACE(sizeof(int)) + CMSG_SPACE(sizeof(struct timespec)) + \
     CMSG_SPACE(sizeof(struct in6_pktinfo)))

struct send_extras {
    alignas(struct cmsghdr) char control[SEND_CONTROL_LENGTH];
    union kernel_address name;
};

struct receive_extras {
    alignas(struct cmsghdr) char control[RECEIVE_CONTROL_LENGTH];
    union kernel_address name;
};

static void add_control(struct msghdr *header, int level, int type, const void *value,
                        size_t length)
{
    struct cmsghdr *item = (void *)((char *)header->msg_control + header->msg_controllen);
    memset(item, 0, CMSG_SPACE(length));
    item->cmsg_level = level;
    item->cmsg_type = type;
    item->cmsg_len = CMSG_LEN(length);
    memcpy(CMSG_DATA(item), value, length);
    header->msg_controllen += CMSG_SPACE(length);
}

static void add_local_address(struct msghdr *header, const struct address *local)
{
    if (local->family == ADDRESS_IPV6) {
        struct in6_pktinfo info = {.ipi6_ifindex = local->scope};
        memcpy(&info.ipi6_addr, local->bytes, sizeof info.ipi6_addr);
        add_control(header, IPPROTO_IPV6, IPV6_PKTINFO, &info, sizeof info);
    } else {
        struct in_pktinfo info = {0};
        memcpy(&info.ipi_spec_dst, local->bytes, sizeof info.ipi_spec_dst);
        add_control(header, IPPROTO_IP, IP_PKTINFO, &info, sizeof info);
    }
}

static void describe_train(const struct os_train *train, struct msghdr *header,
                           struct send_extras *extras)
{
    *header = (struct msghdr){.msg_iov = (struct iovec *)train->spans,
                              .msg_iovlen = (size_t)train->span_count,
                              .msg_control = extras->control};
    if (train->destination) {
        header->msg_name = &extras->name;
        header->msg_namelen = kernel_address_of(train->destination, &extras->name);
    }
    if (train->segment_length > 0) {
        uint16_t segment_length = (uint16_t)train->segment_length;
        add_control(header, SOL_UDP, UDP_SEGMENT, &segment_length, sizeof segment_length);
    }
    if (train->local)
        add_local_address(header, train->local);
}

static enum os_send_stop stop_for(int os_errno, bool segmented)
{
    switch (os_errno) {
    case EAGAIN:
    case EINTR:
    case ENOBUFS:
    case ENOMEM:
        return OS_SEND_WOULD_BLOCK;
    case ECONNREFUSED:
        return OS_SEND_REFUSED;
    case EFAULT:
        return OS_SEND_BAD_MEMORY;
    case EIO:      /* The device cannot checksum, or the route is through IPsec. */
    case EINVAL:   /* A segment is longer than the path's MTU. */
    case EMSGSIZE: /* Kernels since 6.14 give this for the same cause. */
        return segmented ? OS_SEND_OFFLOAD_REFUSED : OS_SEND_FAILED;
    default:
        return OS_SEND_FAILED;
    }
}

/* This and the next two functions return how many trains the kernel took, or -1 with errno set if
 * it took none. */
static int send_trains(int handle, const struct os_train *trains, int32_t count)
{
    struct mmsghdr headers[OS_BATCH_CAPACITY];
    struct send_extras extras[OS_BATCH_CAPACITY];
    for (int32_t i = 0; i < count; i++)
        describe_train(&trains[i], &headers[i].msg_hdr, &extras[i]);

    /* A lone datagram is the case where latency counts, and sendto has the least to copy in. */
    if (count == 1 && trains->span_count == 1 && headers[0].msg_hdr.msg_controllen == 0) {
        const struct msghdr *header = &headers[0].msg_hdr;
        ssize_t sent = sendto(handle, trains->spans->base, trains->spans->length, 0,
                              (const struct sockaddr *)header->msg_name, header->msg_namelen);
        return sent < 0 ? -1 : 1;
    }
    return sendmmsg(handle, headers, (unsigned)count, 0);
}

/* Linux sets IPv4's "don't fragment" bit on a single datagram, but not on a longer train. Most
 * kernels also reserve one IP id for a whole train, so the next train's datagrams repeat the
 * ids of this one's. If a router fragmented them, the far host could join the head of one to the
 * tail of another. Only the socket can ask for the bit, and it then refuses to fragment anything
 * itself. So the option is set only for the duration of this call. */
static int send_unfragmented(int handle, const struct os_train *trains, int32_t count)
{
    setsockopt(handle, IPPROTO_IP, IP_MTU_DISCOVER, &(int){IP_PMTUDISC_DO}, sizeof(int));
    int sent = send_trains(handle, trains, count);
    int os_errno = errno;
    setsockopt(handle, IPPROTO_IP, IP_MTU_DISCOVER, &(int){IP_PMTUDISC_WANT}, sizeof(int));
    errno = os_errno;
    return sent;
}

static int send_some(int handle, const struct os_train *trains, int32_t count)
{
    if (count > OS_BATCH_CAPACITY)
        count = OS_BATCH_CAPACITY;
    bool has_long_segments = false;
    for (int32_t i = 0; i < count; i++)
        has_long_segments |= trains[i].segment_length > FITS_ANY_LINK_LENGTH;
    int sent = has_long_segments ? send_unfragmented(handle, trains, count)
                                 : send_trains(handle, trains, count);

    /* Either this host has to fragment the datagram, or the error is a router's answer to an
     * earlier one, which the socket reports once. */
    if (sent < 0 && errno == EMSGSIZE && trains->segment_length == 0)
        return send_trains(handle, trains, 1);
    return sent;
}

static struct os_send_result send_all(int handle, const struct os_train *trains, int32_t count)
{
    struct os_send_result result = {.stop = OS_SEND_COMPLETE};
    /* The kernel does not say why it took only some. Offering it the rest brings the error. */
    while (result.accepted < count) {
        int sent = send_some(handle, trains + result.accepted, count - result.accepted);
        if (sent < 0) {
            result.os_errno = errno;
            result.stop = stop_for(errno, trains[result.accepted].segment_length > 0);
            break;
        }
        result.accepted += sent;
    }
    return result;
}

/* Linux tells a UDP sender that the device has dropped a train only if the socket asks for all
 * errors. Such a socket also queues every ICMP error until that is read, and reports it even if it
 * is not connected. So the option is set only during this call; clearing it empties that queue. */
struct os_send_result os_socket_send(int handle, const struct os_train *trains, int32_t count)
{
    if (count == 0 || !trains->reports_drops)
        return send_all(handle, trains, count);
    bool is_ipv6 = setsockopt(handle, IPPROTO_IPV6, IPV6_RECVERR, &(int){1}, sizeof(int)) == 0;
    if (!is_ipv6)
        setsockopt(handle, IPPROTO_IP, IP_RECVERR, &(int){1}, sizeof(int));
    struct os_send_result result = send_all(handle, trains, count);
    setsockopt(handle, is_ipv6 ? IPPROTO_IPV6 : IPPROTO_IP, is_ipv6 ? IPV6_RECVERR : IP_RECVERR,
               &(int){0}, sizeof(int));
    return result;
}

static struct address local_ipv4_address(const struct cmsghdr *item)
{
    struct in_pktinfo info;
    memcpy(&info, CMSG_DATA(item), sizeof info);
    /* The kernel leaves it zero in a datagram that was queued before the option was set. */
    struct address local = {.family = info.ipi_spec_dst.s_addr != 0 ? ADDRESS_IPV4 : ADDRESS_NONE};
    memcpy(local.bytes, &info.ipi_spec_dst, sizeof info.ipi_spec_dst);
    return local;
}

static struct address local_ipv6_address(const struct cmsghdr *item)
{
    struct in6_pktinfo info;
    memcpy(&info, CMSG_DATA(item), sizeof info);
    struct address local = {.family = ADDRESS_IPV6};
    memcpy(local.bytes, &info.ipi6_addr, sizeof info.ipi6_addr);
    if (IN6_IS_ADDR_LINKLOCAL(&info.ipi6_addr))
        local.scope = info.ipi6_ifindex;
    return address_is_multicast(&local) ? (struct address){0} : local;
}

static void fill_slot(struct os_slot *slot, struct mmsghdr *received)
{
    struct msghdr *header = &received->msg_hdr;
    slot->length = (int32_t)received->msg_len;
    slot->segment_length = slot->length;
    slot->truncated = (header->msg_flags & MSG_TRUNC) != 0;
    slot->source = address_of_kernel(header->msg_name);
    slot->local = (struct address){0};
    slot->timestamp_ns = 0;

    for (struct cmsghdr *item = CMSG_FIRSTHDR(header); item; item = CMSG_NXTHDR(header, item)) {
        if (item->cmsg_level == SOL_UDP && item->cmsg_type == UDP_GRO) {
            memcpy(&slot->segment_length, CMSG_DATA(item), sizeof slot->segment_length);
        } else if (item->cmsg_level == SOL_SOCKET && item->cmsg_type == SCM_TIMESTAMPNS) {
            struct timespec stamp;
            memcpy(&stamp, CMSG_DATA(item), sizeof stamp);
            slot->timestamp_ns = (int64_t)stamp.tv_sec * 1000000000 + stamp.tv_nsec;
        } else if (item->cmsg_level == IPPROTO_IP && item->cmsg_type == IP_PKTINFO) {
            slot->local = local_ipv4_address(item);
        } else if (item->cmsg_level == IPPROTO_IPV6 && item->cmsg_type == IPV6_PKTINFO) {
            slot->local = local_ipv6_address(item);
        }
    }
}

static bool is_icmp_error(int os_errno)
{
    return os_errno == ECONNREFUSED || os_errno == EHOSTUNREACH || os_errno == ENETUNREACH ||
           os_errno == EHOSTDOWN || os_errno == ENONET || os_errno == ENOPROTOOPT ||
           os_errno == EMSGSIZE || os_errno == EACCES || os_errno == EPROTO;
}

/* Returns as recvmmsg does. An agent that waits for a lone datagram asks for one again and again,
 * and recvmsg costs a tenth less. */
static int receive_trains(int handle, struct mmsghdr *headers, int32_t count)
{
    if (count != 1)
        return recvmmsg(handle, headers, (unsigned)count, 0, NULL);
    ssize_t length = recvmsg(handle, &headers->msg_hdr, 0);
    headers->msg_len = (unsigned)length;
    return length < 0 ? -1 : 1;
}

int32_t os_socket_receive(int handle, struct os_slot *slots, int32_t count)
{
    struct mmsghdr headers[OS_BATCH_CAPACITY];
    struct receive_extras extras[OS_BATCH_CAPACITY];
    if (count > OS_BATCH_CAPACITY)
        count = OS_BATCH_CAPACITY;
    for (int32_t i = 0; i < count; i++) {
        headers[i].msg_hdr = (struct msghdr){.msg_name = &extras[i].name,
                                             .msg_namelen = sizeof extras[i].name,
                                             .msg_iov = (struct iovec *)slots[i].spans,
                                             .msg_iovlen = (size_t)slots[i].span_count,
                                             .msg_control = extras[i].control,
                                             .msg_controllen = sizeof extras[i].control};
    }

    int received = receive_trains(handle, headers, count);
    /* A pending ICMP error is reported once, ahead of any datagrams, so the read is repeated. */
    bool is_refused = received < 0 && errno == ECONNREFUSED;
    if (received < 0 && is_icmp_error(errno))
        received = receive_trains(handle, headers, count);
    if (received < 0 && is_refused)
        return -ECONNREFUSED;
    if (received < 0)
        return errno == EAGAIN || errno == EINTR || is_icmp_error(errno) ? 0 : -errno;

    for (int i = 0; i < received; i++)
        fill_slot(&slots[i], &headers[i]);
    return received;
}
