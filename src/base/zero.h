/* zero.h: zeroing for memory that will have left the cache before anyone uses it again.
 *
 * Threads: any. */
#pragma once

#include <stddef.h>

/* As memset to 0, but without first reading each line or keeping it in the cache. A release store
 * that follows publishes the zeroes, as it would ordinary ones. */
void zero_uncached(void *memory, size_t length);
