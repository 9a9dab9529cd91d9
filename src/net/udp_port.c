#include "net/udp_port.h"

#include "base/bits.h"
#include "base/memory.h"
#include "net/train.h"
#include "wire/frames.h"

/* Routes and path MTUs change, so a limit on the offload is lifted after this time. */
#define OFFLOAD_RETRY_NS (10 * SECOND_NS)

struct udp_port {
    struct port port;
    struct udp_port_params params;
    int32_t longest_segment;
    int64_t offload_retry_ns;
    struct address target; /* ADDRESS_NONE unless all trains go to one address. */
    bool is_connected;     /* The sending socket is connected to the target. */
};

static struct udp_port *udp_of(struct port *port)
{
    return CONTAINER_OF(port, struct udp_port, port);
}

static void trust_offload(struct udp_port *udp)
{
    udp->longest_segment = udp->params.may_segment ? WIRE_MTU_MAX : 0;
    udp->offload_retry_ns = NEVER_NS;
}

static void limit_offload(struct udp_port *udp, int32_t longest_segment, int64_t now_ns)
{
    udp->longest_segment = min_i32(udp->longest_segment, longest_segment);
    udp->offload_retry_ns = now_ns + OFFLOAD_RETRY_NS;
}

/* `count` is at most OS_BATCH_CAPACITY. A connected socket is not told the destination, since the
 * kernel would then look up the route again. */
static struct os_send_result send_to_socket(const struct udp_port *udp,
                                            const struct os_train *trains, int32_t count)
{
    if (!udp->is_connected)
        return os_socket_send(udp->params.send_socket, trains, count);
    struct os_train unaddressed[OS_BATCH_CAPACITY];
    for (int32_t i = 0; i < count; i++) {
        unaddressed[i] = trains[i];
        unaddressed[i].destination = NULL;
    }
    return os_socket_send(udp->params.send_socket, unaddressed, count);
}

/* Adds what went out to `sent`. */
static void send_one_by_one(const struct udp_port *udp, const struct os_train *train,
                            struct port_sent *sent)
{
    for (struct train_cursor at = train_cursor_of(train); train_next(&at);) {
        struct os_train single = *train;
        single.spans = at.spans;
        single.span_count = at.span_count;
        single.segment_length = 0;
        struct os_send_result result = send_to_socket(udp, &single, 1);
        if (result.stop != OS_SEND_COMPLETE) {
            sent->stop = result.stop;
            sent->os_errno = result.os_errno;
            return;
        }
        sent->partial_length += at.length;
    }
    sent->partial_length = 0;
    sent->count++;
}

/* How many of the first trains one system call can take as they are. */
static int32_t count_offloadable(const struct udp_port *udp, const struct os_train *trains,
                                 int32_t count)
{
    int32_t most = min_i32(count, OS_BATCH_CAPACITY);
    int32_t fitting = 0;
    while (fitting < most && trains[fitting].segment_length <= udp->longest_segment)
        fitting++;
    return fitting;
}

static struct port_sent udp_send(struct port *port, const struct os_train *trains, int32_t count,
                                 int64_t now_ns)
{
    struct udp_port *udp = udp_of(port);
    if (UNLIKELY(now_ns >= udp->offload_retry_ns))
        trust_offload(udp);

    struct port_sent sent = {.stop = OS_SEND_COMPLETE};
    while (sent.count < count && sent.stop == OS_SEND_COMPLETE) {
        int32_t fitting = count_offloadable(udp, trains + sent.count, count - sent.count);
        if (UNLIKELY(fitting == 0)) {
            send_one_by_one(udp, &trains[sent.count], &sent);
            continue;
        }
        struct os_send_result result = send_to_socket(udp, trains + sent.count, fitting);
        sent.count += result.accepted;
        if (result.stop == OS_SEND_OFFLOAD_REFUSED) {
            /* The kernel may refuse all trains, or only those whose datagrams exceed the path's
             * MTU. Giving up this length and longer ones covers both cases after a few refusals. */
            limit_offload(udp, trains[sent.count].segment_length - 1, now_ns);
        } else {
            sent.stop = result.stop;
            sent.os_errno = result.os_errno;
        }
    }
    return sent;
}

static struct port_received udp_receive(struct port *port, int32_t most_trains)
{
    const struct udp_port_params *params = &udp_of(port)->params;
    int32_t wanted = min_i32(most_trains, params->slot_count);
    int32_t count = os_socket_receive(params->receive_socket, params->slots, wanted);
    return (struct port_received){.slots = params->slots,
                                  .count = max_i32(count, 0),
                                  .is_full = count == wanted,
                                  .os_errno = max_i32(-count, 0)};
}

static void udp_set_target(struct port *port, const struct address *target)
{
    udp_of(port)->target = *target;
    udp_of(port)->is_connected = false;
}

/* Connecting fails while there is no route to the target, and a route may come at any time. */
static int udp_tend(struct port *port, int64_t now_ns, struct error *err)
{
    struct udp_port *udp = udp_of(port);
    if (now_ns >= udp->offload_retry_ns)
        trust_offload(udp);
    if (udp->is_connected || udp->target.family == ADDRESS_NONE)
        return 0;
    int rc = os_socket_connect(udp->params.send_socket, &udp->target, err);
    udp->is_connected = rc >= 0;
    return rc;
}

/* Heartbeats are too short to exceed any MTU, so they may go on travelling in trains. */
static void udp_on_black_hole(struct port *port, int64_t now_ns)
{
    limit_offload(udp_of(port), WIRE_DATA_HEADER_LENGTH, now_ns);
}

struct port *udp_port_open(const struct udp_port_params *params)
{
    static const struct port_kind kind = {.send = udp_send,
                                          .receive = udp_receive,
                                          .set_target = udp_set_target,
                                          .tend = udp_tend,
                                          .on_black_hole = udp_on_black_hole};
    struct udp_port *udp = NEW(struct udp_port);
    udp->port = (struct port){.kind = &kind, .longest_segment = &udp->longest_segment};
    udp->params = *params;
    trust_offload(udp);
    return &udp->port;
}
