#include "net/traced_port.h"

#include "base/memory.h"
#include "net/train.h"

struct traced_port {
    struct port port;
    const struct trace *trace;
};

static const struct trace *trace_of(struct port *port)
{
    return CONTAINER_OF(port, struct traced_port, port)->trace;
}

/* The trace reads only a frame's header, which always lies in the datagram's first span. */
static void trace_sent(const struct trace *trace, const struct os_train *train, int32_t length)
{
    for (struct train_cursor at = train_cursor_of(train); length > 0 && train_next(&at);) {
        trace_frame(trace, TRACE_FRAME_OUT, train->destination, at.spans[0].base,
                    (size_t)at.length);
        length -= at.length;
    }
}

static struct port_sent traced_send(struct port *port, const struct os_train *trains, int32_t count,
                                    int64_t now_ns)
{
    struct port_sent sent = port_send(port->inner, trains, count, now_ns);
    if (!trace_wants_frames(trace_of(port), TRACE_FRAME_OUT))
        return sent;
    for (int32_t i = 0; i < sent.count; i++)
        trace_sent(trace_of(port), &trains[i], OS_MAX_SEND_LENGTH);
    if (sent.partial_length > 0)
        trace_sent(trace_of(port), &trains[sent.count], sent.partial_length);
    return sent;
}

static void trace_received(const struct trace *trace, const struct os_slot *slot)
{
    const uint8_t *bytes = slot->spans->base;
    int32_t each = slot->segment_length > 0 ? slot->segment_length : slot->length;
    int32_t offset = 0;
    do {
        int32_t length = min_i32(each, slot->length - offset);
        trace_frame(trace, TRACE_FRAME_IN, &slot->source, bytes + offset, (size_t)length);
        offset += length;
    } while (offset < slot->length);
}

static struct port_received traced_receive(struct port *port, int32_t most_trains)
{
    struct port_received received = port_receive(port->inner, most_trains);
    if (!trace_wants_frames(trace_of(port), TRACE_FRAME_IN))
        return received;
    for (int32_t i = 0; i < received.count; i++)
        trace_received(trace_of(port), &received.slots[i]);
    return received;
}

struct port *traced_port_wrap(struct port *inner, const struct trace *trace)
{
    static const struct port_kind kind = {.send = traced_send, .receive = traced_receive};
    if (!trace)
        return inner;
    struct traced_port *traced = NEW(struct traced_port);
    traced->port =
        (struct port){.kind = &kind, .inner = inner, .longest_segment = inner->longest_segment};
    traced->trace = trace;
    return &traced->port;
}
