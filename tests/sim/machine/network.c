/* The links between hosts, and what they do to datagrams. */
#include "kernel.h"

#include "base/deadlines.h"
#include "wire/control.h"
#include "wire/data.h"

#include <stdio.h>

struct flight {
    struct deadline arrival;
    struct computer *from;
    struct computer *to; /* NULL while it waits for the sender's device. */
    struct datagram datagram;
    uint8_t bytes[];
};

static struct deadlines flights;

struct address host_address(int index, enum address_family family)
{
    uint8_t number = (uint8_t)(index + 1);
    if (family == ADDRESS_IPV6)
        return (struct address){ADDRESS_IPV6, .bytes = {0xfd, [15] = number}};
    return (struct address){ADDRESS_IPV4, .bytes = {10, 0, 0, number}};
}

struct computer *network_host_of(const struct address *address)
{
    int index = address->bytes[address_length(address) - 1] - 1;
    struct address expected = host_address(index, address->family);
    bool exists = index >= 0 && index < MAX_HOSTS && address_same_host(address, &expected);
    return exists ? &machine.hosts[index] : NULL;
}

static void describe(const struct datagram *datagram, char *text, size_t capacity)
{
    size_t length = (size_t)datagram->length;
    int type = wire_type_of(datagram->bytes, length);
    union {
        struct wire_data data;
        struct wire_setup setup;
        struct wire_sm sm;
        struct wire_nak nak;
    } frame = {0};
    memcpy(&frame, datagram->bytes, length < sizeof frame ? length : sizeof frame);

    if (wire_type_is_data(type) || type == WIRE_SETUP) {
        const char *names[] = {[WIRE_PAD] = "PAD", [WIRE_DATA] = "DATA", [WIRE_SETUP] = "SETUP"};
        const char *name = type == WIRE_SLICE ? "SLICE" : names[type];
        snprintf(text, capacity, "%s stream %d session %d at %d:%d length %zu flags %x",
                 frame.data.header.frame_length ? name : "HEARTBEAT", frame.data.stream_id,
                 frame.data.session_id,
                 type == WIRE_SETUP ? frame.setup.active_term_id : frame.data.term_id,
                 frame.data.term_offset, length, frame.data.header.flags);
    } else if (type == WIRE_SM || type == WIRE_NAK) {
        /* The two begin alike. */
        snprintf(text, capacity, "%s stream %d session %d at %d:%d length %d flags %x",
                 type == WIRE_SM ? "SM" : "NAK", frame.nak.stream_id, frame.nak.session_id,
                 frame.nak.term_id, frame.nak.term_offset, frame.nak.length, frame.sm.header.flags);
    } else {
        snprintf(text, capacity, "%s length %zu", type == WIRE_RTTM ? "RTTM" : "OTHER", length);
    }
}

static void note(const struct datagram *datagram, const struct computer *to, const char *fate)
{
    if (!machine.tracing)
        return;
    char text[160];
    describe(datagram, text, sizeof text);
    if (to)
        machine_print("to host%d:%d %s%s", to->index, datagram->destination.port, text, fate);
    else
        machine_print("to %s %s%s", address_text(&datagram->destination).text, text, fate);
}

static void launch(struct computer *from, struct computer *to, const struct datagram *datagram,
                   int64_t arrival_ns)
{
    struct flight *flight = kernel_alloc(sizeof *flight + (size_t)datagram->length);
    *flight = (struct flight){.from = from, .to = to, .datagram = *datagram};
    flight->datagram.bytes = memcpy(flight->bytes, datagram->bytes, (size_t)datagram->length);
    deadlines_set(&flights, &flight->arrival, arrival_ns);
}

static bool is_lost(struct link *link)
{
    if (link->burst_left == 0 && chance(link->burst_rate))
        link->burst_left = (int32_t)between(1, link->burst_length);
    if (link->burst_left > 0) {
        link->burst_left--;
        return true;
    }
    return link->cut || chance(link->loss);
}

static int32_t packet_length(const struct datagram *datagram)
{
    return datagram->length + (datagram->destination.family == ADDRESS_IPV6 ? 48 : 28);
}

int64_t network_carry(struct computer *from, struct computer *to, int32_t length)
{
    struct link *link = &from->links[to->index];
    if (is_lost(link))
        return NEVER_NS;
    int64_t left_ns =
        from == to ? machine.now_ns : bottleneck_enter(&to->port, length, machine.now_ns);
    if (left_ns == NEVER_NS)
        return NEVER_NS;
    link->last_arrival_ns = max_i64(left_ns + link->delay_ns, link->last_arrival_ns + 1);
    return link->last_arrival_ns;
}

static void cross(struct computer *from, struct computer *to, const struct datagram *datagram)
{
    const struct link *link = &from->links[to->index];
    bool fits = link->longest_datagram == 0 || datagram->length <= link->longest_datagram;
    int64_t overflows = to->port.overflows;
    int64_t arrival_ns = fits ? network_carry(from, to, packet_length(datagram)) : NEVER_NS;
    if (arrival_ns == NEVER_NS) {
        note(datagram, to,
             !fits                            ? " TOO LONG"
             : to->port.overflows > overflows ? " OVERFLOWS"
                                              : " LOST");
        return;
    }

    bool late = chance(link->reordering);
    bool doubled = chance(link->duplication);
    note(datagram, to, late ? " LATE" : doubled ? " DOUBLED" : "");
    launch(from, to, datagram, arrival_ns + (late ? between(0, link->jitter_ns) : 0));
    if (doubled)
        launch(from, to, datagram, arrival_ns + between(1, link->jitter_ns + 1));
}

/* NULL for a group, and for an address that no host has. */
static struct computer *addressee(struct computer *from, const struct address *destination)
{
    return address_is_loopback(destination) ? from : network_host_of(destination);
}

static void route(struct computer *from, const struct datagram *datagram)
{
    if (address_is_multicast(&datagram->destination)) {
        for (struct computer *to = machine.hosts; to < machine.hosts + MAX_HOSTS; to++) {
            if (sockets_have_joined(to, &datagram->destination))
                cross(from, to, datagram);
        }
    } else if (addressee(from, &datagram->destination)) {
        cross(from, addressee(from, &datagram->destination), datagram);
    }
}

int64_t network_send(struct computer *from, const struct datagram *datagram)
{
    uint64_t head[6] = {0};
    memcpy(head, datagram->bytes, datagram->length < 48 ? (size_t)datagram->length : sizeof head);
    kernel_digest(head[0] + 3 * head[1] + 5 * head[2] + 7 * head[3] + 11 * head[4] + 13 * head[5]);
    from->sent_length += datagram->length;
    if (machine.tap && !machine.tap(datagram)) {
        note(datagram, NULL, " LOST");
        return machine.now_ns;
    }

    int64_t left_ns =
        addressee(from, &datagram->destination) == from
            ? machine.now_ns
            : bottleneck_enter(&from->device, packet_length(datagram), machine.now_ns);
    if (left_ns == NEVER_NS) {
        note(datagram, NULL, " OVERFLOWS THE DEVICE");
        return machine.now_ns;
    }
    if (left_ns == machine.now_ns)
        route(from, datagram);
    else
        launch(from, NULL, datagram, left_ns);
    return left_ns;
}

void network_inject(const struct datagram *datagram)
{
    network_send(network_host_of(&datagram->source), datagram);
}

int64_t network_next_arrival(void)
{
    return deadlines_next(&flights);
}

void network_deliver_due(void)
{
    /* What left together arrives together, or a receiver would never see a batch. */
    for (struct deadline *due; (due = deadlines_pop(&flights, machine.now_ns + 100)) != NULL;) {
        struct flight *flight = (struct flight *)due;
        if (!flight->to)
            route(flight->from, &flight->datagram);
        else if (!sockets_deliver(flight->to, &flight->datagram) &&
                 !address_is_multicast(&flight->datagram.destination))
            sockets_refuse(flight->from, &flight->datagram);
        free(flight);
    }
}

void network_reset(void)
{
    for (struct deadline *due; (due = deadlines_pop(&flights, NEVER_NS)) != NULL;)
        free(due);
    /* Allocated here, so that its growth is never charged to a process that sends. */
    ARRAY_RESERVE(&flights.heap, 1024);
}
