/* scan.h: finds the committed frames in a term, and cuts them into datagrams.
 *
 * Threads:   any; it only reads.
 * Trust:     a client can write anything into the log, at any time. Each length is read once, and
 *            no result reaches outside the term. */
#pragma once

#include "driver/sender/batch.h"
#include "shm/log.h"

/* Any two successive datagrams hold more than one MTU together, so this many of them hold more
 * bytes than a train of full ones. */
#define SCAN_CAPACITY (2 * BATCH_SEGMENTS)

enum scan_stop {
    SCAN_MORE,    /* The term has ended, or the scan has taken all that it may. */
    SCAN_DRY,     /* The next frame is not committed yet. */
    SCAN_LIMIT,   /* The next frame would pass the limit. */
    SCAN_PADDING, /* The next frame is padding, whose header is within the limit. */
    SCAN_INVALID, /* What comes next is no frame of this stream. */
};

struct scan_params {
    int64_t position, limit_position;
    int32_t longest; /* The most bytes to take. It is no less than the MTU. */
};

/* DATA frames that follow each other, as datagrams of whole frames. */
struct scan {
    enum scan_stop stop;
    int32_t padding_span; /* With SCAN_PADDING, how much of the term the padding covers. */
    int32_t length;
    int32_t count;
    int32_t lengths[SCAN_CAPACITY];
};

void scan_frames(const struct log *log, const struct scan_params *params, struct scan *scan);

/* Whether these datagrams can form one train: all are equally long, but the last may be shorter. */
bool scan_is_even(const struct scan *scan);
