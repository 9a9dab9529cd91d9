/* journal_file.h: the storage of the journal, which a full file system cannot take away.
 *
 * The journal is a mapped file with storage reserved beyond its end, and beside it lies a spare of
 * about the same length. A rewrite fills the spare and swaps the two names, so neither appending
 * nor rewriting needs new storage unless the state has grown. Both files are whole pages and are
 * written only through a mapping, as hugetlbfs demands.
 *
 * Threads:   conductor only.
 * Ownership: embedded in the journal; owns its paths and its mapping.
 * Restart:   the first rewrite goes on with the two files that the last process left. */
#pragma once

#include "base/array.h"
#include "os/file.h"

struct journal_file_params {
    const char *directory;
    size_t page_length;
    size_t slack_length; /* The room that even a short journal has to grow in. */
};

struct journal_file {
    char *path, *spare_path, *scratch_path;
    size_t page_length, slack_length;

    struct os_mapping mapping; /* Without bytes while there is no file. */
    struct os_guard *guard;
    size_t length;          /* Of what has been written. */
    size_t snapshot_length; /* Of what the last rewrite wrote. */
    size_t spare_length;    /* 0 if there is no spare. */
    size_t rewrite_length;  /* A rewrite is due at this length. */
};

/* Touches no file. */
void journal_file_init(struct journal_file *file, const struct journal_file_params *params);

/* Leaves the files in place. */
void journal_file_free(struct journal_file *file);
void journal_file_remove(struct journal_file *file);

static inline bool journal_file_is_open(const struct journal_file *file)
{
    return file->mapping.bytes != NULL;
}

/* Adds a transaction with its frame, so that a crash leaves all of it or none. False if there is no
 * room for it, or if somebody has truncated the file. */
bool journal_file_append(struct journal_file *file, const struct bytes *transaction);

static inline bool journal_file_wants_rewrite(const struct journal_file *file)
{
    return file->length >= file->rewrite_length;
}

/* Atomically replaces the contents. After a failure they are as they were. */
int journal_file_rewrite(struct journal_file *file, const struct bytes *snapshot,
                         struct error *err);

/* Fails if the state must not grow: it has nearly outgrown the files, and longer ones cannot be
 * made. The room that is left is then kept for changes to the resources that exist. */
int journal_file_check_room(struct journal_file *file, struct error *err);
