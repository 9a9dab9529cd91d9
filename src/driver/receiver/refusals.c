#include "driver/receiver/refusals.h"

#include "shm/findings.h"

/* A finding lapses unless it is renewed within FINDING_REFRESH_NS. Only the sender's next frame can
 * renew it, so the period is shorter by enough for that frame to come. */
#define PERIOD_NS (FINDING_REFRESH_NS * 3 / 4)

/* Returns true once in a period for each session, and remembers that it has. */
static bool take_turn(struct refusals *refusals, const struct refusal *refusal)
{
    if (refusals->agent->now_ns >= refusals->period_end_ns) {
        refusals->period_end_ns = refusals->agent->now_ns + PERIOD_NS;
        refusals->count = 0;
    }
    if (refusals->count == REFUSALS_REMEMBERED)
        return false;
    uint64_t key = random_mix((uint64_t)refusal->origin->transport->link->id) +
                   refusal->tells_sender +
                   2 * (uint64_t)map_pair(refusal->id.stream_id, refusal->id.session_id);
    for (int32_t i = 0; i < refusals->count; i++)
        if (refusals->keys[i] == key)
            return false;
    refusals->keys[refusals->count++] = key;
    return true;
}

static void note(struct refusals *refusals, const struct refusal *refusal, enum finding_kind kind,
                 const char *text)
{
    struct findings_file *findings = refusals->agent->context->findings;
    struct finding finding = {
        .kind = (int32_t)kind,
        .subject_id = refusal->origin->transport->endpoint->link->id,
        .stream_id = refusal->id.stream_id,
        .session_id = refusal->id.session_id,
        .address = *refusal->origin->source,
    };
    findings_note(findings ? &findings->receiver : NULL, finding, text, refusals->agent->now_ns,
                  FINDING_REFRESH_NS);
}

static void tell_sender(struct refusals *refusals, const struct refusal *refusal, const char *text)
{
    if (!refusal->tells_sender)
        return;
    uint8_t bytes[WIRE_REFUSAL_CAPACITY];
    size_t length = wire_refusal_encode(bytes, &(struct wire_refusal){
                                                   .session_id = refusal->id.session_id,
                                                   .stream_id = refusal->id.stream_id,
                                                   .text = text,
                                                   .text_length = strlen(text),
                                               });
    origin_reply(refusals->agent, refusal->origin, bytes, length);
}

void refusal_explain(struct refusals *refusals, const struct refusal *refusal, const char *text)
{
    if (take_turn(refusals, refusal))
        tell_sender(refusals, refusal, text);
}

void refuse_unwanted(struct refusals *refusals, const struct refusal *refusal)
{
    if (!take_turn(refusals, refusal))
        return;
    note(refusals, refusal, FINDING_UNWANTED_STREAM, NULL);
    tell_sender(refusals, refusal, "nobody there subscribes to this stream and session");
}

void refuse_at_session_limit(struct refusals *refusals, const struct refusal *refusal)
{
    struct error err;
    error_record(&err, ERROR_GENERIC, 0,
                 "stream %d on %s has reached its session limit of %jd, so a further sender is "
                 "ignored; raise aeron.driver.stream.session.limit",
                 refusal->id.stream_id, refusal->origin->transport->endpoint->link->uri,
                 (intmax_t)refusals->agent->config->stream_session_limit);
    receiver_report(refusals->agent, &err);
    if (!take_turn(refusals, refusal))
        return;
    note(refusals, refusal, FINDING_IMAGE_REFUSED, err.text);
    tell_sender(refusals, refusal,
                "the stream has reached its session limit there; raise "
                "aeron.driver.stream.session.limit");
}
