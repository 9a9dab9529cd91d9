/* guard.h: lets the process outlive a mapped file that somebody truncates.
 *
 * Touching a page that a file no longer has, or has no storage for, raises SIGBUS. Within a guarded
 * mapping such pages turn into private zeroes and the guard trips. Any other SIGBUS goes to the
 * handler that was there before. The kernel's own accesses do not trip it: a send from such a page
 * gives OS_SEND_BAD_MEMORY.
 *
 * Threads:   any.
 * Ownership: remove the guard before unmapping. */
#pragma once

#include "os/file.h"

#define OS_GUARD_CAPACITY 65536

struct os_guard;

/* NULL if OS_GUARD_CAPACITY mappings are guarded already. */
struct os_guard *os_guard_add(const struct os_mapping *mapping);

/* Maps what behaves like a file of that length which has been truncated to nothing. */
int os_guard_map_void(size_t length, struct os_mapping *mapping, struct error *err);

/* Whether the mapping has lost a page. It costs one load, and is false for NULL. */
bool os_guard_tripped(const struct os_guard *guard);

/* Whether the address lies in a mapping whose guard has tripped. One load, while none has. */
bool os_guard_tripped_at(const void *address);

/* NULL is ignored. */
void os_guard_remove(struct os_guard *guard);
