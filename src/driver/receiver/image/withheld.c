#include "driver/receiver/image/withheld.h"

#include "base/bits.h"
#include "base/memory.h"

#define LEAST_CAPACITY 64

void withheld_make_room(struct withheld *withheld, int64_t gate, int64_t end)
{
    int64_t needed = (end - gate) / FRAME_ALIGNMENT;
    if (UNLIKELY(needed > withheld->capacity)) {
        struct withheld grown = *withheld;
        grown.capacity = max_i64(withheld->capacity, LEAST_CAPACITY);
        while (grown.capacity < needed)
            grown.capacity *= 2;
        grown.words = memory_new((size_t)grown.capacity * sizeof *grown.words);
        for (int64_t at = gate; at < withheld->end_position; at += FRAME_ALIGNMENT)
            *withheld_place(&grown, at) = *withheld_place(withheld, at);
        free(withheld->words);
        *withheld = grown;
    }
    withheld->end_position = max_i64(withheld->end_position, end);
}

void withheld_free(struct withheld *withheld)
{
    free(withheld->words);
    *withheld = (struct withheld){0};
}
