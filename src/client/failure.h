/* failure.h: the last failure of each thread, behind skua_last_error().
 *
 * Threads: any; the state is thread-local. */
#pragma once

#include "base/error.h"

#include <skua/client.h>

__attribute__((cold))
PRINTF_LIKE(2) void failure_record(int32_t driver_code, const char *format, ...);

/* Records the text as this thread's last failure, and yields `result`. It is a macro so that the
 * static analyser can see which value comes back. */
#define failure(result, ...) (failure_record(0, __VA_ARGS__), (result))

#define failure_of_memory() failure(SKUA_ERROR_SYSTEM, "out of memory")
