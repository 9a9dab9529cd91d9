#include "base/array.h"

void *array_reserve(void *items, size_t *capacity, size_t count, size_t item_size)
{
    if (items && count <= *capacity)
        return items;
    *capacity = count > 2 * *capacity ? count : 2 * *capacity;
    return memory_resize(items, *capacity * item_size);
}

void bytes_append(struct bytes *bytes, const void *data, size_t length)
{
    if (length == 0)
        return;
    ARRAY_RESERVE(bytes, bytes->count + length);
    memcpy(bytes->items + bytes->count, data, length);
    bytes->count += length;
}

void bytes_wipe(struct bytes *bytes)
{
    if (bytes->items)
        explicit_bzero(bytes->items, bytes->capacity);
    ARRAY_FREE(bytes);
}
