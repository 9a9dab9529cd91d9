/* sender_rig.h: a real sender with one endpoint, between a scripted conductor and a scripted
 * kernel.
 *
 * It defines the socket calls of src/os, which the linker then takes instead of the real ones, so
 * include it in one file of a test program. */
#pragma once

#include "driver/mail.h"
#include "driver/sender/sender.h"
#include "os/poller.h"
#include "os/process.h"
#include "os/socket.h"
#include "shm/findings.h"
#include "shm/system_counters.h"
#include "wire/control.h"
#include "wire/data.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define RIG_TERM_LENGTH (1024 * 1024)
#define RIG_MTU 1408
#define RIG_SESSION (-7)
#define RIG_FIRST_TERM INT32_MAX /* So that term ids wrap at the first rotation. */
#define RIG_PORT 1000
#define RIG_STREAMS 1000

struct rig_datagram {
    uint16_t port;
    size_t length;
    _Alignas(8) uint8_t bytes[RIG_MTU];
};

struct rig_stream {
    struct publication_link link;
    _Atomic int64_t position, limit, back_pressure_count, nak_count;
    int64_t tail;
};

static struct rig {
    struct config config;
    struct wakeup wakeup;
    struct mailbox to_sender, from_sender;
    _Atomic int64_t counters[SYSTEM_COUNTER_COUNT];
    _Atomic int64_t *counter_pointers[SYSTEM_COUNTER_COUNT];
    struct findings_file findings;
    struct sender *sender;
    int64_t now_ns;

    struct send_endpoint_link endpoint;
    _Atomic int64_t destination_count;
    struct rig_stream streams[2 * RIG_STREAMS];
    int stream_count;
    int told[CONDUCTOR_CONTROL_SILENT + 1]; /* How many messages of each kind. */
    bool is_connected;

    /* The kernel. */
    ARRAY(struct rig_datagram) sent, inbox;
    int call_count, message_count;
    int room;                /* Messages that it takes before it blocks; negative for any number. */
    uint16_t failing_port;   /* Sends to this port fail... */
    enum os_send_stop fault; /* ...like this. */
} rig;

static inline struct address rig_address(uint16_t port)
{
    return (struct address){.family = ADDRESS_IPV4, .port = port, .bytes = {127, 0, 0, 1}};
}

static inline void rig_deliver(const struct os_train *message)
{
    struct bytes all = {0};
    for (int32_t i = 0; i < message->span_count; i++)
        bytes_append(&all, message->spans[i].base, message->spans[i].length);
    size_t step = message->segment_length ? (size_t)message->segment_length : all.count;
    assert_true(all.count <= OS_MAX_SEND_LENGTH && step <= RIG_MTU && all.count <= 64 * step);
    for (size_t at = 0; at < all.count; at += step) {
        struct rig_datagram datagram = {.port = message->destination->port,
                                        .length = min_size(step, all.count - at)};
        memcpy(datagram.bytes, all.items + at, datagram.length);
        ARRAY_PUSH(&rig.sent, datagram);
    }
    ARRAY_FREE(&all);
    rig.message_count++;
}

struct os_send_result os_socket_send(int handle, const struct os_train *messages, int32_t count)
{
    (void)handle;
    rig.call_count++;
    for (int32_t i = 0; i < count; i++) {
        if (rig.room == 0)
            return (struct os_send_result){i, OS_SEND_WOULD_BLOCK, EAGAIN};
        if (messages[i].destination->port == rig.failing_port &&
            (rig.fault != OS_SEND_OFFLOAD_REFUSED || messages[i].segment_length > 0))
            return (struct os_send_result){i, rig.fault, ENETUNREACH};
        rig.room -= rig.room > 0;
        rig_deliver(&messages[i]);
    }
    return (struct os_send_result){.accepted = count};
}

int32_t os_socket_receive(int handle, struct os_slot *slots, int32_t count)
{
    (void)handle;
    size_t taken = min_size((size_t)count, rig.inbox.count);
    for (size_t i = 0; i < taken; i++) {
        memcpy(slots[i].spans[0].base, rig.inbox.items[i].bytes, rig.inbox.items[i].length);
        slots[i].length = (int32_t)rig.inbox.items[i].length;
        slots[i].source = rig_address(rig.inbox.items[i].port);
    }
    rig.inbox.count -= taken;
    if (taken > 0)
        memmove(rig.inbox.items, rig.inbox.items + taken,
                rig.inbox.count * sizeof(*rig.inbox.items));
    return (int32_t)taken;
}

static inline void rig_post(struct sender_mail message)
{
    mailbox_post(&rig.to_sender, &message);
    mailbox_flush(&rig.to_sender);
}

/* Runs the sender until it has nothing to do at the present time. */
static inline void rig_settle(void)
{
    struct conductor_mail message;
    do {
        sender_hurry(rig.sender);
    } while (sender_do_work(rig.sender, rig.now_ns) > 0);
    while (mailbox_take(&rig.from_sender, &message)) {
        rig.told[message.kind]++;
        if (message.kind == CONDUCTOR_CONNECTED)
            rig.is_connected = message.flag;
        free(message.text);
    }
}

/* Wakes the sender only at the deadlines that it names. */
static inline void rig_pass(int64_t duration_ns)
{
    int64_t end_ns = rig.now_ns + duration_ns;
    while (sender_next_deadline(rig.sender) <= end_ns) {
        rig.now_ns = max_i64(rig.now_ns, sender_next_deadline(rig.sender));
        rig_settle();
    }
    rig.now_ns = end_ns;
}

static inline void rig_forget(void)
{
    rig.sent.count = 0;
    rig.call_count = 0;
    rig.message_count = 0;
}

static inline void rig_open(enum send_mode mode)
{
    struct error err;
    memset(&rig, 0, sizeof(rig));
    config_init(&rig.config, NULL, NULL);
    rig.wakeup.waker = -1;
    rig.now_ns = SECOND_NS;
    rig.room = -1;
    for (int i = 0; i < SYSTEM_COUNTER_COUNT; i++)
        rig.counter_pointers[i] = &rig.counters[i];
    mailbox_init(&rig.to_sender, sizeof(struct sender_mail), 256, &rig.wakeup, &rig.counters[3]);
    mailbox_init(&rig.from_sender, sizeof(struct conductor_mail), 256, &rig.wakeup,
                 &rig.counters[4]);
    rig.sender = sender_open(&(struct driver_context){.config = &rig.config,
                                                      .system_counters = rig.counter_pointers,
                                                      .findings = &rig.findings,
                                                      .segmentation_offload = true,
                                                      .to_sender = &rig.to_sender,
                                                      .from_sender = &rig.from_sender},
                             &err);
    assert_non_null(rig.sender);

    /* The poller is real, and any handle that can be polled will do for it. */
    int handle = os_waker_open(&err);
    rig.endpoint = (struct send_endpoint_link){.id = 1,
                                               .uri = "aeron:udp?endpoint=test",
                                               .mode = mode,
                                               .data_socket = handle,
                                               .control_socket = handle,
                                               .named = true,
                                               .destination = rig_address(RIG_PORT),
                                               .destination_count = &rig.destination_count};
    rig_post((struct sender_mail){.kind = SENDER_ADD_ENDPOINT, .endpoint = &rig.endpoint});
}

static inline int rig_close(void **state)
{
    (void)state;
    sender_close(rig.sender);
    os_close(rig.endpoint.data_socket);
    for (int i = 0; i < rig.stream_count; i++)
        free(rig.streams[i].link.log.terms);
    mailbox_free(&rig.to_sender);
    mailbox_free(&rig.from_sender);
    config_free(&rig.config);
    ARRAY_FREE(&rig.sent);
    ARRAY_FREE(&rig.inbox);
    return 0;
}

/* Its stream id is its index. The sender gets it in the next cycle, so the link may still change.
 */
static inline struct rig_stream *rig_add_stream(void)
{
    int32_t id = rig.stream_count++;
    struct rig_stream *stream = &rig.streams[id];
    stream->link = (struct publication_link){
        .id = 100 + id,
        .endpoint = &rig.endpoint,
        .uri = rig.endpoint.uri,
        .session_id = RIG_SESSION,
        .stream_id = id,
        .mtu = RIG_MTU,
        .params = {.flow = {.retransmit_windows = 4}, .max_resend = 16, .signal_eos = true},
        .position = &stream->position,
        .limit = &stream->limit,
        .back_pressure_count = &stream->back_pressure_count,
        .nak_count = &stream->nak_count,
        .spy_position = NO_SPY,
    };
    int32_t term_length = id < 4 ? RIG_TERM_LENGTH : LOG_TERM_MIN_LENGTH;
    struct log_geometry geometry = {term_length, 4096, RIG_MTU, RIG_FIRST_TERM, RIG_SESSION, id};
    log_view(&stream->link.log, memory_new((size_t)log_file_length(term_length, 4096)), &geometry);
    rig_post((struct sender_mail){.kind = SENDER_ADD_PUBLICATION, .publication = &stream->link});
    return stream;
}

static inline struct frame *rig_write(struct rig_stream *stream, uint16_t type, int32_t length)
{
    const struct log *log = &stream->link.log;
    struct frame *frame = log_frame(log, stream->tail);
    *frame = (struct frame){.length = length,
                            .flags = FRAME_FLAGS_WHOLE,
                            .type = type,
                            .term_offset = log_term_offset(log, stream->tail),
                            .session_id = log->session_id,
                            .stream_id = log->stream_id,
                            .term_id = log_term_id(log, stream->tail)};
    if (type == FRAME_TYPE_DATA)
        memset(frame + 1, (int)(stream->tail / 32 % 251), (size_t)length - sizeof(*frame));
    stream->tail += frame_align(length);
    return frame;
}

/* A payload length of -1 gives uneven ones. */
static inline void rig_publish(struct rig_stream *stream, int count, int32_t payload_length)
{
    for (int i = 0; i < count; i++)
        rig_write(stream, FRAME_TYPE_DATA,
                  FRAME_HEADER_LENGTH +
                      (payload_length < 0 ? 32 + i * 397 % 1169 : payload_length));
}

static inline void rig_arrive(uint16_t port, const uint8_t *bytes, size_t length)
{
    struct rig_datagram datagram = {.port = port, .length = length};
    memcpy(datagram.bytes, bytes, length);
    ARRAY_PUSH(&rig.inbox, datagram);
}

/* From a stock receiver whose id is its port, with the largest window. */
static inline struct wire_sm_message rig_status(const struct rig_stream *stream, uint16_t port,
                                                int64_t position)
{
    const struct log *log = &stream->link.log;
    return (struct wire_sm_message){.frame = {.session_id = log->session_id,
                                              .stream_id = log->stream_id,
                                              .term_id = log_term_id(log, position),
                                              .term_offset = log_term_offset(log, position),
                                              .window = log->term_length / 2,
                                              .receiver_id = port}};
}

static inline void rig_send_status(uint16_t port, struct wire_sm_message sm)
{
    uint8_t bytes[WIRE_CONTROL_CAPACITY];
    rig_arrive(port, bytes, wire_sm_encode(bytes, &sm));
    rig_settle();
}

static inline void rig_connect(const struct rig_stream *stream, uint16_t port)
{
    rig_settle();
    rig_send_status(port, rig_status(stream, port, stream->position));
    rig_forget();
}

static inline void rig_nak(const struct rig_stream *stream, int64_t position, int32_t length)
{
    const struct log *log = &stream->link.log;
    uint8_t bytes[WIRE_CONTROL_CAPACITY];
    struct wire_nak nak = {.session_id = log->session_id,
                           .stream_id = log->stream_id,
                           .term_id = log_term_id(log, position),
                           .term_offset = log_term_offset(log, position),
                           .length = length};
    rig_arrive(RIG_PORT, bytes, wire_nak_encode(bytes, &nak));
}

#define RIG_HEARTBEAT (-2)

static inline int rig_type_of(const struct rig_datagram *datagram)
{
    const struct wire_header *header = (const struct wire_header *)datagram->bytes;
    return header->frame_length == 0 ? RIG_HEARTBEAT : header->type;
}

static inline int rig_count(uint16_t port, int type)
{
    int count = 0;
    ARRAY_EACH (struct rig_datagram, datagram, &rig.sent)
        count += datagram->port == port && rig_type_of(datagram) == type;
    return count;
}

/* Checks that `port` got exactly these bytes of the log: valid, in order and once. */
static inline void rig_assert_got(const struct rig_stream *stream, uint16_t port, int64_t position,
                                  int64_t end_position)
{
    const struct log *log = &stream->link.log;
    ARRAY_EACH (struct rig_datagram, datagram, &rig.sent) {
        struct wire_data first = {0};
        struct wire_extent extent = {0};
        if (datagram->port != port || !wire_type_is_data(rig_type_of(datagram)))
            continue;
        assert_true(wire_data_decode(datagram->bytes, datagram->length, &first));
        assert_int_not_equal(
            wire_data_measure(datagram->bytes, datagram->length, log->term_length, &extent),
            WIRE_DATA_INVALID);
        if (first.stream_id != log->stream_id)
            continue;
        assert_int_equal(log_position(log, first.term_id, first.term_offset), position);
        assert_memory_equal(extent.bytes, log_at(log, position), (size_t)extent.length);
        position += extent.span;
    }
    assert_int_equal(position, end_position);
}
