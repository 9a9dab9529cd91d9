/* Names in the file system: paths, directories, and facts about them. */
#include "os/file.h"

#include "os/kernel.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

_Static_assert(OS_PATH_CAPACITY >= PATH_MAX, "realpath writes up to PATH_MAX");

static enum os_file_kind kind_of(mode_t mode)
{
    if (S_ISREG(mode))
        return OS_FILE_REGULAR;
    if (S_ISDIR(mode))
        return OS_FILE_DIRECTORY;
    return S_ISLNK(mode) ? OS_FILE_SYMLINK : OS_FILE_OTHER;
}

int os_file_describe(const char *path, bool follow_link, struct os_file_info *info,
                     struct error *err)
{
    struct stat facts;
    *info = (struct os_file_info){.kind = OS_FILE_MISSING};
    if ((follow_link ? stat(path, &facts) : lstat(path, &facts)) < 0) {
        bool missing = errno == ENOENT || errno == ENOTDIR;
        return missing ? 0 : error_set(err, errno, "cannot examine %s", path);
    }
    *info = (struct os_file_info){.kind = kind_of(facts.st_mode),
                                  .uid = facts.st_uid,
                                  .mode = facts.st_mode & ALLPERMS,
                                  .length = facts.st_size,
                                  .allocated_length = facts.st_blocks * 512,
                                  .inode = facts.st_ino};
    return 0;
}

int os_path_absolute(const char *path, char absolute[OS_PATH_CAPACITY], struct error *err)
{
    char base[OS_PATH_CAPACITY] = "";
    if (path[0] != '/' && !getcwd(base, sizeof base))
        return error_set(err, errno, "cannot find the working directory; give %s in full", path);
    const char *separator = strlen(base) > 1 ? "/" : "";
    if (snprintf(absolute, OS_PATH_CAPACITY, "%s%s%s", base, separator, path) >= OS_PATH_CAPACITY)
        return error_set(err, ENAMETOOLONG, "cannot use the path %.200s...", path);
    return 0;
}

int os_path_resolve(const char *path, char resolved[OS_PATH_CAPACITY], struct error *err)
{
    return realpath(path, resolved) ? 0 : error_set(err, errno, "cannot follow the path %s", path);
}

static int make_one(const char *path, struct error *err)
{
    if (mkdir(path, 0777) == 0)
        return 0;
    /* A directory that exists may also be reported as EACCES or EROFS. */
    int cause = errno;
    struct stat facts;
    if (stat(path, &facts) == 0 && S_ISDIR(facts.st_mode))
        return 0;
    return error_set(err, cause, "cannot make the directory %s; %s", path,
                     cause == EEXIST ? "something else has that name"
                                     : "check that its parent is writable");
}

int os_directory_make(const char *path, struct error *err)
{
    char prefix[OS_PATH_CAPACITY];
    if (os_path_absolute(path, prefix, err) < 0)
        return -1;
    for (char *slash = strchr(prefix + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (make_one(prefix, err) < 0)
            return -1;
        *slash = '/';
    }
    return make_one(prefix, err);
}

int os_directory_list(const char *path, void (*visit)(void *context, const char *name),
                      void *context, struct error *err)
{
    DIR *directory = opendir(path);
    if (!directory)
        return error_set(err, errno, "cannot list %s%s", path, kernel_descriptor_remedy(errno));
    for (const struct dirent *entry; (entry = readdir(directory)) != NULL;) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            visit(context, entry->d_name);
    }
    closedir(directory);
    return 0;
}

int os_directory_remove(const char *path, struct error *err)
{
    if (rmdir(path) < 0 && errno != ENOENT)
        return error_set(err, errno, "cannot remove the directory %s", path);
    return 0;
}

int os_file_unlink(const char *path, struct error *err)
{
    if (unlink(path) < 0 && errno != ENOENT)
        return error_set(err, errno, "cannot remove %s", path);
    return 0;
}

int os_file_rename(const char *from, const char *to, struct error *err)
{
    return rename(from, to) < 0 ? error_set(err, errno, "cannot rename %s to %s", from, to) : 0;
}

int os_file_link(const char *target, const char *path, struct error *err)
{
    return symlink(target, path) < 0 ? error_set(err, errno, "cannot link %s to %s", path, target)
                                     : 0;
}

int os_file_swap(const char *first, const char *second, struct error *err)
{
    if (renameat2(AT_FDCWD, first, AT_FDCWD, second, RENAME_EXCHANGE) < 0)
        return error_set(err, errno, "cannot exchange %s and %s", first, second);
    return 0;
}

static int64_t length_of_blocks(uint64_t count, uint64_t block_length)
{
    int64_t length;
    return __builtin_mul_overflow(count, block_length, &length) ? INT64_MAX : length;
}

int os_storage_describe(const char *path, struct os_storage *storage, struct error *err)
{
    struct statfs facts;
    if (statfs(path, &facts) < 0)
        return error_set(err, errno, "cannot examine the file system of %s", path);
    uint32_t type = (uint32_t)facts.f_type;
    *storage =
        (struct os_storage){.capacity_length = INT64_MAX,
                            .free_length = INT64_MAX,
                            .huge_page_length = type == HUGETLBFS_MAGIC ? facts.f_bsize : 0,
                            .is_charged_as_memory = type == TMPFS_MAGIC || type == RAMFS_MAGIC};
    /* ramfs, and tmpfs or hugetlbfs without a size, report no blocks at all. */
    if (facts.f_blocks > 0) {
        uint64_t block_length = (uint64_t)(facts.f_frsize > 0 ? facts.f_frsize : facts.f_bsize);
        storage->capacity_length = length_of_blocks(facts.f_blocks, block_length);
        storage->free_length = length_of_blocks(facts.f_bavail, block_length);
    }
    return 0;
}
