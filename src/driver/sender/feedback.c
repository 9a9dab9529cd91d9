#include "driver/sender/feedback.h"

#include "base/text.h"
#include "driver/sender/announce.h"
#include "driver/sender/diagnosis.h"
#include "driver/sender/receivers.h"
#include "driver/sender/transmit.h"
#include "wire/control.h"
#include "wire/data.h"

#include <errno.h>

struct feedback_datagram {
    const uint8_t *bytes;
    size_t length;
    const struct address *source;
};

static struct flow_report report_of(const struct sender_publication *publication,
                                    const struct wire_sm_message *sm, const struct address *source)
{
    bool measures = sm->extension.present && publication->sender->context.config->wire_extensions;
    return (struct flow_report){
        .receiver_id = sm->frame.receiver_id,
        .source = *source,
        .position = log_position(&publication->log, sm->frame.term_id, sm->frame.term_offset),
        .window = sm->frame.window,
        .is_leaving = (sm->frame.header.flags & WIRE_SM_EOS) != 0,
        .has_group_tag = sm->has_group_tag,
        .group_tag = sm->group_tag,
        .round_trip_ns = measures ? sm->extension.round_trip_ns : -1,
        .pace_bytes_per_second = measures ? sm->extension.pace_bytes_per_second : 0,
    };
}

/* A new data target has missed whatever was sent since the SETUP by which it joined. A heartbeat
 * makes it ask for that. */
static void welcome_data_target(struct sender_publication *publication)
{
    if (!publication->announce.is_answered)
        return;
    announce_plan_hurry_heartbeat(&publication->announce, publication->sender->now_ns);
    announce_set_timer(publication);
}

static void on_setup_request(struct sender_publication *publication,
                             const struct flow_report *report)
{
    if (publication->phase != SEND_PHASE_OPEN)
        return;
    features_on_receiver(&publication->features, report->receiver_id);
    if (targets_on_setup_request(&publication->targets, &report->source)) {
        features_reset(&publication->features);
        sender_tell(publication->sender, (struct conductor_mail){.kind = CONDUCTOR_RESPONSE_ADDRESS,
                                                                 .id = publication->link->id,
                                                                 .address = report->source});
    }
    flow_on_setup_request(&publication->receivers.flow, report, publication->sender->now_ns);
    announce_plan_on_setup_request(&publication->announce, publication->sender->now_ns);
    announce_set_timer(publication);
}

static void on_status(struct sender_publication *publication, const struct flow_report *report,
                      const struct wire_extension *extension)
{
    /* A response publication has nowhere to send until somebody asks for its SETUP. */
    if (targets_follow_asker(&publication->targets) &&
        targets_of_data(&publication->targets)->count == 0)
        return;

    features_on_status(&publication->features, report->receiver_id, extension->features);
    if (extension->features & publication->features.offered & WIRE_FEATURE_PARITY)
        parity_plan_on_status(&publication->parity, extension->loss_per_million,
                              publication->sender->now_ns);
    announce_plan_on_answer(&publication->announce);
    receivers_on_status(publication, report);

    if (report->is_leaving && !targets_are_group(&publication->endpoint->targets) &&
        publication->phase != SEND_PHASE_OPEN)
        sender_tell(publication->sender, (struct conductor_mail){.kind = CONDUCTOR_END_CONFIRMED,
                                                                 .id = publication->link->id});
}

/* This counts even from a receiver that is too far behind to be believed in anything else. If it
 * does not insist on every message, whole frames let it catch up. */
static void hear_of_group_slices(struct sender_publication *publication,
                                 const struct flow_report *report,
                                 const struct wire_extension *extension)
{
    int64_t now_ns = publication->sender->now_ns;
    if (report->is_leaving || (extension->features & WIRE_FEATURE_GROUP_SLICES))
        group_slices_consent(&publication->group_slices, report->receiver_id, now_ns);
    else
        group_slices_object(&publication->group_slices, report->receiver_id, now_ns);
}

/* Whether a receiver can really be at this position. Padding can carry the sender past its limit,
 * so the receiver's lag is measured from the limit where that is lower. */
static bool is_near(const struct sender_publication *publication, int64_t position)
{
    int32_t reach = publication->log.term_length / 2;
    int64_t granted = min_i64(publication->pump.position, publication->receivers.flow.limit);
    return position >= granted - reach && position <= publication->pump.position + reach;
}

/* The conductor must be told of a new receiver, and of a new address for a response. While its
 * mailbox is full, such a frame is ignored. That only delays the receiver, which sends it again. */
static bool must_wait_for_conductor(const struct sender_publication *publication,
                                    int64_t receiver_id, bool asks_for_setup)
{
    const struct mailbox *mailbox = publication->sender->context.from_sender;
    if (LIKELY(!mailbox_is_full(mailbox)))
        return false;
    bool is_new = asks_for_setup ? targets_follow_asker(&publication->targets)
                                 : !flow_knows(&publication->receivers.flow, receiver_id);
    if (is_new)
        mailbox_count_full(mailbox);
    return is_new;
}

/* This and the handlers of the other frame types return false for an invalid frame. */
static bool on_sm(struct sender_endpoint *endpoint, const struct feedback_datagram *in)
{
    struct wire_sm_message sm;
    if (!wire_sm_decode(in->bytes, in->length, &sm))
        return false;
    struct sender_publication *publication =
        sender_publication_find(endpoint, sm.frame.session_id, sm.frame.stream_id);
    if (publication && !wire_sm_fits(&sm.frame, publication->log.term_length))
        return false;
    sender_count(endpoint->sender, SYSTEM_STATUS_MESSAGES_RECEIVED, 1);
    if (!publication) {
        sender_endpoint_hear(endpoint, in->source, sm.frame.receiver_id);
        return true;
    }

    struct flow_report report = report_of(publication, &sm, in->source);
    bool asks_for_setup = (sm.frame.header.flags & WIRE_SM_SEND_SETUP) != 0;
    if (!asks_for_setup)
        hear_of_group_slices(publication, &report, &sm.extension);
    if (!asks_for_setup && !is_near(publication, report.position)) {
        sender_count(endpoint->sender, SYSTEM_STATUS_MESSAGES_REJECTED, 1);
        return true;
    }
    if (must_wait_for_conductor(publication, report.receiver_id, asks_for_setup) ||
        !sender_endpoint_hear(endpoint, in->source, report.receiver_id))
        return true;
    if (targets_on_status(&publication->targets, in->source, report.receiver_id,
                          endpoint->sender->now_ns))
        welcome_data_target(publication);
    if (asks_for_setup)
        on_setup_request(publication, &report);
    else
        on_status(publication, &report, &sm.extension);
    return true;
}

static void queue_repair(struct sender_publication *publication, const struct wire_nak *nak,
                         const struct address *source)
{
    const struct sender *sender = publication->sender;
    int64_t start = log_position(&publication->log, nak->term_id, nak->term_offset);
    int64_t end =
        min_i64(start + align_down(nak->length, FRAME_ALIGNMENT), publication->pump.position);
    if (publication->phase > SEND_PHASE_ENDED || start >= end ||
        !send_repair_can_reach(&publication->repair, start, publication->pump.position))
        return;

    if (targets_are_group(&publication->endpoint->targets))
        send_repair_widen(&publication->repair, &publication->log, publication->pump.position,
                          &start, &end);
    publication->endpoint->lossy_until_ns = sender->now_ns + DEVICE_WATCH_NS;
    if (targets_on_nak(&publication->targets, source, sender->now_ns))
        welcome_data_target(publication);
    enum retransmit_verdict verdict =
        send_repair_on_nak(&publication->repair, start, end, sender->now_ns);
    if (verdict == RETRANSMIT_QUEUED)
        sender_publication_wake(publication);
    else if (verdict == RETRANSMIT_OVERFLOW)
        sender_count(sender, SYSTEM_RETRANSMIT_OVERFLOWS, 1);
}

static bool on_nak(struct sender_endpoint *endpoint, const struct feedback_datagram *in)
{
    struct wire_nak nak;
    if (!wire_nak_decode(in->bytes, in->length, &nak))
        return false;
    struct sender_publication *publication =
        sender_publication_find(endpoint, nak.session_id, nak.stream_id);
    if (publication && !wire_nak_fits(&nak, publication->log.term_length))
        return false;
    sender_count(endpoint->sender, SYSTEM_NAKS_RECEIVED, 1);
    TRACE_STREAM(endpoint->sender->trace, TRACE_NAK_RECEIVED, nak.stream_id,
                 "source=%s session=%d stream=%d term=%d offset=%d length=%d channel=%s",
                 address_text(in->source).text, nak.session_id, nak.stream_id, nak.term_id,
                 nak.term_offset, nak.length, endpoint->link->uri);
    if (publication) {
        counter_add(publication->link->nak_count, 1);
        queue_repair(publication, &nak, in->source);
    }
    return true;
}

static void report_peer_error(const struct sender_publication *publication,
                              const struct wire_err_message *err, const struct address *source)
{
    const struct sender_endpoint *endpoint = publication->endpoint;
    const struct wire_err *frame = &err->frame;
    int64_t destination_id = targets_manual_id(&endpoint->targets, source, frame->receiver_id);
    char text[WIRE_ERR_TEXT_MAX + 1];
    size_t length = text_sanitize(text, sizeof(text), err->text, (size_t)frame->text_length);
    bool has_tag = (frame->header.flags & WIRE_ERR_HAS_GROUP_TAG) != 0;
    sender_tell(endpoint->sender, (struct conductor_mail){
                                      .kind = CONDUCTOR_PEER_ERROR,
                                      .id = publication->link->id,
                                      .text = memory_text(text, length),
                                      .error = {.destination_id = destination_id,
                                                .receiver_id = frame->receiver_id,
                                                .group_tag = has_tag ? frame->group_tag : -1,
                                                .code = frame->error_code,
                                                .source = *source},
                                  });
}

static bool on_err(struct sender_endpoint *endpoint, const struct feedback_datagram *in)
{
    struct wire_err_message err;
    if (!wire_err_decode(in->bytes, in->length, &err))
        return false;
    sender_count(endpoint->sender, SYSTEM_ERROR_FRAMES_RECEIVED, 1);
    struct sender_publication *publication =
        sender_publication_find(endpoint, err.frame.session_id, err.frame.stream_id);
    if (!publication)
        return true;
    if (flow_drop(&publication->receivers.flow, err.frame.receiver_id))
        report_peer_error(publication, &err, in->source);
    receivers_apply(publication);
    return true;
}

static bool on_rttm(struct sender_endpoint *endpoint, const struct feedback_datagram *in)
{
    struct wire_rttm rttm;
    if (!wire_rttm_decode(in->bytes, in->length, &rttm))
        return false;
    struct sender_publication *publication =
        sender_publication_find(endpoint, rttm.session_id, rttm.stream_id);
    struct wire_refusal refusal;
    if (publication && wire_refusal_decode(in->bytes, in->length, &refusal))
        diagnosis_on_refusal(publication, &refusal, in->source);
    if (!publication || !(rttm.header.flags & WIRE_RTTM_REQUEST))
        return true;

    /* Only the asker heeds the answer, so the other destinations are spared it. */
    struct send_destinations to = *targets_of_data(&publication->targets);
    struct send_destination *asker = destinations_by_source(&to, in->source, rttm.receiver_id);
    if (asker)
        to = (struct send_destinations){.items = asker, .count = 1};
    uint8_t bytes[WIRE_CONTROL_CAPACITY];
    rttm.header.flags = 0;
    rttm.reception_delta_ns = 0;
    transmit_begin(endpoint);
    send_batch_add_control(&endpoint->sender->batch, &to, bytes, wire_rttm_encode(bytes, &rttm));
    transmit_flush(endpoint);
    return true;
}

static bool on_rsp_setup(const struct sender_endpoint *endpoint, const struct feedback_datagram *in)
{
    struct wire_rsp_setup frame;
    if (!wire_rsp_setup_decode(in->bytes, in->length, &frame))
        return false;
    const struct sender_publication *publication =
        sender_publication_find(endpoint, frame.session_id, frame.stream_id);
    if (publication && publication->link->params.wants_response)
        sender_tell(endpoint->sender, (struct conductor_mail){
                                          .kind = CONDUCTOR_RESPONSE_SESSION,
                                          .id = publication->link->id,
                                          .session_id = frame.response_session_id,
                                      });
    return true;
}

static bool dispatch(struct sender_endpoint *endpoint, const struct feedback_datagram *in)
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

struct port_received feedback_read(struct sender_endpoint *endpoint)
{
    struct port_received received = port_receive(endpoint->port, OS_BATCH_CAPACITY);
    if (received.os_errno == ECONNREFUSED) {
        diagnosis_on_unreachable(endpoint);
    } else if (received.os_errno != 0) {
        struct error err;
        (void)error_set(&err, received.os_errno, "cannot read control frames for %s",
                        endpoint->link->uri);
        sender_endpoint_report(endpoint, &err);
    }
    /* A datagram that was truncated needs no check here: if its frame was cut, then that frame's
     * length exceeds what is left, and the decoder refuses it. */
    for (int32_t i = 0; i < received.count; i++) {
        const struct os_slot *slot = &received.slots[i];
        struct feedback_datagram in = {
            slot->spans->base, min_size((size_t)slot->length, slot->spans->length), &slot->source};
        if (!dispatch(endpoint, &in))
            sender_count_shared(endpoint->sender, SYSTEM_INVALID_PACKETS);
    }
    return received;
}
