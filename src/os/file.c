/* The contents of files: storage, mappings, reading, appending and locks. */
#include "os/file.h"

#include "base/bits.h"
#include "os/clock.h"
#include "os/kernel.h"
#include "os/process.h"
#include "os/thread.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define RESERVE_PIECE (8 * KIB)
#define LONG_TURN_NS (200 * MICROSECOND_NS)

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

/* For files in the driver directory: a pipe put in the place of one must not hang the opener. */
#define IN_PLACE (O_NONBLOCK | O_NOFOLLOW)

static int open_file(const char *path, int flags, struct error *err)
{
    int fd = open(path, flags | O_CLOEXEC | O_NOCTTY, 0666);
    if (fd >= 0)
        return fd;
    const char *remedy = errno == EACCES ? "; check its owner and mode, and its directory's"
                                         : kernel_descriptor_remedy(errno);
    return error_set(err, errno, "cannot %s %s%s", flags & O_EXCL ? "create" : "open", path,
                     remedy);
}

static int create_file(const char *path, int64_t length, struct error *err)
{
    int fd = open_file(path, O_RDWR | O_CREAT | O_EXCL, err);
    if (fd < 0 || ftruncate(fd, length) == 0)
        return fd;
    int rc = error_set(err, errno, "cannot make %s %jd bytes long", path, (intmax_t)length);
    unlink(path);
    close(fd);
    return rc;
}

int os_file_create(const char *path, int64_t length, struct error *err)
{
    int fd = create_file(path, length, err);
    if (fd < 0)
        return -1;
    close(fd);
    return 0;
}

/* Returns 0 or an errno. */
static int allocate(int fd, int mode, int64_t offset, int64_t length)
{
    while (length > 0 && fallocate(fd, mode, offset, length) < 0) {
        if (errno != EINTR)
            return errno == ENOSYS ? EOPNOTSUPP : errno;
    }
    return 0;
}

/* A client may truncate the file at any moment, and lengthening it again would hide that. Only
 * where the kernel offers nothing else, as under gVisor, is that risk taken. */
static int allocate_in_place(int fd, int64_t offset, int64_t length)
{
    int cause = allocate(fd, FALLOC_FL_KEEP_SIZE, offset, length);
    return cause == EOPNOTSUPP ? allocate(fd, 0, offset, length) : cause;
}

/* Reserving a megabyte takes about half a millisecond, and the caller may share its CPU with an
 * agent. So this yields after each piece. If other threads then keep the CPU for long, it works for
 * an equally long time before it yields again, so that it is not starved. */
static int allocate_politely(int fd, int64_t offset, int64_t length, const _Atomic bool *is_urgent)
{
    int64_t turn_end_ns = 0;
    for (; length > RESERVE_PIECE; offset += RESERVE_PIECE, length -= RESERVE_PIECE) {
        if (!is_urgent || atomic_load_explicit(is_urgent, memory_order_relaxed))
            break;
        int cause = allocate_in_place(fd, offset, RESERVE_PIECE);
        if (cause != 0)
            return cause;
        int64_t paused_ns = os_monotonic_ns();
        if (paused_ns < turn_end_ns)
            continue;
        os_yield();
        int64_t resumed_ns = os_monotonic_ns();
        if (resumed_ns - paused_ns > LONG_TURN_NS)
            turn_end_ns = 2 * resumed_ns - paused_ns;
    }
    return allocate_in_place(fd, offset, length);
}

/* For a file system without fallocate. The usual stand-in rewrites a byte of each page, which would
 * race with the log's users; this has the kernel bring the pages in. Returns 0 or an errno. */
static int populate(int fd, int64_t offset, int64_t length)
{
    int64_t start = align_down(offset, (int64_t)os_page_length());
    size_t mapped_length = (size_t)(offset + length - start);
    void *bytes = mmap(NULL, mapped_length, PROT_READ | PROT_WRITE, MAP_SHARED, fd, start);
    if (bytes == MAP_FAILED)
        return errno;
    int cause = madvise(bytes, mapped_length, MADV_POPULATE_WRITE) == 0 ? 0 : errno;
    munmap(bytes, mapped_length);
    if (cause == EINVAL)
        return EOPNOTSUPP;
    return cause == EFAULT ? ENOSPC : cause;
}

static int reserve_open_file(int fd, const char *path, int64_t file_length,
                             struct os_file_range range, const _Atomic bool *is_urgent,
                             struct error *err)
{
    /* A file that is too short already must not be lengthened on any kernel. */
    int64_t offset = range.offset, length = min_i64(range.length, file_length - offset);

    int cause = allocate_politely(fd, offset, length, is_urgent);
    if (cause == EOPNOTSUPP)
        cause = populate(fd, offset, length);
    if (cause == EOPNOTSUPP) {
        struct os_storage storage;
        if (os_storage_describe(path, &storage, err) < 0)
            return -1;
        cause = storage.free_length < length ? ENOSPC : 0;
    }
    if (cause != 0)
        return error_set(err, cause, "cannot reserve %jd bytes for %s", (intmax_t)length, path);
    return 0;
}

int os_file_reserve(const char *path, int64_t offset, int64_t length, const _Atomic bool *is_urgent,
                    struct error *err)
{
    int fd = open_file(path, O_RDWR | IN_PLACE, err);
    if (fd < 0)
        return -1;
    struct stat facts;
    int rc = fstat(fd, &facts) < 0
                 ? error_set(err, errno, "cannot examine %s", path)
                 : reserve_open_file(fd, path, facts.st_size,
                                     (struct os_file_range){offset, length}, is_urgent, err);
    close(fd);
    return rc;
}

/* Returns 0 or an errno. */
static int write_zeroes(int fd, int64_t offset, int64_t length)
{
    const char zeroes[16384] = {0};
    struct stat facts;
    if (fstat(fd, &facts) < 0)
        return errno;
    int64_t end = offset + length < facts.st_size ? offset + length : facts.st_size;
    while (offset < end) {
        size_t rest = (size_t)(end - offset);
        ssize_t written = pwrite(fd, zeroes, rest < sizeof zeroes ? rest : sizeof zeroes, offset);
        if (written < 0 && errno != EINTR)
            return errno;
        offset += written < 0 ? 0 : written;
    }
    return 0;
}

int os_file_punch(const char *path, int64_t offset, int64_t length, struct error *err)
{
    int fd = open_file(path, O_RDWR | IN_PLACE, err);
    if (fd < 0)
        return -1;
    int cause = allocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, length);
    if (cause == EOPNOTSUPP)
        cause = write_zeroes(fd, offset, length);
    close(fd);
    if (cause != 0)
        return error_set(err, cause, "cannot give back %jd bytes of %s", (intmax_t)length, path);
    return 0;
}

static int map_length(int fd, const char *path, int64_t length, int protection,
                      struct os_mapping *mapping, struct error *err)
{
    void *bytes = mmap(NULL, (size_t)length, protection, MAP_SHARED, fd, 0);
    if (bytes == MAP_FAILED)
        return error_set(err, errno, "cannot map %jd bytes of %s%s", (intmax_t)length, path,
                         errno == ENOMEM ? "; check vm.max_map_count and ulimit -v" : "");
    *mapping = (struct os_mapping){bytes, (size_t)length};
    return 0;
}

static int map_open_file(int fd, const char *path, int protection, struct os_mapping *mapping,
                         struct error *err)
{
    struct stat facts;
    if (fstat(fd, &facts) < 0)
        return error_set(err, errno, "cannot examine %s", path);
    if (!S_ISREG(facts.st_mode))
        return error_set(err, EINVAL, "cannot map %s, which is not a regular file", path);
    if (facts.st_size == 0)
        return error_set(err, ENODATA, "cannot map %s, which is empty", path);
    return map_length(fd, path, facts.st_size, protection, mapping, err);
}

int os_file_map(const char *path, enum os_access access, struct os_mapping *mapping,
                struct error *err)
{
    bool writable = access == OS_READ_WRITE;
    *mapping = (struct os_mapping){0};
    int fd = open_file(path, (writable ? O_RDWR : O_RDONLY) | O_NONBLOCK, err);
    if (fd < 0)
        return -1;
    int rc = map_open_file(fd, path, writable ? PROT_READ | PROT_WRITE : PROT_READ, mapping, err);
    close(fd);
    return rc;
}

/* `mode`, less every right of the classes of user that `model` does not let write. */
static mode_t for_writers(mode_t mode, mode_t model)
{
    return mode & ALLPERMS &
           ~(mode_t)((model & S_IWGRP ? 0 : S_IRWXG) | (model & S_IWOTH ? 0 : S_IRWXO));
}

int os_file_keep_to_writers(const char *path, uint32_t mode, struct error *err)
{
    int fd = open_file(path, O_RDONLY | IN_PLACE, err);
    if (fd < 0)
        return -1;
    struct stat facts;
    int rc = fstat(fd, &facts);
    if (rc == 0 && for_writers(facts.st_mode, mode) != (facts.st_mode & ALLPERMS))
        rc = fchmod(fd, for_writers(facts.st_mode, mode));
    if (rc < 0)
        rc = error_set(err, errno, "cannot close %s to users who are not clients", path);
    close(fd);
    return rc;
}

int os_file_make(const struct os_file_plan *plan, struct os_mapping *mapping, struct error *err)
{
    *mapping = (struct os_mapping){0};
    int fd = create_file(plan->path, plan->length, err);
    if (fd < 0)
        return -1;
    int rc = 0;
    struct stat facts;
    /* A file system that has no modes refuses this, and there is then nothing to be done. */
    if (plan->audience != OS_FOR_READERS && fstat(fd, &facts) == 0)
        fchmod(fd, for_writers(facts.st_mode, plan->audience == OS_FOR_OWNER ? 0 : facts.st_mode));
    for (size_t i = 0; i < OS_PLAN_RANGES && rc == 0; i++) {
        const struct os_file_range *range = &plan->reserved[i];
        if (range->length > 0)
            rc = reserve_open_file(fd, plan->path, plan->length, *range, NULL, err);
    }
    if (rc == 0)
        rc = map_length(fd, plan->path, plan->length, PROT_READ | PROT_WRITE, mapping, err);
    if (rc < 0)
        unlink(plan->path);
    close(fd);
    return rc;
}

void os_file_unmap(struct os_mapping *mapping)
{
    if (mapping->bytes)
        munmap(mapping->bytes, mapping->length);
    *mapping = (struct os_mapping){0};
}

bool os_prefault(uint8_t *bytes, size_t length)
{
    size_t page_length = os_page_length();
    size_t lead = (uintptr_t)bytes % page_length;
    uint8_t *first_page = bytes - lead;
    if (length == 0 || madvise(first_page, lead + length, MADV_POPULATE_WRITE) == 0)
        return true;
    if (errno != EINVAL)
        return false;
    /* Before Linux 5.14. The write is atomic because others may be using the page. */
    for (size_t at = 0; at < lead + length; at += page_length)
        atomic_fetch_or_explicit((volatile _Atomic uint8_t *)(first_page + at), 0,
                                 memory_order_relaxed);
    return true;
}

/* Reads to the end, since pipes and /proc have no length. Returns 0 or an errno. */
static int read_all(int fd, size_t limit, char **bytes, size_t *length)
{
    for (size_t capacity = 0;;) {
        if (*length == capacity) {
            capacity = capacity ? 2 * capacity : 4096;
            char *grown = realloc(*bytes, capacity + 1);
            if (!grown)
                return ENOMEM;
            *bytes = grown;
        }
        ssize_t got = read(fd, *bytes + *length, capacity - *length);
        if (got == 0) {
            (*bytes)[*length] = '\0';
            return 0;
        }
        if (got < 0 && errno != EINTR)
            return errno;
        *length += got < 0 ? 0 : (size_t)got;
        if (*length > limit)
            return EFBIG;
    }
}

int os_file_read(const char *path, size_t limit, char **bytes, size_t *length, struct error *err)
{
    *bytes = NULL;
    *length = 0;
    int fd = open_file(path, O_RDONLY, err);
    if (fd < 0)
        return -1;
    int cause = read_all(fd, limit, bytes, length);
    close(fd);
    if (cause == 0)
        return 0;

    free(*bytes);
    *bytes = NULL;
    *length = 0;
    if (cause == EFBIG)
        return error_set(err, cause, "%s is longer than the limit of %zu bytes", path, limit);
    return error_set(err, cause, "cannot read %s", path);
}

int os_file_open_append(const char *path, bool truncate, struct error *err)
{
    return open_file(path, O_WRONLY | O_CREAT | O_APPEND | (truncate ? O_TRUNC : 0), err);
}

int os_lock_take(const char *path, struct error *err)
{
    for (;;) {
        int fd = open_file(path, O_RDWR | O_CREAT | IN_PLACE, err);
        if (fd < 0)
            return -1;
        if (fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) < 0) {
            int cause = errno == EACCES ? EAGAIN : errno;
            close(fd);
            return error_set(err, cause, "cannot lock %s", path);
        }
        /* The last holder may have removed the file after we opened it; a lock on that one would
         * exclude nobody. */
        struct stat facts;
        if (fstat(fd, &facts) < 0 || facts.st_nlink > 0)
            return fd;
        close(fd);
    }
}

bool os_lock_is_held(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | IN_PLACE);
    if (fd < 0)
        return false;
    struct flock lock = {.l_type = F_RDLCK};
    bool held = fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    close(fd);
    return held;
}
