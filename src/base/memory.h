/* memory.h: allocation for the driver. Memory comes zeroed, and running out of it aborts.
 *
 * Every count in the driver is bounded by a limit and each object is small, so a failure here
 * means that the host is out of memory, and no step of a command could be undone without more.
 * The client library, which lives in someone else's process, returns errors instead.
 *
 * Threads: any. Release with free(). */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))

NEVER_NULL void *memory_new(size_t size);

/* Starts on a cache line and has its last line to itself: for structs that use alignas. */
NEVER_NULL void *memory_new_aligned(size_t size);

/* What lies beyond the old size is not zeroed. */
NEVER_NULL void *memory_resize(void *memory, size_t size);

NEVER_NULL void *memory_copy(const void *bytes, size_t size);

/* A terminated copy of `length` characters. */
NEVER_NULL char *memory_text(const char *text, size_t length);

#define NEW(type) ((type *)memory_new(sizeof(type)))
#define NEW_ALIGNED(type) ((type *)memory_new_aligned(sizeof(type)))
