#include "driver/runtime/displays.h"

#include "shm/counters.h"

#include <stdio.h>

struct display_kind {
    const char *name;
    int64_t (*length)(int32_t counter_capacity);
    void (*init)(void *bytes);
    bool (*attach)(struct displays *displays, const struct os_mapping *mapping);
};

static bool attach_peers(struct displays *displays, const struct os_mapping *mapping)
{
    return peer_tables_attach(&displays->peers, mapping->bytes, mapping->length);
}

static bool attach_history(struct displays *displays, const struct os_mapping *mapping)
{
    return history_attach(&displays->history, mapping->bytes, mapping->length);
}

static const struct display_kind peers_kind = {PEERS_FILE_NAME, peer_tables_length,
                                               peer_tables_init, attach_peers};
static const struct display_kind history_kind = {HISTORY_FILE_NAME, history_length, history_init,
                                                 attach_history};

static int64_t length_of(const struct display_kind *kind, const struct cnc_lengths *lengths)
{
    return align_up(
        kind->length(lengths->counter_values_length / (int32_t)sizeof(struct counter_record)),
        lengths->page_size);
}

static void close_file(struct display_file *file)
{
    os_guard_remove(file->guard);
    os_file_unmap(&file->mapping);
    file->guard = NULL;
}

/* A link is not followed, since what it leads to is not a driver's. */
static bool open_file(struct display_file *file, const char *path, enum os_access access)
{
    struct os_file_info info;
    struct error ignored;
    if (os_file_describe(path, false, &info, &ignored) < 0 || info.kind != OS_FILE_REGULAR ||
        os_file_map(path, access, &file->mapping, &ignored) < 0)
        return false;
    file->guard = os_guard_add(&file->mapping);
    return true;
}

static void attach(struct displays *displays, struct display_file *file,
                   const struct display_kind *kind, const char *directory,
                   const struct cnc_lengths *lengths)
{
    char path[OS_PATH_CAPACITY + 32];
    snprintf(path, sizeof path, "%s/%s", directory, kind->name);
    int64_t length = length_of(kind, lengths);
    if (open_file(file, path, OS_READ_WRITE) && (int64_t)file->mapping.length == length &&
        kind->attach(displays, &file->mapping))
        return;
    close_file(file);
    struct os_file_plan plan = {.path = path, .length = length, .reserved = {{0, length}}};
    if (os_file_unlink(path, &displays->failure) < 0 ||
        os_file_make(&plan, &file->mapping, &displays->failure) < 0)
        return;
    file->guard = os_guard_add(&file->mapping);
    kind->init(file->mapping.bytes);
    kind->attach(displays, &file->mapping);
}

void displays_attach(struct displays *displays, const char *directory,
                     const struct cnc_lengths *lengths)
{
    attach(displays, &displays->history_file, &history_kind, directory, lengths);
    attach(displays, &displays->peers_file, &peers_kind, directory, lengths);
}

void displays_detach(struct displays *displays)
{
    close_file(&displays->peers_file);
    close_file(&displays->history_file);
    *displays = (struct displays){0};
}

void displays_read_history(const char *directory, history_entries *entries)
{
    char path[OS_PATH_CAPACITY + 32];
    snprintf(path, sizeof path, "%s/" HISTORY_FILE_NAME, directory);
    struct display_file file = {0};
    struct history history;
    if (open_file(&file, path, OS_READ_ONLY) &&
        history_attach(&history, file.mapping.bytes, file.mapping.length))
        history_read(&history, 0, entries);
    close_file(&file);
}
