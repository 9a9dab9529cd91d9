#include "driver/receiver/image/stamps.h"

#include "os/clock.h"

static void stamp(uint8_t *frame, int32_t frame_length, int32_t offset, int64_t time_ns)
{
    /* Of the header, only the reserved value may be overwritten, as the rest has been validated. */
    if (offset >= (int32_t)offsetof(struct frame, reserved_value) &&
        offset <= frame_length - (int32_t)sizeof time_ns)
        memcpy(frame + offset, &time_ns, sizeof time_ns);
}

void stamps_apply(const struct receive_endpoint_link *endpoint, uint8_t *bytes, size_t length,
                  int64_t media_ns)
{
    int64_t now_ns = os_epoch_ns();
    for (size_t at = 0; at < length;) {
        struct frame frame;
        memcpy(&frame, bytes + at, sizeof frame);
        if (frame.type == FRAME_TYPE_DATA && (frame.flags & FRAME_FLAG_BEGIN)) {
            stamp(bytes + at, frame.length, endpoint->channel_timestamp_offset, now_ns);
            if (media_ns != 0)
                stamp(bytes + at, frame.length, endpoint->media_timestamp_offset, media_ns);
        }
        at += (size_t)frame_align(frame.length);
    }
}
