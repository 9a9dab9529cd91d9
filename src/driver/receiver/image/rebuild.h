/* rebuild.h: puts a stream together in its log.
 *
 * A subscriber takes any positive length word at its position for a frame. So the word at the
 * complete position, the gate, is kept 0; its true value, once it has arrived, is held aside. To
 * advance, a new gate is planted after the last complete frame, and the old one is opened by a
 * release store, which shows a polling subscriber all the frames between at once.
 *
 * A subscriber may also move its position beyond the gate. So the length of every frame is stored
 * after its other bytes, and only once they have all arrived; and cleaning.h removes the last lap.
 *
 * Threads:   receiver only; subscribers read the log.
 * Ownership: embedded in its image; borrows the log. The caller keeps what it writes within a term
 *            of the slowest reader.
 * Restart:   the gate is in the log; what lies beyond it is asked for again. */
#pragma once

#include "driver/receiver/image/withheld.h"
#include "protocol/gaps.h"
#include "shm/log.h"

struct rebuild {
    struct log log;
    int64_t position;    /* Where the gate is. */
    int32_t held_length; /* The length that belongs at the gate, once it has arrived. */
    bool checks_ids;     /* A data frame that names another session or stream is invalid. */
    struct gaps gaps;
    struct withheld withheld;
};

/* A range of one term whose bytes have been copied in. If they end with the header of padding, the
 * range includes that padding's whole length. */
struct arrival {
    int64_t start, end;
    bool is_checked; /* The range is known to consist of whole, valid frames. */
};

/* Each `limit` below is the furthest position at which a gate may be planted. */

/* Finds the gate from `position` on, since a process can die between opening a gate and storing
 * the counter that says so. */
void rebuild_attach(struct rebuild *rebuild, const struct log *log, int64_t position,
                    int64_t limit);
void rebuild_free(struct rebuild *rebuild);

/* These copy in the part of `bytes` at or beyond the gate: of whole, valid frames, the last of
 * which may be the header of padding; or of any run of a term. `position` and `length` are
 * multiples of the frame alignment, within one term. Commit them before any other call but a
 * further copy. */
void rebuild_copy_frames(struct rebuild *rebuild, int64_t position, const uint8_t *bytes,
                         size_t length);
void rebuild_copy_slice(struct rebuild *rebuild, int64_t position, const uint8_t *bytes,
                        size_t length);

/* Records an arrival, and publishes what that completes. Returns false if that turned out not to
 * be a valid frame; everything from there on then counts as missing. */
bool rebuild_commit(struct rebuild *rebuild, struct arrival arrival, int64_t limit);

/* Publishes what a lower limit held back. The result is that of rebuild_commit. */
bool rebuild_advance(struct rebuild *rebuild, int64_t limit);

/* Gives up on the first gap, or on as much of it as its term and `limit` allow, and covers that
 * with padding. The gap must start at a frame boundary. Returns the length covered. */
int32_t rebuild_skip(struct rebuild *rebuild, int64_t limit);
