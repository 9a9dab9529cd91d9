/* The names of each host's one file system, which has no links and one user. */
#include "kernel.h"

#include "os/file.h"
#include "os/process.h"

#include <stdio.h>
#include <stdlib.h>

static struct list files[MAX_HOSTS];
static uint64_t last_inode;

struct file *file_find(const struct computer *host, const char *path)
{
    LIST_EACH (struct file, file, &files[host->index], node) {
        if (strcmp(file->path, path) == 0)
            return file;
    }
    return NULL;
}

bool file_resisted_removal(const struct file *file)
{
    return file->resisted_removal;
}

const char *file_with_suffix(const struct computer *host, const char *suffix)
{
    LIST_EACH (struct file, file, &files[host->index], node) {
        size_t length = strlen(file->path);
        if (!file->resisted_removal && length >= strlen(suffix) &&
            strcmp(file->path + length - strlen(suffix), suffix) == 0)
            return file->path;
    }
    return NULL;
}

static bool is_directory(const struct computer *host, const char *path)
{
    const struct file *file = file_find(host, path);
    return path[0] == '\0' || strcmp(path, "/") == 0 || (file && file->kind == FILE_DIRECTORY);
}

/* The file's name if it lies directly in the directory, else NULL. */
static const char *name_within(const struct file *file, const char *directory)
{
    const char *slash = strrchr(file->path, '/');
    size_t length = (size_t)(slash - file->path);
    bool within = length == strlen(directory) && strncmp(file->path, directory, length) == 0;
    return within ? slash + 1 : NULL;
}

struct file *file_new(const char *path, enum file_kind kind, struct error *err)
{
    struct computer *host = machine.running->process->host;
    char parent[OS_PATH_CAPACITY];
    snprintf(parent, sizeof parent, "%.*s", (int)(strrchr(path, '/') - path), path);
    int cause = file_find(host, path) ? EEXIST : is_directory(host, parent) ? 0 : ENOENT;
    if (cause != 0) {
        error_record(err, ERROR_GENERIC, cause, "cannot create %s", path);
        return NULL;
    }
    if (kernel_fails(CALL_CREATE, err))
        return NULL;
    struct file *file = kernel_alloc(sizeof *file);
    *file = (struct file){.host = host, .kind = kind, .inode = ++last_inode, .references = 1};
    snprintf(file->path, sizeof file->path, "%s", path);
    list_append(&files[host->index], &file->node);
    return file;
}

void file_release(struct file *file)
{
    if (--file->references > 0)
        return;
    file_drop_contents(file);
    free(file);
}

static void remove_name(struct file *file)
{
    list_remove(&files[file->host->index], &file->node);
    file_release(file);
}

void files_reset(void)
{
    for (int i = 0; i < MAX_HOSTS; i++) {
        LIST_EACH (struct file, file, &files[i], node)
            remove_name(file);
    }
    last_inode = 0;
}

int os_file_describe(const char *path, bool follow_link, struct os_file_info *info,
                     struct error *err)
{
    (void)follow_link;
    const struct computer *host = kernel_enter_file_system();
    if (kernel_fails(CALL_INSPECT, err))
        return -1;
    const struct file *file = file_find(host, path);
    *info = (struct os_file_info){.uid = os_uid(), .mode = 0755};
    if (is_directory(host, path))
        info->kind = OS_FILE_DIRECTORY;
    else if (file)
        info->kind = file->kind == FILE_REGULAR ? OS_FILE_REGULAR : OS_FILE_OTHER;
    if (file) {
        info->length = file->length;
        info->allocated_length = file->backed_pages * PAGE_LENGTH;
        info->inode = file->inode;
        info->mode = file->is_private ? 0600 : info->mode;
    }
    return 0;
}

int os_path_absolute(const char *path, char absolute[OS_PATH_CAPACITY], struct error *err)
{
    (void)err;
    snprintf(absolute, OS_PATH_CAPACITY, "%s%s", path[0] == '/' ? "" : "/", path);
    return 0;
}

int os_path_resolve(const char *path, char resolved[OS_PATH_CAPACITY], struct error *err)
{
    const struct computer *host = kernel_enter()->host;
    if (kernel_fails(CALL_INSPECT, err))
        return -1;
    if (!is_directory(host, path) && !file_find(host, path))
        return error_set(err, ENOENT, "cannot follow the path %s", path);
    return os_path_absolute(path, resolved, err);
}

int os_directory_make(const char *path, struct error *err)
{
    const struct computer *host = kernel_enter_file_system();
    char prefix[OS_PATH_CAPACITY];
    for (size_t end = 1; end <= strlen(path); end++) {
        if (path[end] != '/' && path[end] != '\0')
            continue;
        snprintf(prefix, sizeof prefix, "%.*s", (int)end, path);
        if (!is_directory(host, prefix) && !file_new(prefix, FILE_DIRECTORY, err))
            return -1;
    }
    return 0;
}

/* The oldest file in the directory that is newer than `inode`. */
static const struct file *next_within(const struct computer *host, const char *path, uint64_t inode)
{
    LIST_EACH (struct file, file, &files[host->index], node) {
        if (file->inode > inode && name_within(file, path))
            return file;
    }
    return NULL;
}

int os_directory_list(const char *path, void (*visit)(void *context, const char *name),
                      void *context, struct error *err)
{
    const struct computer *host = kernel_enter_file_system();
    if (!is_directory(host, path))
        return error_set(err, ENOENT, "cannot list %s", path);
    if (kernel_fails(CALL_INSPECT, err)) {
        /* Whoever cannot see these files cannot remove them. */
        LIST_EACH (struct file, file, &files[host->index], node)
            file->resisted_removal |= name_within(file, path) != NULL;
        return -1;
    }
    /* A visit can block, and any file may be gone after it. */
    uint64_t inode = 0;
    for (const struct file *file; (file = next_within(host, path, inode)) != NULL;) {
        char name[sizeof file->path];
        snprintf(name, sizeof name, "%s", strrchr(file->path, '/') + 1);
        inode = file->inode;
        visit(context, name);
    }
    return 0;
}

int os_directory_remove(const char *path, struct error *err)
{
    const struct computer *host = kernel_enter_file_system();
    struct file *directory = file_find(host, path);
    if (next_within(host, path, 0))
        return error_set(err, ENOTEMPTY, "cannot remove the directory %s", path);
    if (kernel_fails(CALL_REMOVE, err))
        return -1;
    if (directory)
        remove_name(directory);
    return 0;
}

int os_file_unlink(const char *path, struct error *err)
{
    struct file *file = file_find(kernel_enter_file_system(), path);
    if (!file)
        return 0;
    if (file->kind == FILE_DIRECTORY)
        return error_set(err, EISDIR, "cannot remove %s", path);
    if (kernel_fails(CALL_REMOVE, err)) {
        file->resisted_removal = true;
        return -1;
    }
    /* Whoever lets go of a file last pays for freeing it. */
    int64_t freed_length = file->references == 1 ? file->length : 0;
    remove_name(file);
    file_take_time(freed_length);
    return 0;
}

int os_file_rename(const char *from, const char *to, struct error *err)
{
    const struct computer *host = kernel_enter_file_system();
    struct file *file = file_find(host, from);
    struct file *replaced = file_find(host, to);
    if (!file)
        return error_set(err, ENOENT, "cannot rename %s to %s", from, to);
    if (kernel_fails(CALL_RENAME, err))
        return -1;
    if (replaced && replaced != file)
        remove_name(replaced);
    snprintf(file->path, sizeof file->path, "%s", to);
    return 0;
}

int os_file_swap(const char *first, const char *second, struct error *err)
{
    const struct computer *host = kernel_enter_file_system();
    if (kernel_fails(CALL_RENAME, err))
        return -1;
    struct file *one = file_find(host, first);
    struct file *other = file_find(host, second);
    if (!one || !other)
        return error_set(err, ENOENT, "cannot exchange %s and %s", first, second);
    snprintf(one->path, sizeof one->path, "%s", second);
    snprintf(other->path, sizeof other->path, "%s", first);
    return 0;
}

int os_storage_describe(const char *path, struct os_storage *storage, struct error *err)
{
    (void)path;
    const struct computer *host = kernel_enter()->host;
    if (kernel_fails(CALL_INSPECT, err))
        return -1;
    *storage = (struct os_storage){
        .capacity_length = host->storage_capacity,
        .free_length = host->storage_full ? 0 : host->storage_capacity - host->storage_used};
    return 0;
}

/* The simulated machine has one user. */
int os_file_keep_to_writers(const char *path, uint32_t mode, struct error *err)
{
    (void)path, (void)mode;
    kernel_enter();
    return kernel_fails(CALL_INSPECT, err) ? -1 : 0;
}
