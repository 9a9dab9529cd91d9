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

static struct finding about(const struct sender_publication *publication, enum finding_kind kind,
                            const struct address *address)
{
    return (struct finding){.kind = (int32_t)kind,
                            .stream_id = publication->log.stream_id,
                            .session_id = publication->log.session_id,
                            .subject_id = publication->link->id,
                            .address = *address};
}

void diagnosis_on_unreachable(struct sender_endpoint *endpoint)
{
    const struct address *address = targets_unicast_address(&endpoint->targets);
    if (address && is_due(endpoint->sender, &endpoint->finding_due_ns))
        note(endpoint->sender,
             (struct finding){.kind = FINDING_NOBODY_LISTENS,
                              .subject_id = endpoint->link->id,
                              .address = *address},
             NULL);
}

void diagnosis_on_refusal(struct sender_publication *publication,
                          const struct wire_refusal *refusal, const struct address *source)
{
    const struct sender *sender = publication->sender;
    if (!is_due(sender, &publication->findings.refusal_due_ns))
        return;
    char text[WIRE_REFUSAL_TEXT_MAX + 1];
    text_sanitize(text, sizeof(text), refusal->text, refusal->text_length);
    note(sender, about(publication, FINDING_REFUSED_BY_PEER, source), text);
}

void diagnosis_on_tick(struct sender_publication *publication)
{
    const struct sender *sender = publication->sender;
    if (!publication->pump.is_at_limit || publication->phase != SEND_PHASE_OPEN ||
        !publication->receivers.is_connected ||
        !announce_plan_is_idle(&publication->announce, sender->now_ns) ||
        frame_length(publication->pump.next_frame) <= 0)
        return;
    const struct flow_receiver *receiver = flow_limiting_receiver(&publication->receivers.flow);
    if (receiver && is_due(sender, &publication->findings.stall_due_ns))
        note(sender, about(publication, FINDING_SLOW_RECEIVER, &receiver->source), NULL);
}
