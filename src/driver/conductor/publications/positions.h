/* positions.h: reads and sets the positions of a publication. Most of them lie in memory that
 * clients can write, so each is checked or clamped before it is used.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/publications/publication.h"

/* How many bytes behind the slowest consumer must stay in the log, for retransmission or for `skua
 * tap`. */
int64_t publication_retention(const struct source_record *record);

/* How far the fastest subscriber has ever read (IPC), or how far the sender has sent (UDP). */
int64_t publication_front_position(const struct publication *publication);

/* Brings `position` up to where the publishers are now. Returns false if the log's tail is
 * somewhere that no publisher could have put it. */
bool publication_observe(struct publication *publication);

/* Clamps a position that a client has written to the part of the log that has data. */
int64_t publication_plausible(const struct publication *publication, int64_t position);

/* Remembers that an IPC subscriber has read this far, even after it has gone. */
void publication_note_consumed(struct publication *publication, int64_t position);

/* Where a new reader starts. */
int64_t publication_join_position(struct publication *publication);

void publication_set_limit(struct publication *publication, int64_t limit);

/* Ends the stream where its publishers are now: they can write no more, and readers see the end. */
void publication_end_log(struct publication *publication);
