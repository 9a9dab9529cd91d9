#include "driver/takeover/journal/journal_file.h"

#include "driver/takeover/journal/format.h"
#include "os/guard.h"

#include <stdatomic.h>
#include <stdio.h>

/* A new file is made WANTED times as long as the snapshot, plus the slack. It is used again until
 * it is less than NEEDED times as long as the snapshot, or more than SURPLUS times as long as a new
 * one would be. */
enum { WANTED = 4, NEEDED = 3, SURPLUS = 4 };

static const struct journal_frame end_mark = {.length = JOURNAL_END_LENGTH};

static char *path_in(const char *directory, const char *name)
{
    size_t size = strlen(directory) + strlen(name) + 2;
    char *path = memory_new(size);
    snprintf(path, size, "%s/%s", directory, name);
    return path;
}

void journal_file_init(struct journal_file *file, const struct journal_file_params *params)
{
    *file = (struct journal_file){
        .path = path_in(params->directory, JOURNAL_FILE_NAME),
        .spare_path = path_in(params->directory, JOURNAL_SPARE_FILE_NAME),
        .scratch_path = path_in(params->directory, JOURNAL_SCRATCH_FILE_NAME),
        .page_length = params->page_length,
        .slack_length = params->slack_length,
    };
}

static void unmap(struct os_mapping *mapping, struct os_guard **guard)
{
    os_guard_remove(*guard);
    *guard = NULL;
    os_file_unmap(mapping);
}

void journal_file_free(struct journal_file *file)
{
    unmap(&file->mapping, &file->guard);
    free(file->path);
    free(file->spare_path);
    free(file->scratch_path);
}

void journal_file_remove(struct journal_file *file)
{
    struct error ignored;
    os_file_unlink(file->path, &ignored);
    os_file_unlink(file->spare_path, &ignored);
    os_file_unlink(file->scratch_path, &ignored);
    unmap(&file->mapping, &file->guard);
}

bool journal_file_append(struct journal_file *file, const struct bytes *transaction)
{
    if (file->length + transaction->count + sizeof end_mark > file->mapping.length)
        return false;
    uint64_t frame;
    uint8_t *at = file->mapping.bytes + file->length;
    memcpy(&frame, transaction->items, sizeof frame);
    memcpy(at + sizeof frame, transaction->items + sizeof frame, transaction->count - sizeof frame);
    memcpy(at + transaction->count, &end_mark, sizeof end_mark);
    /* This store is the commit: it replaces the old end mark once the rest of the transaction is in
     * place. */
    atomic_store_explicit((_Atomic uint64_t *)at, frame, memory_order_release);
    file->length += transaction->count;
    return !os_guard_tripped(file->guard);
}

/* How much of the spare can be written without a fault. */
static size_t measure_spare(const struct journal_file *file)
{
    struct os_file_info spare;
    struct error ignored;
    bool is_usable = os_file_describe(file->spare_path, false, &spare, &ignored) == 0 &&
                     spare.kind == OS_FILE_REGULAR && spare.allocated_length >= spare.length;
    return is_usable ? (size_t)spare.length : 0;
}

/* The old spare stays until the new one has its storage. */
static int make_spare(struct journal_file *file, size_t length, struct error *err)
{
    struct os_file_plan plan = {.path = file->scratch_path,
                                .length = (int64_t)length,
                                .reserved = {{.length = (int64_t)length}}};
    struct os_mapping mapping;
    if (os_file_unlink(file->scratch_path, err) < 0 || os_file_make(&plan, &mapping, err) < 0)
        return -1;
    os_file_unmap(&mapping);
    if (os_file_rename(file->scratch_path, file->spare_path, err) < 0)
        return -1;
    file->spare_length = length;
    return 0;
}

/* Makes a new spare, unless the present one suits a snapshot of that length. After a failure the
 * present one is still there. */
static int provide_spare(struct journal_file *file, size_t snapshot_length, struct error *err)
{
    size_t wanted = (size_t)align_up((int64_t)(WANTED * snapshot_length + file->slack_length),
                                     (int64_t)file->page_length);
    file->spare_length = measure_spare(file);
    if (file->spare_length >= NEEDED * snapshot_length + file->slack_length / 2 &&
        file->spare_length <= SURPLUS * wanted)
        return 0;
    return make_spare(file, wanted, err);
}

/* Makes the next rewrite due when half of the free room is used. The other half is kept for long
 * transactions, and for appending while rewrites fail. */
static void plan_rewrite(struct journal_file *file)
{
    size_t capacity = file->mapping.length;
    if (file->spare_length > file->length)
        capacity = min_size(capacity, file->spare_length);
    file->rewrite_length = file->length + (capacity - min_size(file->length, capacity)) / 2;
}

static int swap_in_spare(struct journal_file *file, const struct bytes *snapshot, struct error *err)
{
    struct os_mapping mapping;
    if (os_file_map(file->spare_path, OS_READ_WRITE, &mapping, err) < 0)
        return -1;
    struct os_guard *guard = os_guard_add(&mapping);
    bool fits = mapping.length >= snapshot->count + sizeof end_mark;
    if (fits) {
        memcpy(mapping.bytes, snapshot->items, snapshot->count);
        memcpy(mapping.bytes + snapshot->count, &end_mark, sizeof end_mark);
    }
    int rc = 0;
    if (!fits || os_guard_tripped(guard))
        rc = error_set(err, 0, "%s has been truncated", file->spare_path);
    /* A cold start has no journal to swap with, and some file systems cannot swap. */
    else if (os_file_swap(file->spare_path, file->path, err) < 0)
        rc = os_file_rename(file->spare_path, file->path, err);
    if (rc < 0) {
        unmap(&mapping, &guard);
        return -1;
    }
    unmap(&file->mapping, &file->guard);
    file->mapping = mapping;
    file->guard = guard;
    file->length = file->snapshot_length = snapshot->count;
    return 0;
}

int journal_file_rewrite(struct journal_file *file, const struct bytes *snapshot, struct error *err)
{
    struct error ignored;
    int rc = provide_spare(file, snapshot->count, err);
    if (file->spare_length >= snapshot->count + sizeof end_mark)
        rc = swap_in_spare(file, snapshot, err);
    if (rc == 0)
        provide_spare(file, snapshot->count, &ignored);
    plan_rewrite(file);
    return rc;
}

int journal_file_check_room(struct journal_file *file, struct error *err)
{
    size_t needed = NEEDED * file->snapshot_length;
    if (!journal_file_is_open(file) || min_size(file->mapping.length, file->spare_length) >= needed)
        return 0;
    if (provide_spare(file, file->snapshot_length, err) < 0 && file->spare_length < needed)
        return -1;
    /* The next commit moves into the longer file. */
    file->rewrite_length = 0;
    return 0;
}
