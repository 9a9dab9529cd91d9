#include "driver/journal/journal.h"

#include "os/file.h"
#include "os/process.h"

#include <stdio.h>

/* The file is rewritten when it has grown to this many times its last snapshot, plus the slack. */
#define GROWTH_FACTOR 3
#define GROWTH_SLACK (256 * (size_t)KIB)

static char *path_in(const char *directory, const char *name)
{
    size_t size = strlen(directory) + strlen(name) + 2;
    char *path = memory_new(size);
    snprintf(path, size, "%s/%s", directory, name);
    return path;
}

void journal_init(struct journal *journal, const char *directory, int64_t cnc_start_time_ms)
{
    *journal = (struct journal){.path = path_in(directory, JOURNAL_FILE_NAME),
                                .new_path = path_in(directory, JOURNAL_NEW_FILE_NAME),
                                .cnc_start_time_ms = cnc_start_time_ms,
                                .file = -1};
}

void journal_free(struct journal *journal)
{
    os_close(journal->file);
    free(journal->path);
    free(journal->new_path);
    ARRAY_FREE(&journal->forgotten);
    ARRAY_FREE(&journal->buffer);
}

void journal_remove_file(struct journal *journal)
{
    struct error ignored;
    os_file_unlink(journal->path, &ignored);
    os_file_unlink(journal->new_path, &ignored);
    os_close(journal->file);
    journal->file = -1;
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
    struct journal_header header = {.version = JOURNAL_VERSION,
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

int journal_rewrite(struct journal *journal, const struct journal_effects *effects,
                    struct error *err)
{
    struct bytes snapshot = {0};
    journal_snapshot(journal, effects, &snapshot);
    settle_changes(journal);

    os_close(journal->file);
    int rc = journal->file = os_file_open_append(journal->new_path, true, err);
    if (rc >= 0)
        rc = os_file_append(journal->file, snapshot.items, snapshot.count, err);
    if (rc >= 0)
        rc = os_file_rename(journal->new_path, journal->path, err);
    if (rc < 0)
        journal_remove_file(journal);

    journal->file_length = snapshot.count;
    journal->rewrite_length = GROWTH_FACTOR * snapshot.count + GROWTH_SLACK;
    ARRAY_FREE(&snapshot);
    return rc;
}

int journal_commit(struct journal *journal, const struct journal_effects *effects,
                   struct error *err)
{
    if (journal->file < 0) {
        settle_changes(journal);
        return 0;
    }
    if (journal->file_length >= journal->rewrite_length)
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

    journal->file_length += out->count;
    int rc = os_file_append(journal->file, out->items, out->count, err);
    if (rc < 0)
        journal_remove_file(journal);
    return rc;
}
