/* image_storage.h: keeps storage ahead of what the receiver writes into an image's log, and tells
 * the receiver how far it may write.
 *
 * Threads: conductor only. */
#pragma once

#include "driver/conductor/images/image.h"

/* Sets the first storage limit in the image's link. The rest of the link must be filled in
 * already. */
void image_attach_storage(struct image *image);

/* Asks for the storage that the stream needs now, and passes on any change of its limit. */
void image_provide_storage(struct conductor *c, struct image *image);
