/* journal.h: writes the conductor's records to the directory as they change, a transaction at a
 * time. They need only outlive the process, so nothing is synced.
 *
 * Threads:   conductor only.
 * Ownership: each struct durable is embedded in its resource, beside the record it points to. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "base/list.h"
#include "driver/takeover/journal/format.h"
#include "driver/takeover/journal/journal_file.h"

/* A resource's place in the journal: it points at the record and the text that are to be stored. */
struct durable {
    enum record_kind kind;
    const void *record;
    size_t record_length;
    const char *text; /* May be NULL. */
    size_t text_length;

    /* The journal alone writes the rest. */
    uint32_t required_features;
    int64_t serial;
    bool written;
    struct list_node live_node, changed_node;
};

struct journal {
    struct journal_file file;
    int64_t cnc_start_time_ms;
    int64_t next_serial;
    struct list live, changed;
    ARRAY(int64_t) forgotten;
    struct bytes buffer;
    size_t feature_users[JOURNAL_FEATURE_LIMIT]; /* How many live records require each feature. */
    uint32_t required_features;                  /* The features that some live record requires. */
    uint32_t written_features;                   /* Those that the header of the file names. */
};

/* The last entry of a transaction. `events` holds every event that has not been broadcast yet. Its
 * first `record.carried_length` bytes are in the journal already, and are not written again. */
struct journal_effects {
    struct effects_record record;
    const void *events;
    size_t events_length;
};

/* Touches no file. Until the first journal_rewrite, commits are dropped. */
void journal_init(struct journal *journal, const struct journal_file_params *params,
                  int64_t cnc_start_time_ms);

/* Leaves the file in place. */
void journal_free(struct journal *journal);
void journal_remove_file(struct journal *journal);

/* Starts keeping a resource's record. */
#define JOURNAL_ADD(journal, resource, record_kind, record_text)              \
    journal_add(journal, &(resource)->durable,                                \
                (struct durable){.kind = (record_kind),                       \
                                 .record = &(resource)->record,               \
                                 .record_length = sizeof((resource)->record), \
                                 .text = (record_text)})

/* If `what` has a text and no text_length, the text is measured up to its NUL. */
void journal_add(struct journal *journal, struct durable *durable, struct durable what);

/* From the next commit until the record is forgotten, a reader without that feature refuses the
 * state. Call it again when the resource is restored. */
void journal_require(struct journal *journal, struct durable *durable, int feature);

/* The same for the state as a whole, for as long as this journal is written. */
void journal_require_always(struct journal *journal, int feature);

/* Says that the record has changed. It is written at the next commit, as it is by then. */
void journal_touch(struct journal *journal, struct durable *durable);
void journal_forget(struct journal *journal, struct durable *durable);

static inline bool journal_has_changes(const struct journal *journal)
{
    return journal->changed.count > 0 || journal->forgotten.count > 0;
}

/* Appends one transaction. If that fails the file is removed, since a stale one would be worse
 * than none, and later commits are dropped until journal_rewrite succeeds. */
int journal_commit(struct journal *journal, const struct journal_effects *effects,
                   struct error *err);

/* Atomically replaces the file by one that holds the present state alone. It fails as
 * journal_commit does. */
int journal_rewrite(struct journal *journal, const struct journal_effects *effects,
                    struct error *err);

/* Appends to `out` what journal_rewrite would write. */
void journal_snapshot(const struct journal *journal, const struct journal_effects *effects,
                      struct bytes *out);
