/* images.h: the life of a stream received over UDP, from when it has a log.
 *
 *   active -> draining:  the receiver says that it has ended, or has fallen silent
 *   draining -> lingering: its subscribers have read all there is; they are told
 *   any -> gone:         its last subscriber leaves, or it has lingered for the liveness time-out
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/images/image.h"

/* Builds an image from its record, and takes over `file`. `text` is the record's text: the URI, and
 * for a rejected image a NUL and the reason. */
struct image *image_attach(struct conductor *c, const struct image_record *record,
                           struct field text, struct log_file *file);

/* Call it for a restored image, once its paths and readers are restored too. */
void image_resume(struct conductor *c, struct image *image);

void image_on_ended(struct conductor *c, struct image *image, enum image_end end);

/* A subscriber has rejected the image. The receiver tells the sender why, and takes no more data.
 */
void image_on_rejected(struct conductor *c, struct image *image, struct field reason);

/* Removes the image if it has no reader left. It may be freed by then. */
void image_remove_if_unread(struct conductor *c, struct image *image);

/* Adds a path to an image or changes its address, and tells the receiver unless that knows already.
 */
void image_set_path(struct conductor *c, const struct path_record *record, bool receiver_knows);

/* Has the receiver tell the image's sender which session will carry the responses to it. */
void image_start_announcing(struct conductor *c, struct image *image,
                            const struct source_record *response);

/* Ends that, if some image is announcing this response publication. */
void image_stop_announcing(struct conductor *c, const struct publication_record *response);

void images_tick(struct conductor *c);

/* Frees its memory, and nothing that it refers to. */
void image_free(struct image *image);
