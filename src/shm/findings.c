#include "shm/findings.h"

#include "base/random.h"
#include "base/text.h"
#include "shm/slot.h"

#define SLOTS_TRIED 8
/* A finding goes stale when it has missed this many refreshes, and half of one more. */
#define MISSED_REFRESHES 2

static bool is_same(const struct finding *a, const struct finding *b)
{
    return a->kind == b->kind && a->subject_id == b->subject_id && a->stream_id == b->stream_id &&
           a->other_id == b->other_id;
}

void findings_note(struct finding_table *table, struct finding finding, const char *text,
                   int64_t now_ns, int64_t interval_ns)
{
    if (!table)
        return;
    uint64_t hash =
        random_mix(random_mix((uint64_t)finding.subject_id * 16 + (uint64_t)finding.kind) +
                   (uint64_t)finding.other_id + (uint32_t)finding.stream_id);
    struct slot *chosen = NULL;
    int64_t stalest_ns = 0;
    finding.first_ns = finding.last_ns = now_ns;
    for (uint64_t step = 0; step < SLOTS_TRIED; step++) {
        struct finding held;
        struct slot *slot = slot_at(table->slots, (hash + step) % FINDINGS_PER_TABLE, sizeof held);
        slot_peek(slot, &held, sizeof held);
        if (is_same(&held, &finding)) {
            finding.first_ns = now_ns <= held.stale_ns ? held.first_ns : now_ns;
            chosen = slot;
            break;
        }
        if (!chosen || held.stale_ns < stalest_ns) {
            chosen = slot;
            stalest_ns = held.stale_ns;
        }
    }
    interval_ns = min_i64(interval_ns, INT64_MAX / 8);
    finding.stale_ns = saturating_add(now_ns, MISSED_REFRESHES * interval_ns + interval_ns / 2);
    if (text)
        text_copy(finding.text, sizeof finding.text, text, strlen(text));
    slot_write(chosen, &finding, sizeof finding);
}

bool findings_read(const struct finding_table *table, size_t slot, int64_t now_ns,
                   struct finding *finding)
{
    if (!slot_read((const struct slot *)&table->slots[slot], finding, sizeof *finding))
        return false;
    finding->text[sizeof finding->text - 1] = '\0';
    return finding->kind != 0 && now_ns <= finding->stale_ns;
}
