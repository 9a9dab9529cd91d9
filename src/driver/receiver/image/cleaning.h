/* cleaning.h: zeroes what an earlier lap left in an image's log, two terms ahead of the gate.
 *
 * A stock subscriber may move its position as far as the start of the next term in one call, and
 * takes whatever it finds there for a frame. The receiver cleans a little after each arrival, so
 * that no pause is long and the stream never waits for another thread.
 *
 * Threads:   receiver only; struct storage_floor in driver/links.h keeps it off pages that a worker
 *            gives back.
 * Ownership: its state is embedded in the image.
 * Restart:   carries on from the position that it notes in shared memory. Where that lags, as in a
 *            log that was never cleaned, it catches up a piece at a time. */
#pragma once

#include "driver/links.h"

struct cleaning {
    /* The log's bytes for all earlier positions have been zeroed, or hold a later lap. */
    int64_t position;
};

/* How far a stream has come. */
struct cleaning_bounds {
    int64_t consumed_position; /* No reader, present or future, is behind this. */
    int64_t gate_position;
    int64_t high_position; /* Nothing has been stored beyond this. */
};

void cleaning_init(struct cleaning *cleaning, const struct image_link *link, int64_t gate_position);

/* Cleans what is due, but little more than the `advance` by which the gate has just moved. Returns
 * true if it has left some. */
bool cleaning_follow(struct cleaning *cleaning, const struct image_link *link,
                     struct cleaning_bounds bounds, int64_t advance);
