#include "driver/takeover/journal/journal.h"

void journal_init(struct journal *journal, const struct journal_file_params *params,
                  int64_t cnc_start_time_ms)
{
    *journal = (struct journal){.cnc_start_time_ms = cnc_start_time_ms};
    journal_file_init(&journal->file, params);
}

void journal_free(struct journal *journal)
{
    journal_file_free(&journal->file);
    ARRAY_FREE(&journal->forgotten);
    ARRAY_FREE(&journal->buffer);
}

void journal_remove_file(struct journal *journal)
{
    journal_file_remove(&journal->file);
}

void journal_add(struct journal *journal, struct durable *durable, struct durable what)
{
    *durable = what;
    if (what.text && what.text_length == 0)
        durable->text_length = strlen(what.text);
    durable->serial = ++journal->next_serial;
    list_append(&journal->live, &durable->live_node);
    journal_touch(journal, durable);
}

void journal_require(struct journal *journal, struct durable *durable, int feature)
{
    uint32_t bit = UINT32_C(1) << feature;
    journal->feature_users[feature] += !(durable->required_features & bit);
    durable->required_features |= bit;
    journal->required_features |= bit;
    journal_touch(journal, durable);
}

void journal_require_always(struct journal *journal, int feature)
{
    journal->feature_users[feature]++;
    journal->required_features |= UINT32_C(1) << feature;
}

static void drop_features(struct journal *journal, const struct durable *durable)
{
    for (uint32_t rest = durable->required_features; rest; rest &= rest - 1) {
        int feature = __builtin_ctz(rest);
        if (--journal->feature_users[feature] == 0)
            journal->required_features &= ~(UINT32_C(1) << feature);
    }
}

void journal_touch(struct journal *journal, struct durable *durable)
{
    if (!list_holds(&journal->changed, &durable->changed_node))
        list_append(&journal->changed, &durable->changed_node);
}

void journal_forget(struct journal *journal, struct durable *durable)
{
    if (list_holds(&journal->changed, &durable->changed_node))
        list_remove(&journal->changed, &durable->changed_node);
    list_remove(&journal->live, &durable->live_node);
    drop_features(journal, durable);
    if (durable->written)
        ARRAY_PUSH(&journal->forgotten, durable->serial);
}

static void put_entry(struct bytes *out, const struct durable *entry)
{
    static const char zeroes[8];
    struct journal_entry_header header = {.kind = (uint16_t)entry->kind,
                                          .record_length = (uint16_t)entry->record_length,
                                          .text_length = (uint32_t)entry->text_length,
                                          .serial = entry->serial};
    bytes_append(out, &header, sizeof header);
    bytes_append(out, entry->record, entry->record_length);
    bytes_append(out, entry->text, entry->text_length);
    bytes_append(out, zeroes, -(entry->record_length + entry->text_length) % 8);
}

/* Returns where the frame is, for end_transaction. */
static size_t begin_transaction(struct bytes *out)
{
    size_t start = out->count;
    bytes_append(out, &(struct journal_frame){0}, sizeof(struct journal_frame));
    return start;
}

static void end_transaction(struct bytes *out, size_t start, const struct journal_effects *effects)
{
    size_t carried = effects->record.carried_length;
    put_entry(out, &(struct durable){.kind = RECORD_EFFECTS,
                                     .record = &effects->record,
                                     .record_length = sizeof effects->record,
                                     .text = carried > 0 ? (const char *)effects->events + carried
                                                         : effects->events,
                                     .text_length = effects->events_length - carried});
    struct journal_frame frame = {.length = (uint32_t)(out->count - start - sizeof frame)};
    frame.checksum = journal_checksum(out->items + start + sizeof frame, frame.length);
    memcpy(out->items + start, &frame, sizeof frame);
}

static void settle_changes(struct journal *journal)
{
    for (struct durable *changed;
         (changed = LIST_POP(&journal->changed, struct durable, changed_node));)
        changed->written = true;
    journal->forgotten.count = 0;
}

void journal_snapshot(const struct journal *journal, const struct journal_effects *effects,
                      struct bytes *out)
{
    struct journal_header header = {.version = journal->required_features ? JOURNAL_VERSION
                                                                          : JOURNAL_PLAIN_VERSION,
                                    .required_features = journal->required_features,
                                    .cnc_start_time_ms = journal->cnc_start_time_ms};
    memcpy(header.magic, JOURNAL_MAGIC, sizeof header.magic);
    bytes_append(out, &header, sizeof header);

    size_t start = begin_transaction(out);
    LIST_EACH (struct durable, live, &journal->live, live_node)
        put_entry(out, live);
    struct journal_effects whole = *effects;
    whole.record.carried_length = 0;
    end_transaction(out, start, &whole);
}

static int write_snapshot(struct journal *journal, const struct journal_effects *effects,
                          struct error *err)
{
    struct bytes snapshot = {0};
    journal_snapshot(journal, effects, &snapshot);
    int rc = journal_file_rewrite(&journal->file, &snapshot, err);
    ARRAY_FREE(&snapshot);
    if (rc == 0)
        journal->written_features = journal->required_features;
    return rc;
}

int journal_rewrite(struct journal *journal, const struct journal_effects *effects,
                    struct error *err)
{
    settle_changes(journal);
    int rc = write_snapshot(journal, effects, err);
    if (rc < 0)
        journal_remove_file(journal);
    return rc;
}

int journal_commit(struct journal *journal, const struct journal_effects *effects,
                   struct error *err)
{
    if (!journal_file_is_open(&journal->file)) {
        settle_changes(journal);
        return 0;
    }
    /* The file must never hold a record that requires a feature which its header does not name.
     * Only a rewrite changes the header and the records at once. */
    if (journal->required_features & ~journal->written_features)
        return journal_rewrite(journal, effects, err);
    struct bytes *out = &journal->buffer;
    out->count = 0;
    size_t start = begin_transaction(out);
    ARRAY_EACH (int64_t, serial, &journal->forgotten)
        put_entry(out, &(struct durable){.kind = RECORD_FORGET, .serial = *serial});
    LIST_EACH (struct durable, changed, &journal->changed, changed_node)
        put_entry(out, changed);
    end_transaction(out, start, effects);
    settle_changes(journal);

    if (!journal_file_append(&journal->file, out))
        return journal_rewrite(journal, effects, err);
    /* The transaction is safe already, so this rewrite may fail and be tried again later. */
    struct error ignored;
    if (journal_file_wants_rewrite(&journal->file) ||
        journal->required_features != journal->written_features)
        write_snapshot(journal, effects, &ignored);
    return 0;
}
