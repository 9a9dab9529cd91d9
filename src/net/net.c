#include "net/net.h"

#include "base/memory.h"
#include "net/lossy_port.h"
#include "net/traced_port.h"
#include "net/udp_port.h"

/* This keeps the distance between long buffers from being a multiple of the page size, so that
 * their first lines fall in different sets of the cache. */
#define SLOT_STAGGER (23 * 64)

struct net {
    bool may_segment;
    const struct trace *trace;
    struct sealer *sealer; /* NULL without sealing. */
    struct port_losses losses;
    int32_t slot_count;
    struct os_slot slots[OS_BATCH_CAPACITY];
    struct os_span spans[OS_BATCH_CAPACITY];
    uint8_t *buffers;
};

static void make_slots(struct net *net, int32_t slot_length)
{
    size_t stride = (size_t)(align_up(slot_length, CACHE_LINE) + SLOT_STAGGER);
    /* The memory is not zeroed, so pages that no datagram reaches never become resident. */
    net->buffers = memory_resize(NULL, (size_t)net->slot_count * stride + CACHE_LINE);
    uint8_t *first = net->buffers + (-(uintptr_t)net->buffers & (CACHE_LINE - 1));
    for (int32_t i = 0; i < net->slot_count; i++) {
        net->spans[i] = (struct os_span){first + (size_t)i * stride, (size_t)slot_length};
        net->slots[i] = (struct os_slot){.spans = &net->spans[i], .span_count = 1};
    }
}

struct net *net_open(const struct net_params *params)
{
    struct net *net = NEW(struct net);
    net->may_segment = params->may_segment;
    net->trace = params->trace;
    net->slot_count = (int32_t)clamp_i64(params->slot_count, 1, OS_BATCH_CAPACITY);
    make_slots(net, params->slot_length);
    if (params->sealing.security)
        net->sealer =
            sealer_open(&params->sealing, (size_t)net->slot_count * (size_t)params->slot_length);
    if (params->interceptors)
        interceptors_init(&net->losses.interceptors, params->interceptors);
    if (params->outgoing_loss)
        net->losses.outgoing = random_loss_of(params->outgoing_loss, params->seed);
    if (params->incoming_loss)
        net->losses.incoming = random_loss_of(params->incoming_loss, params->seed + 1);
    return net;
}

void net_close(struct net *net)
{
    if (!net)
        return;
    interceptors_free(&net->losses.interceptors);
    sealer_close(net->sealer);
    free(net->buffers);
    free(net);
}

static struct port *open_udp(struct net *net, int send_socket, int receive_socket)
{
    return udp_port_open(&(struct udp_port_params){.send_socket = send_socket,
                                                   .receive_socket = receive_socket,
                                                   .may_segment = net->may_segment,
                                                   .slots = net->slots,
                                                   .slot_count = net->slot_count});
}

void net_tend(struct net *net, int64_t now_ns)
{
    if (net->sealer)
        sealer_tend(net->sealer, now_ns);
}

int64_t net_next_deadline(const struct net *net)
{
    return net->sealer ? sealer_next_deadline(net->sealer) : NEVER_NS;
}

/* The trace is outermost, so that it shows deliberate loss as it would show the network's: such a
 * datagram is sent, and never received. Sealing lies below both, since they read frames, and so
 * that no secret reaches the trace. */
static struct port *add_loss_and_trace(struct net *net, struct port *port)
{
    return traced_port_wrap(lossy_port_wrap(port, &net->losses), net->trace);
}

struct port *net_open_port(struct net *net, int send_socket, int receive_socket,
                           const struct port_channel *channel)
{
    struct port *udp = open_udp(net, send_socket, receive_socket);
    return add_loss_and_trace(net, sealed_port_wrap(udp, net->sealer, channel));
}

struct port *net_open_plain_port(struct net *net, int send_socket, int receive_socket)
{
    return add_loss_and_trace(net, open_udp(net, send_socket, receive_socket));
}
