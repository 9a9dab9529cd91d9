/* lease.h: asks the kernel whether anybody still uses a file.
 *
 * Threads: any. */
#pragma once

#include <stdbool.h>

/* Whether some process, this one included, has the file open or mapped for writing. It sees those
 * of other containers too. True where the kernel does not say, as for another user's file. */
bool os_file_may_have_writers(const char *path);
