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
    int32_t timestamp_offset; /* Where to stamp a frame, from its start; 0 for nowhere. */
    bool may_slice;           /* Slices may be used where whole frames would be uneven. */
    bool is_group;            /* Slices take the form for a group. */
    bool repeats_padding;   /* The header of padding is sent twice, since parity cannot cover it. */
    bool is_slice_receiver; /* The receiver takes slices, and so may ask for any bytes. */
};

/* Adds committed frames from *position up to the limit, and moves *position past them. SCAN_MORE
 * means that the batch is full; SCAN_PADDING is never returned. */
enum scan_stop pack_frames(struct send_batch *batch, const struct pack_source *source,
                           int64_t *position, int64_t limit_position);

/* Like pack_frames, for a receiver that takes slices. The range need not begin or end at a frame
 * boundary, and all of it is added unless the batch fills. */
void pack_any_bytes(struct send_batch *batch, const struct pack_source *source, int64_t *position,
                    int64_t end_position);
