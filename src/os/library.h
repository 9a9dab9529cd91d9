/* library.h: shared libraries that are loaded at run time.
 *
 * Threads:   any.
 * Ownership: a library stays loaded until the process ends. */
#pragma once

#include "base/error.h"

/* Loads the library, which runs its constructors, and returns the address of one of its symbols.
 * Returns NULL if either step fails. */
const void *os_library_symbol(const char *path, const char *symbol, struct error *err);
