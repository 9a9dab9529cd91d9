#include "driver/sender/feedback.h"

#include "base/text.h"
#include "driver/sender/announce.h"
#include "driver/sender/diagnosis.h"
#include "driver/sender/pump.h"
#include "driver/sender/transmit.h"
#include "wire/control.h"
#include "wire/data.h"

struct datagram {
    const uint8_t *bytes;
    size_t length;
    const struct address *source;
};

static struct flow_report report_of(const struct sender_publication *stream,
                                    const struct wire_sm_message *sm, const struct address *source)
{
    bool measures =
        sm->extension.present && sender_publication_agent(stream)->context.config->wire_extensions;
    return (struct flow_report){
        .receiver_id = sm->frame.receiver_id,
        .source = *source,
        .position = log_position(&stream->log, sm->frame.term_id, sm->frame.term_offset),
        .window = sm->frame.window,
        .is_leaving = (sm->frame.header.flags & WIRE_SM_EOS) != 0,
        .has_group_tag = sm->has_group_tag,
        .group_tag = sm->group_tag,
        .round_trip_ns = measures ? sm->extension.round_trip_ns : -1,
    };
}

/* On a dynamic endpoint, a stream's data goes only to those that have named it. */
static void hear_reader(struct sender_publication *stream, const struct address *source,
                        int64_t receiver_id)
{
    const struct sender *sender = sender_publication_agent(stream);
    if (stream->endpoint->link->mode != SEND_DYNAMIC ||
        destinations_hear(&stream->audience, source, receiver_id, sender->now_ns) ||
        (int64_t)stream->audience.count >= sender->context.config->limit_destinations)
        return;
    destinations_enrol(&stream->audience, source, receiver_id, sender->now_ns);
    /* It has missed whatever was sent since the SETUP that it joined by. */
    if (stream->is_set_up)
        announce_probe_now(stream);
}

static void learn_response_address(struct sender_publication *stream, const struct address *source)
{
    if (stream->audience.count > 0 && address_equal(&stream->audience.items[0].address, source))
        return;
    stream->audience.count = 0;
    ARRAY_PUSH(&stream->audience, (struct send_destination){.address = *source});
    sender_publication_stop_slices(stream);
    sender_tell(sender_publication_agent(stream), (struct conductor_message){
                                                      .kind = CONDUCTOR_RESPONSE_ADDRESS,
                                                      .id = stream->link->id,
                                                      .address = *source,
                                                  });
}

/* False if the last status message came from another receiver. */
static bool note_receiver_id(struct sender_publication *stream, int64_t receiver_id)
{
    bool is_same = !stream->has_receiver_id || stream->receiver_id == receiver_id;
    stream->has_receiver_id = true;
    stream->receiver_id = receiver_id;
    return is_same;
}

static void on_setup_request(struct sender_publication *stream, const struct flow_report *report)
{
    if (stream->phase != SEND_PHASE_OPEN)
        return;
    if (!note_receiver_id(stream, report->receiver_id))
        sender_publication_stop_slices(stream);
    if (stream->endpoint->link->mode == SEND_RESPONSE)
        learn_response_address(stream, &report->source);
    flow_on_setup_request(&stream->flow, report);
    announce_on_setup_request(stream);
}

static void on_status(struct sender_publication *stream, const struct flow_report *report,
                      bool accepts_slices)
{
    const struct sender *sender = sender_publication_agent(stream);
    bool is_group = sender_endpoint_is_group(stream->endpoint);
    if (stream->endpoint->link->mode == SEND_RESPONSE && stream->audience.count == 0)
        return;

    /* An acceptance holds even where this process made no offer: one that it took over from did,
     * and the receiver may still be missing part of a frame. */
    stream->has_slice_receiver = note_receiver_id(stream, report->receiver_id) && accepts_slices &&
                                 !is_group && stream->log.mtu_length > WIRE_DATA_HEADER_LENGTH;
    stream->is_set_up = true;
    flow_on_report(&stream->flow, report, sender->now_ns);
    stream->round_trip_ns = flow_round_trip_ns(&stream->flow);
    retransmit_set_round_trip(&stream->retransmit, stream->round_trip_ns);
    sender_publication_apply_flow(stream);

    if (report->is_leaving && !is_group && stream->phase != SEND_PHASE_OPEN)
        sender_tell(sender, (struct conductor_message){.kind = CONDUCTOR_END_CONFIRMED,
                                                       .id = stream->link->id});
}

/* Padding can carry the position past the limit, which is no fault of the receiver's. */
static bool is_near(const struct sender_publication *stream, int64_t position)
{
    int32_t reach = stream->log.term_length / 2;
    int64_t granted = min_i64(stream->position, stream->flow.limit);
    return position >= granted - reach && position <= stream->position + reach;
}

/* A new receiver, or a new address for a response, is news that the conductor must get. While its
 * mailbox is full they are not heard, which costs them only a wait, since they ask again. */
static bool must_wait_for_conductor(const struct sender_publication *stream, int64_t receiver_id,
                                    bool asks_for_setup)
{
    const struct mailbox *mailbox = sender_publication_agent(stream)->context.from_sender;
    if (LIKELY(!mailbox_is_full(mailbox)))
        return false;
    bool is_news = asks_for_setup ? stream->endpoint->link->mode == SEND_RESPONSE
                                  : !flow_knows(&stream->flow, receiver_id);
    if (is_news)
        mailbox_count_full(mailbox);
    return is_news;
}

/* This and the following return false for an invalid frame. */
static bool on_sm(struct sender_endpoint *endpoint, const struct datagram *in)
{
    struct wire_sm_message sm;
    if (!wire_sm_decode(in->bytes, in->length, &sm))
        return false;
    struct sender_publication *stream =
        sender_publication_find(endpoint, sm.frame.session_id, sm.frame.stream_id);
    if (stream && !wire_sm_fits(&sm.frame, stream->log.term_length))
        return false;
    sender_count(endpoint->sender, SYSTEM_STATUS_MESSAGES_RECEIVED, 1);
    if (!stream) {
        sender_endpoint_hear(endpoint, in->source, sm.frame.receiver_id);
        return true;
    }

    struct flow_report report = report_of(stream, &sm, in->source);
    bool asks_for_setup = (sm.frame.header.flags & WIRE_SM_SEND_SETUP) != 0;
    if (!asks_for_setup && !is_near(stream, report.position)) {
        sender_count(endpoint->sender, SYSTEM_STATUS_MESSAGES_REJECTED, 1);
        return true;
    }
    if (must_wait_for_conductor(stream, report.receiver_id, asks_for_setup) ||
        !sender_endpoint_hear(endpoint, in->source, report.receiver_id))
        return true;
    hear_reader(stream, in->source, report.receiver_id);
    if (asks_for_setup)
        on_setup_request(stream, &report);
    else
        on_status(stream, &report, (sm.extension.features & WIRE_FEATURE_SLICES) != 0);
    return true;
}

/* Repairs reach a little further back than status messages are believed. A destination that has
 * fallen in between can name the stream only by its NAKs. */
static void hear_straggler(struct sender_publication *stream, const struct address *source)
{
    if (stream->endpoint->link->mode != SEND_DYNAMIC)
        return;
    ARRAY_EACH (struct send_destination, destination, &stream->endpoint->destinations)
        if (address_equal(&destination->address, source))
            hear_reader(stream, source, destination->receiver_id);
}

static void queue_repair(struct sender_publication *stream, const struct wire_nak *nak,
                         const struct address *source)
{
    const struct sender *sender = sender_publication_agent(stream);
    int64_t start = log_position(&stream->log, nak->term_id, nak->term_offset);
    int64_t end = min_i64(start + align_down(nak->length, FRAME_ALIGNMENT), stream->position);
    if (stream->phase > SEND_PHASE_ENDED || start < 0 || start >= end ||
        start < pump_oldest_position(stream))
        return;

    hear_straggler(stream, source);
    stream->nak_heard_ns = sender->now_ns;
    enum retransmit_verdict verdict =
        retransmit_on_nak(&stream->retransmit, start, end, sender->now_ns);
    if (verdict == RETRANSMIT_QUEUED)
        sender_publication_wake(stream);
    else if (verdict == RETRANSMIT_OVERFLOW)
        sender_count(sender, SYSTEM_RETRANSMIT_OVERFLOWS, 1);
}

static bool on_nak(struct sender_endpoint *endpoint, const struct datagram *in)
{
    struct wire_nak nak;
    if (!wire_nak_decode(in->bytes, in->length, &nak))
        return false;
    struct sender_publication *stream =
        sender_publication_find(endpoint, nak.session_id, nak.stream_id);
    if (stream && !wire_nak_fits(&nak, stream->log.term_length))
        return false;
    sender_count(endpoint->sender, SYSTEM_NAKS_RECEIVED, 1);
    TRACE(&endpoint->sender->trace, TRACE_NAK_RECEIVED,
          "source=%s session=%d stream=%d term=%d offset=%d length=%d channel=%s",
          address_text(in->source).text, nak.session_id, nak.stream_id, nak.term_id,
          nak.term_offset, nak.length, endpoint->link->uri);
    if (stream) {
        counter_add(stream->link->nak_count, 1);
        queue_repair(stream, &nak, in->source);
    }
    return true;
}

static void report_peer_error(const struct sender_publication *stream,
                              const struct wire_err_message *err, const struct address *source)
{
    const struct sender_endpoint *endpoint = stream->endpoint;
    const struct wire_err *frame = &err->frame;
    const struct send_destination *destination =
        endpoint->link->mode == SEND_MANUAL
            ? destinations_by_source(&endpoint->destinations, source, frame->receiver_id)
            : NULL;
    char text[WIRE_ERR_TEXT_MAX + 1];
    size_t length = text_sanitize(text, sizeof(text), err->text, (size_t)frame->text_length);
    bool has_tag = (frame->header.flags & WIRE_ERR_HAS_GROUP_TAG) != 0;
    sender_tell(endpoint->sender,
                (struct conductor_message){
                    .kind = CONDUCTOR_PEER_ERROR,
                    .id = stream->link->id,
                    .text = memory_text(text, length),
                    .error = {.destination_id = destination ? destination->id : -1,
                              .receiver_id = frame->receiver_id,
                              .group_tag = has_tag ? frame->group_tag : -1,
                              .code = frame->error_code,
                              .source = *source},
                });
}

static bool on_err(struct sender_endpoint *endpoint, const struct datagram *in)
{
    struct wire_err_message err;
    if (!wire_err_decode(in->bytes, in->length, &err))
        return false;
    sender_count(endpoint->sender, SYSTEM_ERROR_FRAMES_RECEIVED, 1);
    struct sender_publication *stream =
        sender_publication_find(endpoint, err.frame.session_id, err.frame.stream_id);
    if (!stream)
        return true;
    if (flow_drop(&stream->flow, err.frame.receiver_id))
        report_peer_error(stream, &err, in->source);
    sender_publication_apply_flow(stream);
    return true;
}

static bool on_rttm(struct sender_endpoint *endpoint, const struct datagram *in)
{
    struct wire_rttm rttm;
    if (!wire_rttm_decode(in->bytes, in->length, &rttm))
        return false;
    struct sender_publication *stream =
        sender_publication_find(endpoint, rttm.session_id, rttm.stream_id);
    struct wire_refusal refusal;
    if (stream && wire_refusal_decode(in->bytes, in->length, &refusal))
        diagnosis_on_refusal(stream, &refusal, in->source);
    if (!stream || !(rttm.header.flags & WIRE_RTTM_REQUEST))
        return true;

    /* Only the asker heeds the answer, so the other destinations are spared it. */
    struct send_destinations to = *sender_publication_readers(stream);
    struct send_destination *asker = destinations_by_source(&to, in->source, rttm.receiver_id);
    if (asker)
        to = (struct send_destinations){.items = asker, .count = 1};
    uint8_t bytes[WIRE_CONTROL_CAPACITY];
    rttm.header.flags = 0;
    rttm.reception_delta_ns = 0;
    transmit_begin(endpoint);
    send_batch_add_signal(&endpoint->sender->batch, &to, bytes, wire_rttm_encode(bytes, &rttm));
    transmit_flush(endpoint);
    return true;
}

static bool on_rsp_setup(const struct sender_endpoint *endpoint, const struct datagram *in)
{
    struct wire_rsp_setup frame;
    if (!wire_rsp_setup_decode(in->bytes, in->length, &frame))
        return false;
    const struct sender_publication *stream =
        sender_publication_find(endpoint, frame.session_id, frame.stream_id);
    if (stream && stream->link->params.wants_response)
        sender_tell(endpoint->sender, (struct conductor_message){
                                          .kind = CONDUCTOR_RESPONSE_SESSION,
                                          .id = stream->link->id,
                                          .session_id = frame.response_session_id,
                                      });
    return true;
}

static bool dispatch(struct sender_endpoint *endpoint, const struct datagram *in)
{
    int type = wire_type_of(in->bytes, in->length);
    switch (type) {
    case WIRE_SM:
        return on_sm(endpoint, in);
    case WIRE_NAK:
        return on_nak(endpoint, in);
    case WIRE_ERR:
        return on_err(endpoint, in);
    case WIRE_RTTM:
        return on_rttm(endpoint, in);
    case WIRE_RSP_SETUP:
        return on_rsp_setup(endpoint, in);
    default:
        return wire_type_is_known(type);
    }
}

void feedback_on_datagram(struct sender_endpoint *endpoint, const uint8_t *bytes, size_t length,
                          const struct address *source)
{
    struct sender *sender = endpoint->sender;
    if (interceptors_drop(&sender->interceptors, bytes, length) ||
        random_loss_drops(&sender->control_loss))
        return;
    trace_frame(&sender->trace, TRACE_FRAME_IN, source, bytes, length);
    if (!dispatch(endpoint, &(struct datagram){bytes, length, source}))
        sender_count_shared(sender, SYSTEM_INVALID_PACKETS);
}
