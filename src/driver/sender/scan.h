/* scan.h: finds the committed frames in a term, and cuts them into datagrams.
 *
 * Threads:   any; it only reads.
 * Trust:     a client can write anything into the log, at any time. Each length is read once, and
 *            no result reaches outside the term. */
#pragma once

#include "driver/sender/batch.h"
#include "shm/log.h"

/* Any two neighbours hold more than an MTU, so this many datagrams outlast a message. */
#define SCAN_CAPACITY (2 * BATCH_SEGMENTS)

enum scan_stop {
    SCAN_MORE,    /* At the end of the term, or of what one scan takes. */
    SCAN_DRY,     /* The next frame is not committed yet. */
    SCAN_LIMIT,   /* The next frame would pass the limit. */
    SCAN_PADDING, /* The next frame is padding, whose header is within the limit. */
    SCAN_INVALID, /* What comes next is no frame of this stream. */
};

struct scan_params {
    int64_t position, limit_position;
    int32_t longest; /* Bytes to take at most; no less than the MTU. */
};

/* DATA frames that follow each other, as datagrams of whole frames. */
struct scan {
    enum scan_stop stop;
    int32_t padding_span; /* With SCAN_PADDING. */
    int32_t length;
    int32_t count;
    int32_t lengths[SCAN_CAPACITY];
};

void scan_frames(const struct log *log, const struct scan_params *params, struct scan *scan);

/* Whether segmentation offload can carry these datagrams as they are. */
bool scan_is_even(const struct scan *scan);
