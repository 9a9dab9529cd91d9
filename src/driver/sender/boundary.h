/* boundary.h: finds the frame that holds a given byte of a publisher's log.
 *
 * Threads:   any; it only reads.
 * Trust:     a payload may look like frames, and a client can write anything into the log. No
 * result reaches outside the term. */
#pragma once

#include "shm/log.h"

struct frame_bounds {
    int64_t start_position, end_position;
};

/* `position` is a multiple of the frame alignment, and has been sent. Nothing before
 * `floor_position` is read. Where no frame is found, as deep inside long padding, the result is the
 * FRAME_ALIGNMENT bytes at `position`. */
struct frame_bounds boundary_frame_at(const struct log *log, int64_t position,
                                      int64_t floor_position);
