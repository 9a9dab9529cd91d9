/* log_link.h: logs that a log factory has placed outside the driver's directory.
 *
 * The directory then holds a link under the log's usual name, so that clients, tools and a later
 * driver find every log in the same way.
 *
 * Threads: any. */
#pragma once

#include "os/file.h"

/* The file that a log gets in another folder. Drivers may share that folder, and `start_time_ms`
 * and the process id keep their logs apart. The caller frees the result. */
char *log_link_target(const char *folder, int64_t start_time_ms, int64_t id);

/* Removes a log, and if it is such a link, the file behind it. A missing one is no failure. */
int log_link_remove(const char *path, struct error *err);
