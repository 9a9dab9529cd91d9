#include "base/memory.h"

#include "base/bits.h"

#include <string.h>

static void *granted(void *memory)
{
    if (!memory)
        abort();
    return memory;
}

void *memory_new(size_t size)
{
    return granted(calloc(1, size ? size : 1));
}

void *memory_new_aligned(size_t size)
{
    size_t rounded = (size_t)align_up((int64_t)size, CACHE_LINE);
    return memset(granted(aligned_alloc(CACHE_LINE, rounded)), 0, rounded);
}

void *memory_resize(void *memory, size_t size)
{
    return granted(realloc(memory, size ? size : 1));
}

void *memory_copy(const void *bytes, size_t size)
{
    void *copy = memory_new(size);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *memory_text(const char *text, size_t length)
{
    char *copy = memory_new(length + 1);
    return length ? memcpy(copy, text, length) : copy;
}
