#include "net/lossy_port.h"

#include "base/memory.h"

#include <string.h>

struct lossy_port {
    struct port port;
    struct port_losses *losses;
};

static struct port_losses *losses_of(struct port *port)
{
    return CONTAINER_OF(port, struct lossy_port, port)->losses;
}

/* A train that is dropped counts as sent, as it would if the network had lost it. */
static struct port_sent lossy_send(struct port *port, const struct os_train *trains, int32_t count,
                                   int64_t now_ns)
{
    struct random_loss *loss = &losses_of(port)->outgoing;
    if (!(loss->rate > 0))
        return port_send(port->inner, trains, count, now_ns);
    for (int32_t i = 0; i < count; i++) {
        if (random_loss_drops(loss))
            continue;
        struct port_sent sent = port_send(port->inner, &trains[i], 1, now_ns);
        if (sent.count == 0) {
            sent.count = i;
            return sent;
        }
    }
    return (struct port_sent){.count = count, .stop = OS_SEND_COMPLETE};
}

/* Closes the gaps that dropped datagrams leave in the train. Returns false if none is left. */
static bool thin_out(struct port_losses *losses, struct os_slot *slot)
{
    uint8_t *bytes = slot->spans->base;
    int32_t each = slot->segment_length > 0 ? slot->segment_length : slot->length;
    int32_t offset = 0;
    int32_t kept_length = 0;
    bool has_kept = false;
    do {
        int32_t length = min_i32(each, slot->length - offset);
        if (!interceptors_drop(&losses->interceptors, bytes + offset, (size_t)length) &&
            !random_loss_drops(&losses->incoming)) {
            if (kept_length < offset)
                memmove(bytes + kept_length, bytes + offset, (size_t)length);
            kept_length += length;
            has_kept = true;
        }
        offset += length;
    } while (offset < slot->length);
    slot->length = kept_length;
    slot->segment_length = min_i32(each, kept_length);
    return has_kept;
}

static struct port_received lossy_receive(struct port *port, int32_t most_trains)
{
    struct port_received received = port_receive(port->inner, most_trains);
    int32_t kept_count = 0;
    for (int32_t i = 0; i < received.count; i++) {
        if (!thin_out(losses_of(port), &received.slots[i]))
            continue;
        /* The slots are swapped, and not overwritten, so that each keeps a buffer of its own. */
        struct os_slot kept = received.slots[i];
        received.slots[i] = received.slots[kept_count];
        received.slots[kept_count++] = kept;
    }
    received.count = kept_count;
    return received;
}

struct port *lossy_port_wrap(struct port *inner, struct port_losses *losses)
{
    static const struct port_kind kind = {.send = lossy_send, .receive = lossy_receive};
    /* Outgoing loss drops whole trains, so the port then asks for trains of one datagram. */
    static const int32_t no_segments = 0;
    bool loses_outgoing = losses->outgoing.rate > 0;
    if (!loses_outgoing && !(losses->incoming.rate > 0) &&
        !interceptors_are_on(&losses->interceptors))
        return inner;

    struct lossy_port *lossy = NEW(struct lossy_port);
    lossy->port =
        (struct port){.kind = &kind,
                      .inner = inner,
                      .longest_segment = loses_outgoing ? &no_segments : inner->longest_segment};
    lossy->losses = losses;
    return &lossy->port;
}
