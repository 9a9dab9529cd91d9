/* file.h: directories, files, their storage and their mappings, named by path.
 *
 * Threads:   any. Calls may block on the file system.
 * Ownership: a mapping holds no descriptor, so the number of logs is not bound by their limit.
 *            Handles are closed with os_close (os/process.h).
 * A failure leaves its errno in err->os_errno (ENOENT, EEXIST, ENOSPC, ...). */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define OS_PATH_CAPACITY 4096

enum os_file_kind {
    OS_FILE_MISSING,
    OS_FILE_REGULAR,
    OS_FILE_DIRECTORY,
    OS_FILE_SYMLINK,
    OS_FILE_OTHER,
};

struct os_file_info {
    enum os_file_kind kind;
    uint32_t uid;
    uint32_t mode; /* Permission bits, with the sticky bit. */
    int64_t length;
    int64_t allocated_length; /* Storage that it really takes. */
    uint64_t inode;
};

/* A path that does not exist is no failure: its kind is OS_FILE_MISSING. */
int os_file_describe(const char *path, bool follow_link, struct os_file_info *info,
                     struct error *err);

/* Prefixes the working directory if need be. The path need not exist; links are not followed. */
int os_path_absolute(const char *path, char absolute[OS_PATH_CAPACITY], struct error *err);

/* The path of something that exists, with all links followed. */
int os_path_resolve(const char *path, char resolved[OS_PATH_CAPACITY], struct error *err);

/* Makes the directory and its missing parents; one that exists is no failure. */
int os_directory_make(const char *path, struct error *err);

/* Calls `visit` with each name but "." and "..". The visitor may remove the entry. */
int os_directory_list(const char *path, void (*visit)(void *context, const char *name),
                      void *context, struct error *err);

/* Removes an empty directory; a missing one is no failure. */
int os_directory_remove(const char *path, struct error *err);

/* Creates a sparse file of zeroes. Fails with EEXIST if the name is taken; leaves nothing else. */
int os_file_create(const char *path, int64_t length, struct error *err);

/* Removes all of the group's permissions on `path` unless `mode` lets the group write, and does the
 * same for others. */
int os_file_keep_to_writers(const char *path, uint32_t mode, struct error *err);

/* A missing file is no failure. */
int os_file_unlink(const char *path, struct error *err);

/* Replaces `to` atomically. */
int os_file_rename(const char *from, const char *to, struct error *err);

/* Makes `path` a symbolic link to `target`. Fails with EEXIST if the name is taken. */
int os_file_link(const char *target, const char *path, struct error *err);

/* Exchanges two names atomically. Fails if either is missing, or the file system cannot. */
int os_file_swap(const char *first, const char *second, struct error *err);

/* Backs the range with storage, so that touching it cannot fault; keeps contents and length. Fails
 * with ENOSPC. Where neither the file system nor the kernel can, it checks that there is room.
 * Given `is_urgent`, it offers its CPU often until another thread sets that. */
int os_file_reserve(const char *path, int64_t offset, int64_t length, const _Atomic bool *is_urgent,
                    struct error *err);

/* Zeroes the range and, where the file system can, gives back the storage of its whole pages. */
int os_file_punch(const char *path, int64_t offset, int64_t length, struct error *err);

struct os_storage {
    int64_t capacity_length; /* INT64_MAX in both for a file system that states no limit. */
    int64_t free_length;
    int64_t huge_page_length;  /* On hugetlbfs, where every file is whole pages long; else 0. */
    bool is_charged_as_memory; /* Its pages count against a cgroup's memory limit. */
};
int os_storage_describe(const char *path, struct os_storage *storage, struct error *err);

struct os_mapping {
    uint8_t *bytes;
    size_t length;
};

enum os_access { OS_READ_ONLY, OS_READ_WRITE };

/* Maps the whole of a regular file, shared. An empty file fails with ENODATA. */
int os_file_map(const char *path, enum os_access access, struct os_mapping *mapping,
                struct error *err);

struct os_file_range {
    int64_t offset, length;
};

enum { OS_PLAN_RANGES = 3 };

/* Who may read a new file, of those whom the umask allows. */
enum os_audience { OS_FOR_READERS, OS_FOR_WRITERS, OS_FOR_OWNER };

struct os_file_plan {
    const char *path;
    int64_t length;
    enum os_audience audience;
    struct os_file_range reserved[OS_PLAN_RANGES]; /* Any may be empty. */
};

/* Creates, reserves and maps for writing, all on one descriptor. A failure leaves no new file. */
int os_file_make(const struct os_file_plan *plan, struct os_mapping *mapping, struct error *err);

/* Clears `mapping`; a cleared one is ignored. */
void os_file_unmap(struct os_mapping *mapping);

/* Brings in a range of a writable mapping without changing it. False if storage ran out. */
bool os_prefault(uint8_t *bytes, size_t length);

/* Reads a whole file or pipe. The caller releases `*bytes`, which has a NUL after `*length`, with
 * free(). More than `limit` bytes fail with EFBIG. */
int os_file_read(const char *path, size_t limit, char **bytes, size_t *length, struct error *err);

/* Opens for appending, creating the file if need be. Returns the handle, or a negative value. */
int os_file_open_append(const char *path, bool truncate, struct error *err);

/* Takes the exclusive lock on a file, creating it if need be. Returns a handle, or fails with
 * EAGAIN if it is held, even within this process. The lock lasts until the last copy of the handle
 * is closed, so it can be passed to another process, and ends when its holder dies. */
int os_lock_take(const char *path, struct error *err);

/* Needs only read access, and never gets in the way of a taker. False for a missing file. */
bool os_lock_is_held(const char *path);
