#include "base/zero.h"

#include "base/bits.h"

#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>

#define HARDWARE_LINE 64

void zero_uncached(void *memory, size_t length)
{
    /* Only whole lines bypass the cache cheaply, so the ends are written the ordinary way. */
    size_t head = min_size(-(uintptr_t)memory % HARDWARE_LINE, length);
    size_t tail = (length - head) % HARDWARE_LINE;
    uint8_t *at = (uint8_t *)memory + head, *end = (uint8_t *)memory + length - tail;
    memset(memory, 0, head);
    for (; at < end; at += HARDWARE_LINE) {
        for (size_t i = 0; i < HARDWARE_LINE / sizeof(__m128i); i++)
            _mm_stream_si128((__m128i *)(void *)at + i, _mm_setzero_si128());
    }
    memset(end, 0, tail);
    /* On x86, later stores may overtake streaming ones, and a release store is only a plain store.
     * This fence makes the zeroes visible before whatever the caller publishes next. */
    _mm_sfence();
}

#else

/* On aarch64 the C library zeroes whole lines with DC ZVA, which does not read them. */
void zero_uncached(void *memory, size_t length)
{
    memset(memory, 0, length);
}

#endif
