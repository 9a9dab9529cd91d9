#include "net/train.h"

#include "base/bits.h"

#include <assert.h>

bool train_next(struct train_cursor *cursor)
{
    const struct os_train *train = cursor->train;
    size_t room = train->segment_length > 0 ? (size_t)train->segment_length : OS_MAX_SEND_LENGTH;
    cursor->span_count = 0;
    cursor->length = 0;
    while (room > 0 && cursor->next_span < train->span_count) {
        const struct os_span *span = &train->spans[cursor->next_span];
        size_t length = min_size(room, span->length - cursor->next_offset);
        assert(cursor->span_count < TRAIN_DATAGRAM_SPANS);
        cursor->spans[cursor->span_count++] =
            (struct os_span){(uint8_t *)span->base + cursor->next_offset, length};
        cursor->length += (int32_t)length;
        cursor->next_offset += length;
        room -= length;
        if (cursor->next_offset == span->length) {
            cursor->next_span++;
            cursor->next_offset = 0;
        }
    }
    return cursor->span_count > 0;
}
