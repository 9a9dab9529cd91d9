/* image_readers.h: adds and removes the readers of an image, and keeps the receiver informed,
 * since its window follows the slowest of them. An image that is left without readers is for the
 * caller to remove.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/images/image.h"

/* Gives the subscription a reader, if it wants the image and there is still something to read. */
void image_join(struct conductor *c, struct image *image, const struct subscription *subscription);

void image_restore_reader(struct conductor *c, struct image *image,
                          const struct reader_record *record);

/* The reader's client is not told. */
void image_drop_reader(struct conductor *c, struct image *image, struct reader *reader);

/* Cuts off untethered readers that lag behind the fastest one, and brings back those that have
 * rested. */
void image_check_untethered(struct conductor *c, struct image *image);
