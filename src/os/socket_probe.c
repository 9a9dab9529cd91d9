/* Finds out what the kernel really does with offloads. An old one ignores a segment length that it
 * does not know and sends one long datagram, so acceptance alone proves nothing. */
#include "os/socket.h"

#include "os/poller.h"

#include <linux/rtnetlink.h>
#include <netinet/in.h>
#include <netinet/udp.h>
#include <sys/socket.h>
#include <unistd.h>

enum { SEGMENT_LENGTH = 32 };

/* Loopback delivers within the send, unless the host is so busy that it defers softirqs. */
#define DELIVERY_TIMEOUT_NS 200000000

static bool discovers_path_mtu(int handle)
{
    int mode = IP_PMTUDISC_WANT;
    getsockopt(handle, IPPROTO_IP, IP_MTU_DISCOVER, &mode, &(socklen_t){sizeof mode});
    return mode != IP_PMTUDISC_DONT;
}

static const struct rtattr *find_attribute(const struct rtattr *attribute, size_t length, int type)
{
    for (long left = (long)length; RTA_OK(attribute, left); attribute = RTA_NEXT(attribute, left))
        if ((attribute->rta_type & NLA_TYPE_MASK) == type)
            return attribute;
    return NULL;
}

static bool locks_mtu(const struct nlmsghdr *route)
{
    const struct rtattr *metrics =
        find_attribute(RTM_RTA(NLMSG_DATA(route)), RTM_PAYLOAD(route), RTA_METRICS);
    const struct rtattr *locks =
        metrics ? find_attribute(RTA_DATA(metrics), RTA_PAYLOAD(metrics), RTAX_LOCK) : NULL;
    return locks && (*(const uint32_t *)RTA_DATA(locks) & 1U << RTAX_MTU) != 0;
}

/* Only IPv4 matters, since IPv6 routers never fragment. */
static bool has_route_with_locked_mtu(void)
{
    const struct {
        struct nlmsghdr header;
        struct rtmsg route;
    } request = {{.nlmsg_len = sizeof request,
                  .nlmsg_type = RTM_GETROUTE,
                  .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
                 {.rtm_family = AF_INET}};
    struct nlmsghdr replies[1024];
    int handle = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    if (handle < 0)
        return false;
    bool is_found = false, is_done = send(handle, &request, sizeof request, 0) < 0;
    while (!is_found && !is_done) {
        ssize_t left = recv(handle, replies, sizeof replies, MSG_DONTWAIT);
        is_done = left <= 0;
        for (struct nlmsghdr *reply = replies; NLMSG_OK(reply, left);
             reply = NLMSG_NEXT(reply, left))
            is_found |= reply->nlmsg_type == RTM_NEWROUTE && locks_mtu(reply);
    }
    close(handle);
    return is_found;
}

/* A loopback device that is told to segment delivers single datagrams, which says nothing of what
 * other devices would coalesce. */
static bool knows_gro(int handle)
{
    const int on = 1;
    return setsockopt(handle, SOL_UDP, UDP_GRO, &on, sizeof on) == 0;
}

static bool probe_on(const char *loopback, struct os_offloads *offloads)
{
    struct os_socket_params params = {.gro = true};
    struct os_socket_info info;
    struct error ignored;
    address_parse_host(loopback, &params.bind);
    int handle = os_socket_open(&params, &info, &ignored);
    if (handle < 0)
        return false;

    uint8_t bytes[OS_MAX_SEGMENTS * SEGMENT_LENGTH] = {0};
    struct os_span span = {bytes, sizeof bytes};
    struct os_train train = {.destination = &info.local,
                             .spans = &span,
                             .span_count = 1,
                             .segment_length = SEGMENT_LENGTH};
    struct os_slot slot = {.spans = &span, .span_count = 1};
    if (os_socket_send(handle, &train, 1).accepted == 1 &&
        os_wait(&handle, 1, DELIVERY_TIMEOUT_NS) != 0 && os_socket_receive(handle, &slot, 1) == 1 &&
        slot.segment_length == SEGMENT_LENGTH) {
        offloads->segmentation = discovers_path_mtu(handle) && !has_route_with_locked_mtu();
        offloads->gro = slot.length > SEGMENT_LENGTH || knows_gro(handle);
    }
    os_socket_close(handle);
    return true;
}

void os_socket_probe(struct os_offloads *offloads)
{
    *offloads = (struct os_offloads){0};
    if (!probe_on("127.0.0.1", offloads))
        probe_on("::1", offloads);
}
