/* Datagrams into a live sender. The first byte picks the endpoint and its flow control. Each step
 * after it is an action byte, a length byte and that many bytes. Whatever arrives, the sender's
 * position must never fall, its log must not be blamed, and it must send only bytes of that log. */
#include "support/sender_rig.h"

enum { FIX_IDS = 1, SECOND_SOURCE = 2, PUBLISH = 4, WAIT = 8, BLOCK = 16, MAX_STEPS = 64 };

static struct rig_stream *open_stream(uint8_t options)
{
    rig_open((enum send_mode)((options & 7) % (SEND_RESPONSE + 1)));
    if (rig.endpoint.mode == SEND_MANUAL)
        for (uint16_t port = RIG_PORT; port <= RIG_PORT + 1; port++)
            rig_post((struct sender_mail){.kind = SENDER_ADD_DESTINATION,
                                          .endpoint = &rig.endpoint,
                                          .destination_id = port,
                                          .address = rig_address(port)});
    struct rig_stream *stream = rig_add_stream();
    stream->link.params.wants_response = true;
    stream->link.params.flow = (struct flow_params){.strategy_number = options >> 3 & 3,
                                                    .group_min_size = options >> 5 & 3,
                                                    .receiver_timeout_ns = SECOND_NS,
                                                    .retransmit_windows = 1};
    rig_publish(stream, 20, -1);
    rig_settle();
    return stream;
}

static void check_output(const struct rig_stream *stream)
{
    const struct log *log = &stream->link.log;
    ARRAY_EACH (struct rig_datagram, datagram, &rig.sent) {
        struct wire_data first;
        struct wire_extent extent;
        if (!wire_type_is_data(rig_type_of(datagram)))
            continue;
        if (!wire_data_decode(datagram->bytes, datagram->length, &first) ||
            wire_data_measure(datagram->bytes, datagram->length, log->term_length, &extent) ==
                WIRE_DATA_INVALID ||
            first.term_offset + extent.span > stream->position ||
            memcmp(extent.bytes, log_at(log, first.term_offset), (size_t)extent.length) != 0)
            abort();
    }
    rig_forget();
}

static void step(struct rig_stream *stream, uint8_t action, const uint8_t *bytes, size_t length)
{
    /* Every control frame but SETUP has its ids here, and SM and NAK their term id next. */
    const int32_t ids[] = {RIG_SESSION, 0, RIG_FIRST_TERM};
    uint8_t datagram[UINT8_MAX];
    memcpy(datagram, bytes, length);
    if (action & FIX_IDS)
        memcpy(datagram + sizeof(struct wire_header), ids, sizeof(ids));
    if (action & PUBLISH)
        rig_publish(stream, 10, -1);

    int64_t before = stream->position;
    rig.room = action & BLOCK ? 1 : -1;
    rig_arrive(action & SECOND_SOURCE ? RIG_PORT + 1 : RIG_PORT, datagram, length);
    rig_settle();
    if (action & WAIT)
        rig_pass(MILLISECOND_NS << 2 * (action >> 5) >> 2);
    if (stream->position < before || stream->position > stream->tail ||
        rig.told[CONDUCTOR_LOG_CORRUPT] > 0)
        abort();
    check_output(stream);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    struct rig_stream *stream = open_stream(data[0]);
    size_t at = 1;
    for (int steps = 0; steps < MAX_STEPS && size - at >= 2; steps++) {
        size_t length = min_size(data[at + 1], size - at - 2);
        step(stream, data[at], data + at + 2, length);
        at += 2 + length;
    }
    return rig_close(NULL);
}
