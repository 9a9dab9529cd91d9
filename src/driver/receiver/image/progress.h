/* progress.h: what follows when an image's log has changed: counters, cleaning, storage, the repair
 * of gaps, and the end of the stream.
 *
 * Threads: receiver only. */
#pragma once

#include "driver/receiver/image/image.h"

/* Call it after the rebuild has taken bytes or heard of some. `was_valid` is its result. */
void progress_after_rebuild(struct receiver_image *image, bool was_valid);

/* Cleans the log as far as is due. The gate has just moved by `advance`, which may be 0. */
void progress_clean(struct receiver_image *image, int64_t advance);

/* Maps a little more of a log that is on its first lap. */
void progress_map_ahead(struct receiver_image *image);

/* Asks for the gaps that are due, or skips them, and sets the image's timer for the others. */
void progress_repair(struct receiver_image *image);

/* Has progress_repair called once all of this cycle's datagrams are in, or calls that off. */
void progress_repair_soon(struct receiver_image *image);
void progress_cancel_repair(struct receiver_image *image);

/* If every path has announced the end of the stream, marks that end in the log. The image then ends
 * as soon as nothing is missing, or at once if the stream was revoked. */
void progress_check_for_end(struct receiver_image *image);

/* Ends the image. If it `cools_down`, it falls silent and its session is blocked; otherwise its
 * status messages tell the sender that it has ended. */
void progress_finish(struct receiver_image *image, bool cools_down);

/* Ends the image in the same way, and tells the conductor and any subscriber that waits. */
void progress_end(struct receiver_image *image, enum image_end how);
