/* transaction.h: makes each step of the conductor happen whole or not at all.
 *
 * A step may allocate counters and create files, which nobody knows of yet, and which a recovery
 * frees if no record names them. All else is staged (staging.h) until the commit. The commit first
 * writes the changed records and the events to the journal. Only then does it send mail to the
 * other agents, free counters, broadcast the events, consume the command and delete files. Events
 * that clients could not keep up with are left for a later commit (event_queue.h), and retired
 * counters and files are kept until those have been read.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/core/state.h"

void transaction_commit(struct conductor *c);

/* Starts the journal's file anew. A failure is logged, and running streams go on. */
void transaction_checkpoint(struct conductor *c);

/* Where the ring and the broadcast buffer stand, with the events that have not gone out. */
struct journal_effects transaction_effects(const struct conductor *c);

/* Finishes a predecessor's last transaction: consumes its command, and queues the events that were
 * not broadcast, which go out with the next commit. */
void transaction_redo(struct conductor *c, const struct journal_effects *effects);

/* Deletes the first `count` of the transaction's stray logs. */
void transaction_delete_stray_logs(struct conductor *c, size_t count);

/* Deletes the stray log with that id, if there is one. A predecessor may have begun it for a
 * command that this process now runs again. */
void transaction_make_way_for_log(struct conductor *c, int64_t id);

/* Drops what is staged. */
void transaction_free(struct conductor *c);
