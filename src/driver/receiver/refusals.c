#include "driver/receiver/refusals.h"

#include "driver/receiver/transports.h"

/* A finding must be renewed within FINDING_REFRESH_NS, by a frame that comes when it likes. */
#define PERIOD_NS (FINDING_REFRESH_NS * 3 / 4)

/* True once in a period for each session. */
static bool is_due(struct receiver *receiver, const struct refusal *refusal)
{
    struct refusals *refusals = &receiver->refusals;
    if (receiver->now_ns >= refusals->period_end_ns) {
        refusals->period_end_ns = receiver->now_ns + PERIOD_NS;
        refusals->count = 0;
    }
    if (refusals->count == REFUSALS_REMEMBERED)
        return false;
    uint64_t key = random_mix((uint64_t)refusal->transport->link->id) + refusal->tells_sender +
                   2 * (uint64_t)map_pair(refusal->stream_id, refusal->session_id);
    for (int32_t i = 0; i < refusals->count; i++)
        if (refusals->keys[i] == key)
            return false;
    refusals->keys[refusals->count++] = key;
    return true;
}

static void note(struct receiver *receiver, const struct refusal *refusal, enum finding_kind kind,
                 const char *text)
{
    struct findings_file *findings = receiver->context->findings;
    struct finding finding = {
        .kind = (int32_t)kind,
        .subject_id = refusal->transport->endpoint->link->id,
        .stream_id = refusal->stream_id,
        .session_id = refusal->session_id,
        .address = *refusal->source,
    };
    findings_note(findings ? &findings->receiver : NULL, finding, text, receiver->now_ns,
                  FINDING_REFRESH_NS);
}

static void tell_sender(struct receiver *receiver, const struct refusal *refusal, const char *text)
{
    if (!refusal->tells_sender)
        return;
    const struct transport *transport = refusal->transport;
    uint8_t bytes[WIRE_REFUSAL_CAPACITY];
    size_t length = wire_refusal_encode(bytes, &(struct wire_refusal){
                                                   .session_id = refusal->session_id,
                                                   .stream_id = refusal->stream_id,
                                                   .text = text,
                                                   .text_length = strlen(text),
                                               });
    outbox_add(&receiver->outbox, transport_reply_route(transport, refusal->source, refusal->local),
               bytes, length);
}

void refusal_explain(struct receiver *receiver, const struct refusal *refusal, const char *text)
{
    if (is_due(receiver, refusal))
        tell_sender(receiver, refusal, text);
}

void refuse_unwanted(struct receiver *receiver, const struct refusal *refusal)
{
    if (!is_due(receiver, refusal))
        return;
    note(receiver, refusal, FINDING_UNWANTED_STREAM, NULL);
    tell_sender(receiver, refusal, "nobody there subscribes to this stream and session");
}

void refuse_at_session_limit(struct receiver *receiver, const struct refusal *refusal)
{
    struct error err;
    error_record(&err, ERROR_GENERIC, 0,
                 "stream %d on %s has reached its session limit of %jd, so a further sender is "
                 "ignored; raise aeron.driver.stream.session.limit",
                 refusal->stream_id, refusal->transport->endpoint->link->uri,
                 (intmax_t)receiver->config->stream_session_limit);
    receiver_report(receiver, &err);
    if (!is_due(receiver, refusal))
        return;
    note(receiver, refusal, FINDING_IMAGE_REFUSED, err.text);
    tell_sender(receiver, refusal,
                "the stream has reached its session limit there; raise "
                "aeron.driver.stream.session.limit");
}
