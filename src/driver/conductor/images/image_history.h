/* image_history.h: records how an image begins and ends, and what its subscribers never got.
 *
 * A session whose image has timed out gets a new one at the sender's present position. The bytes in
 * between are found from the session's account, which outlives images and processes.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/images/image.h"

/* `taker` is the oldest subscription that will read the image. */
void image_history_on_open(struct conductor *c, const struct image *image,
                           const struct subscription *taker);

/* The image has ended with its stream, or is no longer wanted. */
void image_history_on_close(struct conductor *c, const struct image *image,
                            enum history_reason reason);

/* The image has ended without its stream, and its subscribers get nothing beyond `position`. */
void image_history_on_break(struct conductor *c, const struct image *image,
                            enum history_reason reason, int64_t position);

/* Charges the gaps that the receiver has padded over since the last call. They may be many, so they
 * are reported together, every few seconds or when `is_last` is set. */
void image_history_collect_padding(struct conductor *c, struct image *image, bool is_last);
