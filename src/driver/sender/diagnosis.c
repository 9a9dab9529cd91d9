#include "driver/sender/diagnosis.h"

#include "base/text.h"
#include "shm/findings.h"

/* Whether a finding may be noted now; if so, the next one has to wait. */
static bool is_due(const struct sender *sender, int64_t *due_ns)
{
    if (!sender->context.findings || sender->now_ns < *due_ns)
        return false;
    *due_ns = sender->now_ns + FINDING_REFRESH_NS / 2;
    return true;
}

static void note(const struct sender *sender, struct finding finding, const char *text)
{
    findings_note(&sender->context.findings->sender, finding, text, sender->now_ns,
                  FINDING_REFRESH_NS);
}

static struct finding about(const struct sender_publication *stream, enum finding_kind kind,
                            const struct address *address)
{
    return (struct finding){.kind = (int32_t)kind,
                            .stream_id = stream->log.stream_id,
                            .session_id = stream->log.session_id,
                            .subject_id = stream->link->id,
                            .address = *address};
}

void diagnosis_on_unreachable(struct sender_endpoint *endpoint)
{
    if (endpoint->link->mode == SEND_UNICAST && is_due(endpoint->sender, &endpoint->finding_due_ns))
        note(endpoint->sender,
             (struct finding){.kind = FINDING_NOBODY_LISTENS,
                              .subject_id = endpoint->link->id,
                              .address = endpoint->destinations.items[0].address},
             NULL);
}

void diagnosis_on_refusal(struct sender_publication *stream, const struct wire_refusal *refusal,
                          const struct address *source)
{
    const struct sender *sender = sender_publication_agent(stream);
    if (!is_due(sender, &stream->refusal_due_ns))
        return;
    char text[WIRE_REFUSAL_TEXT_MAX + 1];
    text_sanitize(text, sizeof(text), refusal->text, refusal->text_length);
    note(sender, about(stream, FINDING_REFUSED_BY_PEER, source), text);
}

void diagnosis_on_tick(struct sender_publication *stream)
{
    const struct sender *sender = sender_publication_agent(stream);
    if (!stream->is_at_limit || stream->phase != SEND_PHASE_OPEN || !stream->is_connected ||
        sender->now_ns - stream->data_sent_ns < SEND_TICK_NS / 2 ||
        frame_length(stream->next_frame) <= 0)
        return;
    const struct flow_receiver *receiver = flow_limiting_receiver(&stream->flow);
    if (receiver && is_due(sender, &stream->stall_due_ns))
        note(sender, about(stream, FINDING_SLOW_RECEIVER, &receiver->source), NULL);
}
