/* directory_owners.c: decides whether the way to the directory can be trusted. */
#include "driver/runtime/directory.h"

#include "os/process.h"

#include <string.h>

enum { WRITABLE_BY_ALL = 02, ROOT_UID = 0 };

/* `path` is a link that may be trusted itself. The place that it leads to needs the same check. */
static int check_link_target(const char *path, struct error *err)
{
    char target[OS_PATH_CAPACITY];
    struct error dangling;
    if (os_path_resolve(path, target, &dangling) < 0)
        return 0;
    return directory_check_owners(target, err);
}

int directory_check_owners(const char *path, struct error *err)
{
    struct os_file_info parent;
    if (os_file_describe("/", true, &parent, err) < 0)
        return -1;
    char step[OS_PATH_CAPACITY];
    for (size_t end = 0; path[end += strspn(path + end, "/")];) {
        end += strcspn(path + end, "/");
        memcpy(step, path, end);
        step[end] = '\0';

        struct os_file_info info;
        if (os_file_describe(step, false, &info, err) < 0)
            return -1;
        if (info.kind == OS_FILE_MISSING)
            return 0;
        bool is_link = info.kind == OS_FILE_SYMLINK;
        if ((parent.mode & WRITABLE_BY_ALL) && info.uid != ROOT_UID && info.uid != os_uid())
            return error_set(
                err, 0,
                "the %s %s belongs to another user (uid %u), in a place where anyone "
                "can write\nRun as that user, or choose another aeron.dir; if that user is "
                "trusted, set skua.dir.allow.foreign.owner=true.",
                is_link ? "symbolic link" : "directory", step, info.uid);
        parent = info;
        if (is_link &&
            (check_link_target(step, err) < 0 || os_file_describe(step, true, &parent, err) < 0))
            return -1;
    }
    return 0;
}
