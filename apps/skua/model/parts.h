/* parts.h: the steps of taking a snapshot that have files of their own. Private to them. */
#pragma once

#include "model/snapshot.h"

/* A stream of which nothing is known yet. */
struct stream_entry stream_blank(enum stream_kind kind);

/* Entries can be found by id only once they are sorted. */
void snapshot_sort_streams(struct snapshot *snapshot);
void snapshot_sort_clients(struct snapshot *snapshot);

void snapshot_read_endpoints(struct snapshot *snapshot, const struct counters *counters);

/* `previous` may be NULL. */
void snapshot_read_drops(struct snapshot *snapshot, const char *path,
                         const struct snapshot *previous);

/* For a stock driver: pairs streams with endpoints by the address in their channels. */
void snapshot_guess_endpoints(struct snapshot *snapshot);

/* For a Skua: pairs them exactly, and adds waiting subscriptions and which readers rest. A journal
 * that cannot be read, as one of a later release, leaves the guess. */
void snapshot_read_journal(struct snapshot *snapshot, const char *path);

/* For a Skua, once streams have their endpoints. A file that cannot be read adds nothing. */
void snapshot_read_peers(struct snapshot *snapshot, const char *path);
void snapshot_read_history(struct snapshot *snapshot, const char *path);
