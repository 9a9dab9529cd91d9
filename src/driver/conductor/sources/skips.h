/* skips.h: accounts for the bytes of a source that subscribers never got, and makes the entries
 * that a source has in the history.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/sources/sources.h"

/* Starts an entry about the source. */
struct history_entry source_entry(const struct source *source, enum history_kind kind);

/* The source's account for that reason, which is blank if it has none yet. `origin` is NULL for a
 * publication. */
struct skip_account skips_account(const struct conductor *c, const struct source *source,
                                  enum history_reason reason, const struct address *origin,
                                  const char *channel);

void skips_charge(const struct conductor *c, struct skip_account *account, int64_t length);

/* Adds the entry to the history, and writes a line in the driver's log. */
void skips_report(struct conductor *c, struct history_entry entry, const char *channel);
