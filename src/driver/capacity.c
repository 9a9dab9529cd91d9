#include "driver/capacity.h"

#include "base/bits.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define READ_INTERVAL_NS SECOND_NS
#define UNLIMITED_READ_INTERVAL_NS (60 * SECOND_NS)
#define LONGEST_TEXT (64 * (size_t)KIB)
#define KERNEL_DEFAULT_MAPPING_LIMIT 65530

/* This fraction of the limit is left free for page tables, socket buffers and the growth of the
 * heap. */
#define MARGIN_DIVISOR 8
#define MOST_MARGIN (256 * MIB)

/* The two versions of cgroups say the same things under different names. */
static const struct hierarchy {
    const char *controller; /* What precedes the group's path in /proc/self/cgroup. */
    const char *mount, *limit_file;
    const char *anonymous_key, *shared_key; /* In memory.stat. */
} hierarchies[] = {
    {"0::", "/sys/fs/cgroup", "memory.max", "anon ", "shmem "},
    {":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss ", "total_shmem "},
};

/* NULL if it cannot be read. The caller frees it. */
static char *read_text(const char *folder, const char *name)
{
    char path[OS_PATH_CAPACITY + 64];
    char *text;
    size_t length;
    struct error ignored;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return os_file_read(path, LONGEST_TEXT, &text, &length, &ignored) < 0 ? NULL : text;
}

/* The number after `key` at the start of a line, or `fallback`. */
static int64_t number_after(const char *text, const char *key, int64_t fallback)
{
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (strncmp(line, key, strlen(key)) != 0)
            continue;
        char *end;
        int64_t number = strtoll(line + strlen(key), &end, 10);
        return end > line + strlen(key) && number >= 0 ? number : fallback;
    }
    return fallback;
}

static int64_t read_number(const char *folder, const char *name, int64_t fallback)
{
    char *text = read_text(folder, name);
    int64_t number = number_after(text, "", fallback);
    free(text);
    return number;
}

/* Returns the memory that is charged to the cgroup. The page cache is left out, since the kernel
 * drops that before it kills a process. */
static int64_t read_charge(const struct hierarchy *hierarchy, const char *group, int64_t stored)
{
    char *text = read_text(group, "memory.stat");
    int64_t charge = saturating_add(number_after(text, hierarchy->anonymous_key, 0),
                                    number_after(text, hierarchy->shared_key, stored));
    free(text);
    return charge;
}

/* Finds the lowest memory limit of this process's cgroup and its ancestors, all of which apply. In
 * a container the deeper folders may be missing, because its own cgroup is mounted as the root. */
static void read_hierarchy(struct capacity *capacity, const struct hierarchy *hierarchy,
                           const char *membership, const struct os_storage *storage)
{
    const char *name = strstr(membership, hierarchy->controller);
    name = name ? name + strlen(hierarchy->controller) : "";
    char group[OS_PATH_CAPACITY];
    snprintf(group, sizeof group, "%s%.*s", hierarchy->mount, (int)strcspn(name, "\n"), name);

    int64_t stored = storage->capacity_length - storage->free_length;
    for (; strlen(group) >= strlen(hierarchy->mount); *strrchr(group, '/') = '\0') {
        int64_t limit = read_number(group, hierarchy->limit_file, INT64_MAX);
        /* Version 1 writes "no limit" as the greatest whole number of pages. */
        if (limit < INT64_MAX / 2 && limit <= storage->capacity_length &&
            limit < capacity->memory_limit) {
            capacity->memory_limit = limit;
            capacity->other_length = read_charge(hierarchy, group, stored) - stored;
        }
    }
}

static void read_cgroup(struct capacity *capacity, int64_t now_ns, const struct os_storage *storage)
{
    *capacity = (struct capacity){.has_read = true, .read_ns = now_ns, .memory_limit = INT64_MAX};
    char *membership = read_text("/proc/self", "cgroup");
    for (size_t i = 0; i < COUNT_OF(hierarchies); i++)
        read_hierarchy(capacity, &hierarchies[i], membership ? membership : "", storage);
    free(membership);
}

/* A hugetlbfs that is mounted without a size draws on the kernel's whole pool. */
static void measure_pool(struct os_storage *storage)
{
    char pool[96];
    int64_t page = storage->huge_page_length;
    snprintf(pool, sizeof pool, "/sys/kernel/mm/hugepages/hugepages-%jdkB", (intmax_t)(page / KIB));
    int64_t count = read_number(pool, "nr_hugepages", -1);
    /* A pool that may grow on demand states no limit. */
    if (count < 0 || read_number(pool, "nr_overcommit_hugepages", 0) > 0)
        return;
    int64_t unused =
        read_number(pool, "free_hugepages", 0) - read_number(pool, "resv_hugepages", 0);
    storage->capacity_length = count * page;
    storage->free_length = max_i64(unused, 0) * page;
}

int capacity_measure(struct capacity *capacity, const char *directory, int64_t now_ns,
                     struct os_storage *storage, struct error *err)
{
    if (os_storage_describe(directory, storage, err) < 0)
        return -1;
    if (storage->huge_page_length > 0 && storage->capacity_length == INT64_MAX)
        measure_pool(storage);
    if (!storage->is_charged_as_memory)
        return 0;
    int64_t interval_ns =
        capacity_is_memory_limit(capacity) ? READ_INTERVAL_NS : UNLIMITED_READ_INTERVAL_NS;
    if (!capacity->has_read || now_ns - capacity->read_ns > interval_ns)
        read_cgroup(capacity, now_ns, storage);
    if (!capacity_is_memory_limit(capacity))
        return 0;

    int64_t limit = capacity->memory_limit;
    int64_t charge =
        saturating_add(capacity->other_length, storage->capacity_length - storage->free_length);
    int64_t usable = limit - min_i64(limit / MARGIN_DIVISOR, MOST_MARGIN);
    storage->free_length = min_i64(storage->free_length, usable - clamp_i64(charge, 0, usable));
    storage->capacity_length = limit;
    return 0;
}

int64_t capacity_mapping_limit(void)
{
    return read_number("/proc/sys/vm", "max_map_count", KERNEL_DEFAULT_MAPPING_LIMIT);
}
