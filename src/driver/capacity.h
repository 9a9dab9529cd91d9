/* capacity.h: how much the driver's directory can hold. The pages of a file system in memory are
 * charged to the cgroup that allocates them, so a memory limit can end the driver long before that
 * file system is full. The smaller of the two is the capacity.
 *
 * Threads:   any one.
 * Ownership: plain data, which starts as zeroes. */
#pragma once

#include "os/file.h"

/* What was last read about the cgroup. It is kept because reading it is slower than asking the file
 * system. */
struct capacity {
    bool has_read;
    int64_t read_ns;
    /* The cgroup's memory limit, or INT64_MAX if the file system is smaller than that. */
    int64_t memory_limit;
    int64_t other_length; /* The cgroup's memory use outside the file system, when it was read. */
};

/* As os_storage_describe, but within the memory limit of this process. */
int capacity_measure(struct capacity *capacity, const char *directory, int64_t now_ns,
                     struct os_storage *storage, struct error *err);

static inline bool capacity_is_memory_limit(const struct capacity *capacity)
{
    return capacity->has_read && capacity->memory_limit != INT64_MAX;
}

/* How many mappings the kernel allows one process. */
int64_t capacity_mapping_limit(void);
