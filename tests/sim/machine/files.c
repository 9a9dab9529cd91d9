/* The contents of simulated files. All mappings of a file are the same memory. Storage is only
 * accounted for: the harness checks that what is written has some. */
#include "kernel.h"

#include "os/file.h"

#include <stdlib.h>
#include <sys/mman.h>

/* Longer files are mapped afresh, so that only the pages in use cost time. */
#define LONGEST_ON_THE_HEAP (1 * MIB)

struct mapping {
    struct list_node node;
    struct process *owner;
    struct file *file;
};

static struct list mappings;

struct file *file_mapped(const struct process *process, const char *path)
{
    LIST_EACH (struct mapping, record, &mappings, node) {
        if (record->owner == process && strcmp(record->file->path, path) == 0)
            return record->file;
    }
    return NULL;
}

uint8_t *file_bytes(const struct file *file)
{
    return file->bytes;
}

int64_t file_length(const struct file *file)
{
    return file->length;
}

void file_take_time(int64_t length)
{
    int64_t duration_ns = machine.running->process->host->storage_ns_per_mib * (length / MIB);
    if (duration_ns > 0)
        task_sleep(machine.now_ns + duration_ns);
}

static size_t pages_for(int64_t length)
{
    return (size_t)((length + PAGE_LENGTH - 1) / PAGE_LENGTH);
}

static void free_memory(const struct file *file)
{
    if (file->capacity > LONGEST_ON_THE_HEAP)
        munmap(file->bytes, (size_t)file->capacity);
    else
        free(file->block);
    free(file->backed);
}

static void set_capacity(struct file *file, int64_t capacity)
{
    struct file old = *file;
    file->capacity = capacity;
    file->backed = kernel_alloc(pages_for(capacity) + 1);
    if (capacity > LONGEST_ON_THE_HEAP) {
        file->bytes = mmap(NULL, (size_t)capacity, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (file->bytes == MAP_FAILED)
            abort();
    } else {
        file->block = kernel_alloc((size_t)capacity + PAGE_LENGTH);
        file->bytes = file->block + -(uintptr_t)file->block % PAGE_LENGTH;
    }
    if (old.bytes) {
        memcpy(file->bytes, old.bytes, (size_t)old.length);
        memcpy(file->backed, old.backed, pages_for(old.length));
        free_memory(&old);
    }
}

void file_drop_contents(struct file *file)
{
    file->host->storage_used -= file->backed_pages * PAGE_LENGTH;
    free_memory(file);
    file->bytes = file->block = file->backed = NULL;
    file->length = file->capacity = file->backed_pages = 0;
}

static int64_t count_holes(const struct file *file, int64_t offset, int64_t length)
{
    int64_t holes = 0;
    for (size_t page = (size_t)offset / PAGE_LENGTH; page < pages_for(offset + length); page++)
        holes += !file->backed[page];
    return holes;
}

bool file_has_storage(const struct file *file, int64_t offset, int64_t length)
{
    return count_holes(file, offset, length) == 0;
}

static bool back(struct file *file, int64_t offset, int64_t length)
{
    struct computer *host = file->host;
    int64_t holes = length > 0 ? count_holes(file, offset, length) : 0;
    if (holes == 0)
        return true;
    if (host->storage_full || host->storage_used + holes * PAGE_LENGTH > host->storage_capacity)
        return false;
    size_t first = (size_t)offset / PAGE_LENGTH;
    memset(file->backed + first, 1, pages_for(offset + length) - first);
    file->backed_pages += holes;
    host->storage_used += holes * PAGE_LENGTH;
    return true;
}

bool file_can_be_touched(struct file *file, int64_t offset, int64_t length)
{
    if (!file->host->has_logs_on_credit)
        return file_has_storage(file, offset, length);
    /* Here a file system fills in no time, which no driver can notice before the next write. */
    back(file, offset, length);
    return true;
}

static struct file *open_regular(const char *path, bool creates, struct error *err)
{
    struct file *file = file_find(kernel_enter_file_system(), path);
    if (kernel_fails(CALL_OPEN_FILE, err))
        return NULL;
    if (!file && creates)
        return file_new(path, FILE_REGULAR, err);
    if (file && file->kind == FILE_REGULAR)
        return file;
    error_record(err, ERROR_GENERIC, file ? EINVAL : ENOENT, "cannot open %s", path);
    return NULL;
}

int os_file_create(const char *path, int64_t length, struct error *err)
{
    kernel_enter_file_system();
    struct file *file = file_new(path, FILE_REGULAR, err);
    if (!file)
        return -1;
    set_capacity(file, length);
    file->length = length;
    file_take_time(length);
    return 0;
}

void file_put(const char *path, const void *bytes, size_t length)
{
    struct error err;
    struct file *file = file_find(machine.running->process->host, path);
    while (!file)
        file = file_new(path, FILE_REGULAR, &err);
    if (file->capacity == 0)
        set_capacity(file, PAGE_LENGTH);
    memcpy(file->bytes, bytes, length);
    file->length = (int64_t)length;
    file->is_private = true;
}

static struct file *open_range(const char *path, int64_t offset, int64_t length, struct error *err)
{
    struct file *file = open_regular(path, false, err);
    if (file && (offset < 0 || length < 0 || offset + length > file->length))
        machine_fail("names %ld bytes at %ld, which %s does not have", length, offset, path);
    return file && !kernel_fails(CALL_RESERVE, err) ? file : NULL;
}

int os_file_reserve(const char *path, int64_t offset, int64_t length, const _Atomic bool *is_urgent,
                    struct error *err)
{
    int64_t turn_ns = machine.running->process->host->offered_turn_ns;
    for (int64_t done = 8 * KIB; turn_ns > 0 && done < length && is_urgent && !*is_urgent;
         done += 8 * KIB)
        task_sleep(machine.now_ns + turn_ns);
    struct file *file = open_range(path, offset, length, err);
    if (!file)
        return -1;
    if (!back(file, offset, length))
        return error_set(err, ENOSPC, "cannot reserve %ld bytes for %s", length, path);
    file_take_time(length);
    return 0;
}

int os_file_punch(const char *path, int64_t offset, int64_t length, struct error *err)
{
    struct file *file = open_range(path, offset, length, err);
    if (!file)
        return -1;
    NOTE("gives back %ld bytes at %ld of %s", length, offset, path);
    memset(file->bytes + offset, 0, (size_t)length);
    for (size_t page = pages_for(offset); page < (size_t)(offset + length) / PAGE_LENGTH; page++) {
        file->backed_pages -= file->backed[page];
        file->host->storage_used -= file->backed[page] * PAGE_LENGTH;
        file->backed[page] = 0;
    }
    return 0;
}

int os_file_map(const char *path, enum os_access access, struct os_mapping *mapping,
                struct error *err)
{
    (void)access;
    *mapping = (struct os_mapping){0};
    struct file *file = open_regular(path, false, err);
    if (!file || kernel_fails(CALL_MAP, err))
        return -1;
    if (file->length == 0)
        return error_set(err, ENODATA, "cannot map %s, which is empty", path);

    struct mapping *record = kernel_alloc(sizeof *record);
    *record = (struct mapping){.owner = machine.running->process, .file = file};
    list_append(&mappings, &record->node);
    record->owner->mappings++;
    file->references++;
    *mapping = (struct os_mapping){file->bytes, (size_t)file->length};
    return 0;
}

static struct mapping *mapping_at(const uint8_t *bytes)
{
    const struct process *process = kernel_enter();
    LIST_EACH (struct mapping, record, &mappings, node) {
        if (record->owner == process && bytes >= record->file->bytes &&
            bytes < record->file->bytes + record->file->length)
            return record;
    }
    machine_fail("names memory that it has not mapped");
    abort();
}

static void unmap(struct mapping *record)
{
    list_remove(&mappings, &record->node);
    record->owner->mappings--;
    file_release(record->file);
    free(record);
}

void os_file_unmap(struct os_mapping *mapping)
{
    if (!mapping->bytes)
        return;
    struct mapping *record = mapping_at(mapping->bytes);
    int64_t freed_length = record->file->references == 1 ? record->file->length : 0;
    unmap(record);
    *mapping = (struct os_mapping){0};
    file_take_time(freed_length);
}

/* NULL stands for every process. */
void mappings_release(const struct process *process)
{
    LIST_EACH (struct mapping, record, &mappings, node) {
        if (!process || record->owner == process)
            unmap(record);
    }
}

int os_file_make(const struct os_file_plan *plan, struct os_mapping *mapping, struct error *err)
{
    *mapping = (struct os_mapping){0};
    if (os_file_create(plan->path, plan->length, err) < 0)
        return -1;
    int rc = 0;
    for (size_t i = 0; i < OS_PLAN_RANGES && rc == 0; i++) {
        if (plan->reserved[i].length > 0)
            rc = os_file_reserve(plan->path, plan->reserved[i].offset, plan->reserved[i].length,
                                 NULL, err);
    }
    if (rc == 0)
        rc = os_file_map(plan->path, OS_READ_WRITE, mapping, err);
    struct error ignored;
    if (rc < 0)
        os_file_unlink(plan->path, &ignored);
    return rc;
}

bool os_prefault(uint8_t *bytes, size_t length)
{
    struct file *file = mapping_at(bytes)->file;
    return back(file, bytes - file->bytes, (int64_t)length);
}

int os_file_read(const char *path, size_t limit, char **bytes, size_t *length, struct error *err)
{
    *bytes = NULL;
    *length = 0;
    const struct file *file = open_regular(path, false, err);
    if (!file)
        return -1;
    if ((size_t)file->length > limit)
        return error_set(err, EFBIG, "%s is longer than the limit of %zu bytes", path, limit);
    *length = (size_t)file->length;
    *bytes = calloc(1, *length + 1);
    if (*bytes && *length > 0)
        memcpy(*bytes, file->bytes, *length);
    return 0;
}

struct open_file {
    struct object object;
    struct file *file;
    bool locks;
};

static void open_file_destroy(struct object *object)
{
    struct open_file *open = (struct open_file *)object;
    if (open->locks)
        open->file->locked = false;
    file_release(open->file);
}

static const struct object_kind open_file_kind = {"file", NULL, open_file_destroy};

static int hold(struct file *file, bool locks)
{
    struct open_file *open = object_new(&open_file_kind, sizeof *open);
    open->file = file;
    open->locks = locks;
    file->locked |= locks;
    file->references++;
    return handle_open(&open->object);
}

int os_file_open_append(const char *path, bool truncate, struct error *err)
{
    struct file *file = open_regular(path, true, err);
    if (file && truncate)
        file_drop_contents(file);
    return file ? hold(file, false) : -1;
}

int os_lock_take(const char *path, struct error *err)
{
    struct file *file = open_regular(path, true, err);
    if (!file)
        return -1;
    return file->locked ? error_set(err, EAGAIN, "cannot lock %s", path) : hold(file, true);
}

bool os_lock_is_held(const char *path)
{
    const struct file *file = file_find(kernel_enter()->host, path);
    return file && file->locked;
}
