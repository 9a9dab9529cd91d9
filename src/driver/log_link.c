#include "driver/log_link.h"

#include "base/memory.h"
#include "base/text.h"
#include "os/process.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define TARGET_PREFIX "skua-placed-"

char *log_link_target(const char *folder, int64_t start_time_ms, int64_t id)
{
    char path[OS_PATH_CAPACITY];
    snprintf(path, sizeof path,
             "%.4000s/" TARGET_PREFIX "%" PRId64 "-%" PRId64 "-%" PRId64 ".logbuffer", folder,
             start_time_ms, os_pid(), id);
    return memory_text(path, strlen(path));
}

/* Any client can put a link in the directory. So only a file that has the name of this very log, as
 * log_link_target makes it, is removed through one. */
static bool is_target_of(const char *path, const char *target)
{
    const char *name = strrchr(target, '/') + 1, *last_dash = strrchr(name, '-');
    return text_starts_with(name, TARGET_PREFIX) &&
           strcmp(last_dash + 1, strrchr(path, '/') + 1) == 0;
}

int log_link_remove(const char *path, struct error *err)
{
    struct os_file_info info;
    struct error unknown;
    char target[OS_PATH_CAPACITY];
    if (os_file_describe(path, false, &info, &unknown) == 0 && info.kind == OS_FILE_SYMLINK &&
        os_path_resolve(path, target, &unknown) == 0 && is_target_of(path, target) &&
        os_file_unlink(target, err) < 0)
        return -1;
    return os_file_unlink(path, err);
}
