/* The links between hosts, and what they do to datagrams. */
#include "kernel.h"

#include "base/deadlines.h"
#include "wire/control.h"
#include "wire/data.h"

#include <stdio.h>

struct flight {
    struct deadline arrival;
    struct computer *from, *to;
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
    machine_print("to host%d:%d %s%s", to->index, datagram->destination.port, text, fate);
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

static void cross(struct computer *from, struct computer *to, const struct datagram *datagram,
                  bool tapped)
{
    struct link *link = &from->links[to->index];
    if (tapped || is_lost(link)) {
        note(datagram, to, " LOST");
        return;
    }
    int64_t arrival_ns = machine.now_ns + link->delay_ns;
    if (arrival_ns <= link->last_arrival_ns)
        arrival_ns = link->last_arrival_ns + 1;
    link->last_arrival_ns = arrival_ns;

    bool late = chance(link->reordering);
    bool doubled = chance(link->duplication);
    note(datagram, to, late ? " LATE" : doubled ? " DOUBLED" : "");
    launch(from, to, datagram, arrival_ns + (late ? between(0, link->jitter_ns) : 0));
    if (doubled)
        launch(from, to, datagram, arrival_ns + between(1, link->jitter_ns + 1));
}

void network_send(struct computer *from, const struct datagram *datagram)
{
    uint64_t head[6] = {0};
    memcpy(head, datagram->bytes, datagram->length < 48 ? (size_t)datagram->length : sizeof head);
    kernel_digest(head[0] + 3 * head[1] + 5 * head[2] + 7 * head[3] + 11 * head[4] + 13 * head[5]);

    bool tapped = machine.tap && !machine.tap(datagram);
    if (address_is_multicast(&datagram->destination)) {
        for (struct computer *to = machine.hosts; to < machine.hosts + MAX_HOSTS; to++) {
            if (sockets_have_joined(to, &datagram->destination))
                cross(from, to, datagram, tapped);
        }
        return;
    }
    struct computer *to = address_is_loopback(&datagram->destination)
                              ? from
                              : network_host_of(&datagram->destination);
    if (to)
        cross(from, to, datagram, tapped);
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
        if (!sockets_deliver(flight->to, &flight->datagram) &&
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
