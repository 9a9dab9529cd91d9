#include "driver/conductor/images/image.h"

#include "driver/conductor/core/staging.h"

void image_tell(struct conductor *c, struct image *image, enum receiver_mail_kind kind)
{
    tell_receiver(c, (struct receiver_mail){.kind = kind, .image = &image->link});
}

int64_t image_slowest_position(const struct image *image)
{
    int64_t complete = counter_get(image->link.position);
    int64_t oldest = max_i64(complete - image->source.log.term_length, 0);
    return clamp_i64(readers_spread(&image->source).slowest, oldest, complete);
}

bool image_is_drained(const struct image *image)
{
    return readers_spread(&image->source).slowest >= counter_get(image->link.position);
}
