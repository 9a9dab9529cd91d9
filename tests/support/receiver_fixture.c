#include "support/receiver_fixture.h"

#include "os/poller.h"
#include "os/socket.h"
#include "support/datagram.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define PATIENCE_NS (10 * SECOND_NS)

static int open_socket(struct address *bound)
{
    struct error err;
    struct os_socket_info info;
    struct os_socket_params params = {0};
    assert_true(address_parse_host("127.0.0.1", &params.bind));
    int handle = os_socket_open(&params, &info, &err);
    assert_true(handle >= 0);
    *bound = info.local;
    return handle;
}

static void make_links(struct receiver_fixture *f)
{
    f->endpoint = (struct receive_endpoint_link){.id = 1, .uri = "channel", .receiver_id = 42};
    for (size_t i = 0; i < COUNT_OF(f->transports); i++)
        f->transports[i] = (struct transport_link){.id = 2 + (int64_t)i,
                                                   .endpoint = &f->endpoint,
                                                   .uri = "transport",
                                                   .socket = open_socket(&f->addresses[i])};
    f->image = (struct image_link){
        .id = 9,
        .endpoint = &f->endpoint,
        .uri = "channel",
        .source = "source",
        .session_id = FIXTURE_SESSION,
        .stream_id = FIXTURE_STREAM,
        .mtu = FIXTURE_FRAME,
        .params = {.nak_delay_ns = -1, .window = FIXTURE_WINDOW, .reliable = true},
        .position = &f->position,
        .high_water_mark = &f->high_water_mark,
        .nak_count = &f->nak_count,
        .clean_position = &f->clean_position,
        .storage_floor = &f->storage_floor,
        .storage_limit = INT64_MAX,
        .storage_trip = INT64_MAX,
    };
    struct log_params log = {
        .geometry = {.term_length = FIXTURE_TERM,
                     .page_size = 4096,
                     .mtu_length = FIXTURE_FRAME,
                     .initial_term_id = FIXTURE_FIRST_TERM_ID,
                     .session_id = FIXTURE_SESSION,
                     .stream_id = FIXTURE_STREAM},
        .kind = LOG_IMAGE,
    };
    log_init(&f->image.log, memory_new_aligned((size_t)log_file_length(FIXTURE_TERM, 4096)), &log);
}

int fixture_set_up(void **state)
{
    struct error err;
    struct receiver_fixture *f = NEW_ALIGNED(struct receiver_fixture);
    config_init(&f->config, NULL, NULL);
    f->first_term_id = FIXTURE_FIRST_TERM_ID;
    f->wakeup.waker = -1;
    mailbox_init(&f->to_receiver, sizeof(struct receiver_mail), 256, &f->wakeup, NULL);
    mailbox_init(&f->from_receiver, sizeof(struct conductor_mail), 256, &f->wakeup, NULL);
    for (size_t i = 0; i < COUNT_OF(f->counts); i++)
        f->count_pointers[i] = &f->counts[i];
    f->context = (struct driver_context){
        .config = &f->config,
        .trace = &f->trace,
        .system_counters = f->count_pointers,
        .segmentation_offload = true,
        .to_receiver = &f->to_receiver,
        .from_receiver = &f->from_receiver,
        .findings = &f->findings,
        .loss_report = f->loss_report,
        .loss_report_length = sizeof f->loss_report,
    };
    f->receiver = receiver_open(&f->context, &err);
    f->now_ns = 1000 * SECOND_NS;
    f->sender = open_socket(&f->sender_address);
    make_links(f);
    *state = f;
    return f->receiver ? 0 : -1;
}

int fixture_tear_down(void **state)
{
    struct receiver_fixture *f = *state;
    struct conductor_mail mail;
    receiver_close(f->receiver);
    while (mailbox_take_leftover(&f->from_receiver, &mail))
        free(mail.text);
    mailbox_free(&f->to_receiver);
    mailbox_free(&f->from_receiver);
    for (size_t i = 0; i < COUNT_OF(f->transports); i++)
        os_socket_close(f->transports[i].socket);
    os_socket_close(f->sender);
    config_free(&f->config);
    free(f->image.log.terms);
    free(f);
    return 0;
}

void fixture_advance(struct receiver_fixture *f, int64_t duration_ns)
{
    int64_t end_ns = f->now_ns + duration_ns;
    for (;;) {
        for (int cycles = 0; receiver_do_work(f->receiver, f->now_ns) > 0; cycles++)
            assert_true(cycles < 1000);
        if (f->now_ns == end_ns)
            return;
        assert_true(receiver_next_deadline(f->receiver) > f->now_ns);
        f->now_ns = min_i64(receiver_next_deadline(f->receiver), end_ns);
    }
}

static void post(struct receiver_fixture *f, struct receiver_mail mail)
{
    mail.endpoint = &f->endpoint;
    mail.image = &f->image;
    if (mail.stream_id == 0)
        mail.stream_id = FIXTURE_STREAM;
    mailbox_post(&f->to_receiver, &mail);
}

void fixture_command(struct receiver_fixture *f, struct receiver_mail mail)
{
    post(f, mail);
    mailbox_flush(&f->to_receiver);
    fixture_advance(f, 0);
}

void fixture_subscribe(struct receiver_fixture *f)
{
    post(f, (struct receiver_mail){.kind = RECEIVER_ADD_ENDPOINT});
    for (size_t i = 0; i < (f->endpoint.manual ? 2U : 1U); i++)
        post(f, (struct receiver_mail){.kind = RECEIVER_ADD_TRANSPORT,
                                       .transport = &f->transports[i]});
    fixture_command(f, (struct receiver_mail){.kind = RECEIVER_ADD_INTEREST});
}

void fixture_add_image(struct receiver_fixture *f)
{
    f->image.joins_begun = 1;
    f->image.greatest_window = max_i32(f->image.greatest_window, f->image.params.window);
    post(f, (struct receiver_mail){.kind = RECEIVER_ADD_IMAGE});
    fixture_command(f, (struct receiver_mail){.kind = RECEIVER_ADD_PATH,
                                              .transport = &f->transports[0],
                                              .address = f->sender_address});
    fixture_command(f, (struct receiver_mail){.kind = RECEIVER_ADD_READER,
                                              .position = &f->subscriber_position});
}

void fixture_connect(struct receiver_fixture *f)
{
    fixture_subscribe(f);
    fixture_add_image(f);
    assert_int_equal(fixture_replies(f).statuses, 1);
}

bool fixture_told(struct receiver_fixture *f, enum conductor_mail_kind kind,
                  struct conductor_mail *mail)
{
    struct conductor_mail taken;
    while (mailbox_take(&f->from_receiver, &taken)) {
        free(taken.text);
        if (taken.kind != kind)
            continue;
        if (mail)
            *mail = taken;
        return true;
    }
    return false;
}

struct wire_place fixture_place(const struct receiver_fixture *f, int64_t position)
{
    return (struct wire_place){
        .session_id = FIXTURE_SESSION,
        .stream_id = FIXTURE_STREAM,
        .term_id = log_term_id(&f->image.log, position),
        .term_offset = log_term_offset(&f->image.log, position),
    };
}

void fixture_frame(const struct receiver_fixture *f, int64_t position, uint8_t out[FIXTURE_FRAME])
{
    struct wire_data header = wire_heartbeat(fixture_place(f, position), 0);
    header.header.frame_length = FIXTURE_FRAME;
    memset(out, (int)(position / FIXTURE_FRAME % 200) + 1, FIXTURE_FRAME);
    memcpy(out, &header, sizeof header);
}

void fixture_send(struct receiver_fixture *f, const void *bytes, size_t length)
{
    const int *socket = &f->transports[f->target].socket;
    assert_int_equal(datagram_send(f->sender, &f->addresses[f->target], bytes, length).accepted, 1);
    assert_true(os_wait(socket, 1, PATIENCE_NS));
    fixture_advance(f, 10 * MICROSECOND_NS);
    assert_false(os_wait(socket, 1, 0));
}

void fixture_send_frames(struct receiver_fixture *f, int64_t start, int64_t end)
{
    uint8_t frame[FIXTURE_FRAME];
    for (; start < end; start += FIXTURE_FRAME) {
        fixture_frame(f, start, frame);
        fixture_send(f, frame, sizeof frame);
    }
}

void fixture_send_heartbeat(struct receiver_fixture *f, int64_t position, unsigned flags)
{
    struct wire_data heartbeat = wire_heartbeat(fixture_place(f, position), flags);
    fixture_send(f, &heartbeat, sizeof heartbeat);
}

void fixture_send_setup(struct receiver_fixture *f, int32_t session_id)
{
    uint8_t bytes[WIRE_CONTROL_CAPACITY];
    struct wire_setup_message setup = {.frame = {.session_id = session_id,
                                                 .stream_id = FIXTURE_STREAM,
                                                 .initial_term_id = f->first_term_id,
                                                 .active_term_id = f->first_term_id,
                                                 .term_length = FIXTURE_TERM,
                                                 .mtu = FIXTURE_FRAME}};
    setup.extension.present = f->offers_extension;
    setup.extension.features = f->offered_features;
    fixture_send(f, bytes, wire_setup_encode(bytes, &setup));
}

static void note_status(const struct receiver_fixture *f, struct fixture_replies *replies,
                        const uint8_t *bytes, size_t length)
{
    struct wire_sm_message status;
    assert_true(wire_sm_decode(bytes, length, &status));
    assert_true(wire_sm_fits(&status.frame, FIXTURE_TERM));
    if (status.frame.header.flags & WIRE_SM_SEND_SETUP) {
        replies->setup_requests++;
        replies->setup_request = status;
        return;
    }
    replies->statuses++;
    replies->status = status;
    replies->status_position =
        log_position(&f->image.log, status.frame.term_id, status.frame.term_offset);
}

static void note_reply(const struct receiver_fixture *f, struct fixture_replies *replies,
                       const uint8_t *bytes, size_t length)
{
    int type = wire_type_of(bytes, length);
    if (type == WIRE_RTTM && wire_refusal_decode(bytes, length, &(struct wire_refusal){0})) {
        replies->refusals++;
        return;
    }
    if (type == WIRE_SM)
        note_status(f, replies, bytes, length);
    if (type == WIRE_NAK) {
        assert_int_equal(length, sizeof replies->nak);
        assert_true(wire_nak_decode(bytes, length, &replies->nak));
        assert_true(wire_nak_fits(&replies->nak, FIXTURE_TERM));
    }
    if (type == WIRE_RTTM)
        assert_true(wire_rttm_decode(bytes, length, &replies->probe));
    replies->naks += type == WIRE_NAK;
    replies->probes += type == WIRE_RTTM;
    replies->errors += type == WIRE_ERR;
    replies->response_setups += type == WIRE_RSP_SETUP;
}

struct fixture_replies fixture_replies(struct receiver_fixture *f)
{
    struct fixture_replies replies = {0};
    uint8_t bytes[WIRE_ERR_CAPACITY];
    struct os_span span = {bytes, sizeof bytes};
    struct os_slot slot = {.spans = &span, .span_count = 1};

    /* A marker behind the replies shows when the last of them is in. */
    assert_int_equal(datagram_send(f->transports[0].socket, &f->sender_address, "", 1).accepted, 1);
    for (;;) {
        assert_true(os_wait(&f->sender, 1, PATIENCE_NS));
        assert_int_equal(os_socket_receive(f->sender, &slot, 1), 1);
        if (slot.length == 1)
            return replies;
        note_reply(f, &replies, bytes, (size_t)slot.length);
    }
}
