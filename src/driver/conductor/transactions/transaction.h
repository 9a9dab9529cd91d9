/* transaction.h: makes each step of the conductor happen whole or not at all.
 *
 * A step may allocate counters and create files, which nobody knows of yet, and which a recovery
 * frees if no record names them. All else waits for the commit, which first writes the changed
 * records and the events to the journal, and only then messages the other agents, frees counters,
 * broadcasts, consumes the command and deletes files. Events that clients could not keep up with
 * are left for a later commit (event_queue.h), and counters and files then outlast them.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/core/state.h"

void transaction_commit(struct conductor *c);

/* Starts the journal's file anew. A failure is logged, and running streams go on. */
void transaction_checkpoint(struct conductor *c);

/* Where the ring and the broadcast buffer stand, with the events that have not gone out. */
struct journal_effects transaction_effects(const struct conductor *c);

/* Takes on what a predecessor's last transaction left undone. Its events go with the next commit.
 */
void transaction_redo(struct conductor *c, const struct journal_effects *effects);

/* Deletes the first `count` of the transaction's stray logs. */
void transaction_delete_stray_logs(struct conductor *c, size_t count);

/* A command that is run again may find the log that a predecessor had begun for it. */
void transaction_make_way_for_log(struct conductor *c, int64_t id);

/* Drops what is staged. */
void transaction_free(struct conductor *c);
