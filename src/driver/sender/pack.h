/* pack.h: turns a range of a log into datagrams in a batch: whole frames, or Skua's slices.
 *
 * Threads:   sender only.
 * Ownership: keeps nothing. It writes to the log only to stamp frames. */
#pragma once

#include "driver/sender/scan.h"

/* With a smaller MTU, the slice headers would add more than 5% to the bytes on the wire. */
#define PACK_SLICE_MTU_MIN (21 * WIRE_DATA_HEADER_LENGTH)

struct pack_source {
    const struct log *log;
    int32_t timestamp_offset; /* From the start of a frame; 0 for none. */
    bool may_slice;           /* Where whole frames would be uneven. Not with timestamps. */
};

/* Adds committed frames from *position up to the limit, and moves *position past them. SCAN_MORE
 * means that the batch is full; SCAN_PADDING is never returned. */
enum scan_stop pack_frames(struct send_batch *batch, const struct pack_source *source,
                           int64_t *position, int64_t limit_position);

/* Adds the bytes from *position to `end_position`, in one term, as slices, whatever they hold.
 * Stops early if the batch is full. */
void pack_slices(struct send_batch *batch, const struct log *log, int64_t *position,
                 int64_t end_position);

/* Like pack_frames for a receiver that may ask for any bytes: all of the range is sent. */
void pack_any_bytes(struct send_batch *batch, const struct pack_source *source, int64_t *position,
                    int64_t end_position);
