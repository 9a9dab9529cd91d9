/* The simulated os/socket.h. */
#include "kernel.h"

#include "os/process.h"
#include "os/socket.h"

#include <stdlib.h>

enum {
    DEFAULT_BUFFER_LENGTH = 212992,
    DATAGRAM_OVERHEAD = 576, /* What Linux charges to a buffer beside the bytes. */
    MAX_SEGMENTS = 64,
    FIRST_FREE_PORT = 50000,
};

struct packet {
    struct list_node node;
    struct address source;
    int64_t timestamp_ns;
    int32_t length;
    uint8_t bytes[];
};

/* A datagram that takes room in the send buffer until it has left the device. */
struct departure {
    struct list_node node;
    int64_t due_ns;
    int32_t length;
};

struct socket {
    struct object object;
    struct list_node node;
    struct os_socket_params params; /* With the port and the buffers as they were granted. */
    struct list queue;
    int64_t queued_length, drops;
    struct list departures;
    int64_t unsent_length;
    bool icmp_pending;
};

static struct list sockets[MAX_HOSTS];

static bool socket_has_input(const struct object *object)
{
    const struct socket *socket = (const struct socket *)object;
    return socket->queue.count > 0 || socket->icmp_pending;
}

static void socket_destroy(struct object *object)
{
    struct socket *socket = (struct socket *)object;
    list_remove(&sockets[object->host->index], &socket->node);
    for (struct list_node *node; (node = list_pop(&socket->queue)) != NULL;)
        free(node);
    for (struct list_node *node; (node = list_pop(&socket->departures)) != NULL;)
        free(node);
}

const struct object_kind socket_kind = {"socket", socket_has_input, socket_destroy};

static bool is_bound_to(const struct socket *socket, const struct address *address)
{
    const struct address *bound = &socket->params.bind;
    return bound->port == address->port && bound->family == address->family &&
           (address_is_wildcard(bound) || address_is_wildcard(address) ||
            address_same_host(bound, address));
}

static bool port_is_taken(const struct computer *host, const struct os_socket_params *params)
{
    LIST_EACH (struct socket, other, &sockets[host->index], node) {
        bool shared = other->params.group.family && params->group.family;
        if (!shared && is_bound_to(other, &params->bind))
            return true;
    }
    return false;
}

static int32_t grant(const struct computer *host, int32_t length)
{
    if (length == 0)
        return DEFAULT_BUFFER_LENGTH / 2;
    return length < host->max_buffer_length ? length : host->max_buffer_length;
}

static bool has_route(const struct computer *from, const struct address *destination)
{
    const struct computer *to = network_host_of(destination);
    return !to || to == from || machine.now_ns >= to->routed_ns;
}

static bool can_connect(const struct computer *host, const struct address *peer, struct error *err)
{
    if (has_route(host, peer))
        return !kernel_fails(CALL_CONNECT, err);
    error_record(err, ERROR_GENERIC, ENETUNREACH, "cannot connect to %s", address_text(peer).text);
    return false;
}

static struct address source_toward(const struct socket *socket, const struct address *destination)
{
    struct address source = socket->params.bind;
    if (address_is_wildcard(&source) || address_is_multicast(&source)) {
        source = address_is_loopback(destination)
                     ? *destination
                     : host_address(socket->object.host->index, destination->family);
        source.port = socket->params.bind.port;
    }
    return source;
}

static struct os_socket_info describe(const struct socket *socket)
{
    const struct os_socket_params *params = &socket->params;
    return (struct os_socket_info){params->connect.family ? source_toward(socket, &params->connect)
                                                          : params->bind,
                                   params->receive_buffer_length, params->send_buffer_length};
}

int os_socket_open(const struct os_socket_params *params, struct os_socket_info *granted,
                   struct error *err)
{
    struct computer *host = kernel_enter_slowly()->host;
    struct os_socket_params given = *params;
    const struct address *bind = &params->bind;
    if (!address_is_wildcard(bind) && !address_is_loopback(bind) && !address_is_multicast(bind) &&
        network_host_of(bind) != host)
        return error_set(err, EADDRNOTAVAIL, "cannot bind %s", address_text(bind).text);
    if (bind->port != 0 && port_is_taken(host, params))
        return error_set(err, EADDRINUSE, "cannot bind %s", address_text(bind).text);
    if (kernel_fails(CALL_OPEN_SOCKET, err) ||
        (params->connect.family && !can_connect(host, &params->connect, err)))
        return -1;
    while (given.bind.port == 0 || port_is_taken(host, &given))
        given.bind.port = (uint16_t)(FIRST_FREE_PORT + host->last_port++ % 10000);
    given.receive_buffer_length = grant(host, params->receive_buffer_length);
    given.send_buffer_length = grant(host, params->send_buffer_length);

    struct socket *socket = object_new(&socket_kind, sizeof *socket);
    socket->params = given;
    list_append(&sockets[host->index], &socket->node);
    int handle = handle_open(&socket->object);
    if (granted)
        *granted = describe(socket);
    return handle;
}

int os_socket_describe(int handle, struct os_socket_info *info, struct error *err)
{
    *info = describe(handle_object(handle, &socket_kind));
    return kernel_fails(CALL_DESCRIBE_SOCKET, err) ? -1 : 0;
}

int os_socket_connect(int handle, const struct address *peer, struct error *err)
{
    const struct computer *host = kernel_enter()->host;
    struct socket *socket = handle_object(handle, &socket_kind);
    if (address_equal(&socket->params.connect, peer))
        return 0;
    bool connects = can_connect(host, peer, err);
    socket->params.connect = connects ? *peer : (struct address){0};
    return connects ? 0 : -1;
}

void os_socket_close(int handle)
{
    os_close(handle);
}

/* A simulated host has one address, so there is no choice to report. */
void os_socket_report_local_address(int handle)
{
    (void)handle;
}

int64_t os_socket_drops(int handle)
{
    return ((struct socket *)handle_object(handle, &socket_kind))->drops;
}

void sockets_add_drops(const struct computer *host, int64_t *by_port_number)
{
    LIST_EACH (struct socket, socket, &sockets[host->index], node)
        by_port_number[socket->params.bind.port] += socket->drops;
}

void os_socket_limits(struct os_socket_limits *limits)
{
    int32_t most = kernel_enter()->host->max_buffer_length;
    *limits = (struct os_socket_limits){DEFAULT_BUFFER_LENGTH, most, DEFAULT_BUFFER_LENGTH, most};
}

void os_socket_probe(struct os_offloads *offloads)
{
    bool has = kernel_enter()->host->has_offloads;
    *offloads = (struct os_offloads){has, has};
}

/* ---- Sending ---- */

static struct os_send_result stopped(enum os_send_stop stop, int os_errno)
{
    NOTE("a send is refused: %s", strerror(os_errno));
    return (struct os_send_result){.stop = stop, .os_errno = os_errno};
}

static void await_departure(struct socket *socket, int32_t length, int64_t due_ns)
{
    if (due_ns <= machine.now_ns)
        return;
    struct departure *departure = kernel_alloc(sizeof *departure);
    *departure = (struct departure){.due_ns = due_ns, .length = length + DATAGRAM_OVERHEAD};
    list_append(&socket->departures, &departure->node);
    socket->unsent_length += departure->length;
}

/* As in Linux, a buffer that is not yet full takes a message of any length. */
static bool is_send_buffer_full(struct socket *socket)
{
    const struct departure *first;
    while ((first = LIST_FIRST_OF(&socket->departures, struct departure, node)) &&
           first->due_ns <= machine.now_ns) {
        socket->unsent_length -= first->length;
        free(list_pop(&socket->departures));
    }
    return socket->unsent_length >= 2 * (int64_t)socket->params.send_buffer_length;
}

static struct os_send_result judge(struct socket *socket, const struct os_train *message)
{
    const struct computer *host = socket->object.host;
    if (socket->icmp_pending) {
        socket->icmp_pending = false;
        return stopped(OS_SEND_REFUSED, ECONNREFUSED);
    }
    if (!message->destination && !socket->params.connect.family)
        return stopped(OS_SEND_FAILED, EDESTADDRREQ);
    /* A channel may mix IPv4 and IPv6. No socket here serves both. */
    const struct address *destination =
        message->destination ? message->destination : &socket->params.connect;
    if (destination->family == ADDRESS_NONE)
        machine_fail("sends to no address from %s", address_text(&socket->params.bind).text);
    if (destination->family != socket->params.bind.family)
        return stopped(OS_SEND_FAILED, EAFNOSUPPORT);
    if (is_send_buffer_full(socket))
        return stopped(OS_SEND_WOULD_BLOCK, EAGAIN);
    if (chance(host->send_refusal))
        return chance(0.8) ? stopped(OS_SEND_WOULD_BLOCK, EAGAIN)
                           : stopped(OS_SEND_REFUSED, ECONNREFUSED);
    if (chance(host->send_failure) || !has_route(host, destination))
        return stopped(OS_SEND_FAILED, ENETUNREACH);
    if (message->segment_length > 0 && chance(host->offload_refusal))
        return stopped(OS_SEND_OFFLOAD_REFUSED, EIO);
    return (struct os_send_result){.stop = OS_SEND_COMPLETE};
}

static int32_t gather(const struct os_train *message, uint8_t *bytes)
{
    size_t length = 0;
    for (const struct os_span *span = message->spans; span < message->spans + message->span_count;
         span++) {
        if (span->length > OS_MAX_SEND_LENGTH - length || message->span_count > OS_MAX_SPANS)
            machine_fail("sends a message that is too long for a socket");
        memcpy(bytes + length, span->base, span->length);
        length += span->length;
    }
    return (int32_t)length;
}

/* Returns false if the device has dropped every datagram of the train. */
static bool transmit(struct socket *socket, const struct os_train *message)
{
    static uint8_t bytes[OS_MAX_SEND_LENGTH];
    int32_t length = gather(message, bytes);
    int32_t segment_length = message->segment_length > 0 ? message->segment_length : length;
    if (message->segment_length > 0 && !socket->object.host->has_offloads)
        machine_fail("uses an offload that the probe did not find");
    if (length == 0 || length > segment_length * OS_MAX_SEGMENTS)
        machine_fail("sends %d bytes in segments of %d", length, segment_length);

    struct datagram datagram = {.destination = message->destination ? *message->destination
                                                                    : socket->params.connect};
    datagram.source = source_toward(socket, &datagram.destination);
    int64_t overflows = socket->object.host->device.overflows;
    for (int32_t at = 0; at < length; at += segment_length) {
        datagram.bytes = bytes + at;
        datagram.length = length - at < segment_length ? length - at : segment_length;
        await_departure(socket, datagram.length, network_send(socket->object.host, &datagram));
    }
    return (socket->object.host->device.overflows - overflows) * segment_length < length;
}

struct os_send_result os_socket_send(int handle, const struct os_train *messages, int32_t count)
{
    kernel_enter_slowly();
    struct socket *socket = handle_object(handle, &socket_kind);
    struct os_send_result result = {.stop = OS_SEND_COMPLETE};
    int32_t accepted = 0;
    while (accepted < count &&
           (result = judge(socket, &messages[accepted])).stop == OS_SEND_COMPLETE) {
        if (!transmit(socket, &messages[accepted]) && messages->reports_drops) {
            result = stopped(OS_SEND_WOULD_BLOCK, ENOBUFS);
            break;
        }
        accepted++;
    }
    result.accepted = accepted;
    /* The answer may arrive before the sender has noted what it sent. */
    kernel_enter_slowly();
    return result;
}

/* ---- Receiving ---- */

static bool takes(const struct socket *socket, const struct datagram *datagram)
{
    const struct os_socket_params *params = &socket->params;
    if (address_is_multicast(&datagram->destination) &&
        !address_same_host(&params->group, &datagram->destination))
        return false;
    return is_bound_to(socket, &datagram->destination) &&
           (!params->connect.family || address_equal(&params->connect, &datagram->source));
}

bool sockets_have_joined(const struct computer *host, const struct address *group)
{
    LIST_EACH (struct socket, socket, &sockets[host->index], node) {
        if (address_same_host(&socket->params.group, group))
            return true;
    }
    return false;
}

static void enqueue(struct socket *socket, const struct datagram *datagram)
{
    if (socket->queued_length > 2 * (int64_t)socket->params.receive_buffer_length) {
        NOTE("host%d:%d overflows", socket->object.host->index, socket->params.bind.port);
        socket->drops++;
        return;
    }
    struct packet *packet = kernel_alloc(sizeof *packet + (size_t)datagram->length);
    packet->source = datagram->source;
    packet->timestamp_ns = machine.now_ns + socket->object.host->wall_offset_ns;
    packet->length = datagram->length;
    memcpy(packet->bytes, datagram->bytes, (size_t)datagram->length);
    list_append(&socket->queue, &packet->node);
    socket->queued_length += datagram->length + DATAGRAM_OVERHEAD;
    if (socket->queue.count == 1)
        kernel_notify(socket->object.host);
}

bool sockets_deliver(const struct computer *host, const struct datagram *datagram)
{
    bool taken = false;
    LIST_EACH (struct socket, socket, &sockets[host->index], node) {
        if (takes(socket, datagram)) {
            enqueue(socket, datagram);
            taken = true;
        }
    }
    return taken;
}

void sockets_refuse(const struct computer *host, const struct datagram *datagram)
{
    LIST_EACH (struct socket, socket, &sockets[host->index], node) {
        if (is_bound_to(socket, &datagram->source) &&
            address_equal(&socket->params.connect, &datagram->destination)) {
            socket->icmp_pending = true;
            kernel_notify(host);
        }
    }
}

/* Moves the oldest packet to the end of what the slot has. */
static void scatter(struct socket *socket, struct os_slot *slot)
{
    struct packet *packet = LIST_POP(&socket->queue, struct packet, node);
    size_t skip = (size_t)slot->length;
    size_t done = 0;
    for (const struct os_span *span = slot->spans; span < slot->spans + slot->span_count; span++) {
        size_t start = skip < span->length ? skip : span->length;
        size_t rest = (size_t)packet->length - done;
        size_t part = span->length - start < rest ? span->length - start : rest;
        memcpy((uint8_t *)span->base + start, packet->bytes + done, part);
        skip -= start;
        done += part;
    }
    slot->length += (int32_t)done;
    slot->truncated |= done < (size_t)packet->length;
    socket->queued_length -= packet->length + DATAGRAM_OVERHEAD;
    free(packet);
}

static bool coalesces(const struct socket *socket, const struct os_slot *slot)
{
    const struct packet *next = LIST_FIRST_OF(&socket->queue, struct packet, node);
    return socket->params.gro && next && address_equal(&next->source, &slot->source) &&
           next->length > 0 && next->length <= slot->segment_length &&
           slot->length % slot->segment_length == 0 &&
           slot->length / slot->segment_length < MAX_SEGMENTS &&
           slot->length + next->length <= OS_MAX_SEND_LENGTH && !chance(0.05);
}

int32_t os_socket_receive(int handle, struct os_slot *slots, int32_t count)
{
    kernel_enter_slowly();
    struct socket *socket = handle_object(handle, &socket_kind);
    struct error err;
    if (socket->queue.count > 0 && kernel_fails(CALL_RECEIVE, &err))
        return -err.os_errno;
    bool was_refused = socket->icmp_pending;
    socket->icmp_pending = false;
    if (was_refused && socket->queue.count == 0)
        return -ECONNREFUSED;
    int32_t filled = 0;
    for (; filled < count && filled < OS_BATCH_CAPACITY && socket->queue.count > 0; filled++) {
        const struct packet *first = LIST_FIRST_OF(&socket->queue, struct packet, node);
        struct os_slot *slot = &slots[filled];
        slot->length = 0;
        slot->segment_length = first->length;
        slot->truncated = false;
        slot->source = first->source;
        slot->local = (struct address){0};
        slot->timestamp_ns = socket->params.timestamps ? first->timestamp_ns : 0;
        do {
            scatter(socket, slot);
        } while (coalesces(socket, slot));
    }
    return filled;
}
