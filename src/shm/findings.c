#include "shm/findings.h"

#include "base/random.h"
#include "base/text.h"

#define SLOTS_TRIED 8
#define READ_TRIES 16
/* A finding goes stale when it has missed this many refreshes, and half of one more. */
#define MISSED_REFRESHES 2

/* Every word is loaded with acquire ordering. Whoever sees a word of a newer finding then also sees
 * the raised sequence number, and discards the copy. */
static void load(const struct finding_slot *slot, struct finding *finding)
{
    uint64_t words[COUNT_OF(slot->words)];
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = atomic_load_explicit(&slot->words[i], memory_order_acquire);
    memcpy(finding, words, sizeof *finding);
}

static void store(struct finding_slot *slot, const struct finding *finding)
{
    uint64_t words[COUNT_OF(slot->words)];
    uint64_t writing = atomic_load_explicit(&slot->sequence, memory_order_relaxed) | 1;
    memcpy(words, finding, sizeof words);
    atomic_store_explicit(&slot->sequence, writing, memory_order_relaxed);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        atomic_store_explicit(&slot->words[i], words[i], memory_order_release);
    atomic_store_explicit(&slot->sequence, writing + 1, memory_order_release);
}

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
    struct finding_slot *chosen = NULL;
    int64_t stalest_ns = 0;
    finding.first_ns = finding.last_ns = now_ns;
    for (uint64_t step = 0; step < SLOTS_TRIED; step++) {
        struct finding_slot *slot = &table->slots[(hash + step) % FINDINGS_PER_TABLE];
        struct finding held;
        load(slot, &held);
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
    store(chosen, &finding);
}

bool findings_read(const struct finding_table *table, size_t slot, int64_t now_ns,
                   struct finding *finding)
{
    const struct finding_slot *at = &table->slots[slot];
    for (int tries = 0; tries < READ_TRIES; tries++) {
        uint64_t before = atomic_load_explicit(&at->sequence, memory_order_acquire);
        load(at, finding);
        if (before % 2 == 0 &&
            atomic_load_explicit(&at->sequence, memory_order_relaxed) == before) {
            finding->text[sizeof finding->text - 1] = '\0';
            return finding->kind != 0 && now_ns <= finding->stale_ns;
        }
    }
    return false;
}
