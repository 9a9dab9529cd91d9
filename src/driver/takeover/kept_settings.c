#include "driver/takeover/kept_settings.h"

#include "base/text.h"
#include "config/carry_over.h"
#include "os/process.h"

#include <inttypes.h>
#include <stdio.h>

#define NEW_FILE_NAME "skua-settings.new"

/* The file is a whole page long, and that may be a huge one. */
#define MAX_FILE_LENGTH ((size_t)GIB)

int kept_settings_save(const struct directory *directory, const struct config *config,
                       struct error *err)
{
    const struct cnc *cnc = &directory->cnc;
    struct kept_settings_header header = {.magic = KEPT_SETTINGS_MAGIC,
                                          .version = KEPT_SETTINGS_VERSION,
                                          .cnc_start_time_ms = cnc->header->start_time_ms,
                                          .pids = {os_pid(), cnc->header->pid}};
    struct bytes bytes = {0};
    bytes_append(&bytes, &header, sizeof header);
    config_export(config, &bytes);
    header.length = (uint32_t)(bytes.count - sizeof header);
    memcpy(bytes.items, &header, sizeof header);

    struct directory_entry fresh = directory_entry(directory->path, NEW_FILE_NAME);
    int64_t length = align_up((int64_t)bytes.count, cnc->lengths.page_size);
    struct os_file_plan plan = {
        .path = fresh.path, .length = length, .audience = OS_FOR_OWNER, .reserved = {{0, length}}};
    struct os_mapping mapping;
    int rc = os_file_unlink(fresh.path, err) < 0 ? -1 : os_file_make(&plan, &mapping, err);
    if (rc == 0) {
        memcpy(mapping.bytes, bytes.items, bytes.count);
        os_file_unmap(&mapping);
        rc = os_file_rename(fresh.path,
                            directory_entry(directory->path, KEPT_SETTINGS_FILE_NAME).path, err);
    }
    ARRAY_FREE(&bytes);
    return rc;
}

/* Reading a pipe could wait for ever. */
static int read_regular_file(const char *path, size_t limit, char **bytes, size_t *length,
                             struct error *err)
{
    struct os_file_info file;
    if (os_file_describe(path, true, &file, err) == 0 && file.kind == OS_FILE_OTHER)
        return error_set(err, 0, "%s is not a regular file", path);
    return os_file_read(path, limit, bytes, length, err);
}

static int check_owner(const char *path, struct error *err)
{
    struct os_file_info file;
    if (os_file_describe(path, false, &file, err) < 0)
        return -1;
    if (file.kind == OS_FILE_MISSING)
        return error_set(err, 0, "there is no %s", path);
    return file.uid == 0 || file.uid == os_uid()
               ? 0
               : error_set(err, 0, "%s belongs to another user", path);
}

static int parse(const struct cnc_header *cnc, int64_t pid, const char *bytes, size_t length,
                 struct config *config, struct error *err)
{
    struct kept_settings_header header = {0};
    memcpy(&header, bytes, min_size(length, sizeof header));
    if (memcmp(header.magic, KEPT_SETTINGS_MAGIC, sizeof header.magic) != 0 ||
        header.version != KEPT_SETTINGS_VERSION || sizeof header + header.length > length)
        return error_set(err, 0, KEPT_SETTINGS_FILE_NAME " is damaged, or of a later version");
    if (header.cnc_start_time_ms != cnc->start_time_ms ||
        (header.pids[0] != pid && header.pids[1] != pid))
        return error_set(err, 0, KEPT_SETTINGS_FILE_NAME " is an earlier driver's");
    if (config_import(config, bytes + sizeof header, header.length, err) < 0)
        return -1;
    return config_finish(config, err);
}

int kept_settings_load(const struct directory *directory, struct config *config, struct error *err)
{
    struct directory_entry file = directory_entry(directory->path, KEPT_SETTINGS_FILE_NAME);
    char *bytes;
    size_t length;
    /* Another successor may be taking over, and it writes the file before it writes its pid. The
     * pid is read first here, so that it matches both the old file and the new one. */
    int64_t pid = directory->cnc.header->pid;
    if (check_owner(file.path, err) < 0 ||
        read_regular_file(file.path, MAX_FILE_LENGTH, &bytes, &length, err) < 0)
        return -1;
    int rc = parse(directory->cnc.header, pid, bytes, length, config, err);
    free(bytes);
    return rc;
}

/* ---- From /proc. ---- */

struct lock_search {
    const char *handles; /* The folder in /proc that lists a process's descriptors. */
    uint64_t inode;
    bool is_found;
};

static void look_for_lock(void *context, const char *name)
{
    struct lock_search *search = context;
    struct os_file_info file;
    struct error closed;
    search->is_found |=
        os_file_describe(directory_entry(search->handles, name).path, true, &file, &closed) == 0 &&
        file.kind == OS_FILE_REGULAR && file.inode == search->inode;
}

/* Checks that the process has the directory's lock file open. If the driver is in another
 * container, the pid in cnc.dat names some other process here. */
static int check_is_driver(const struct directory *directory, const char *process,
                           struct error *err)
{
    struct directory_entry handles = directory_entry(process, "fd");
    struct os_file_info lock;
    if (check_owner(process, err) < 0 ||
        os_file_describe(directory_entry(directory->path, DIRECTORY_LOCK_NAME).path, false, &lock,
                         err) < 0)
        return -1;
    struct lock_search search = {handles.path, lock.inode, false};
    if (os_directory_list(handles.path, look_for_lock, &search, err) < 0)
        return -1;
    return search.is_found ? 0 : error_set(err, 0, "%s is not that driver", process);
}

struct word_list {
    char *text;
    ARRAY(char *) list; /* Ends with NULL. */
};

static int read_words(const char *process, const char *name, struct word_list *words,
                      struct error *err)
{
    size_t length = 0;
    int rc = os_file_read(directory_entry(process, name).path, MAX_FILE_LENGTH, &words->text,
                          &length, err);
    for (size_t at = 0; at < length; at += strlen(words->text + at) + 1)
        ARRAY_PUSH(&words->list, words->text + at);
    ARRAY_PUSH(&words->list, NULL);
    return rc;
}

static int read_properties(const char *process, const char *argument, struct config *config,
                           struct error *err)
{
    const char *name = config_properties_path(argument, err);
    if (!name)
        return -1;
    if (text_starts_with(name, "/dev/std") || text_starts_with(name, "/dev/fd/") ||
        text_starts_with(name, "/proc/"))
        return error_set(err, 0, "%s cannot be read a second time", name);
    char path[OS_PATH_CAPACITY], *text;
    size_t length;
    snprintf(path, sizeof path, "%s/%s/%s", process, name[0] == '/' ? "root" : "cwd", name);
    if (read_regular_file(path, CONFIG_MAX_PROPERTIES_LENGTH, &text, &length, err) < 0)
        return -1;
    int rc = config_read_properties(config, text, length, name, err);
    free(text);
    return rc;
}

/* Properties files override -D options wherever they stand on the command line, so each kind is
 * read in a pass of its own. */
static int read_arguments(const char *process, char *const *words, bool wants_files,
                          struct config *config, struct error *err)
{
    int rc = 0;
    while (rc == 0 && *words && *++words) {
        const char *definition = NULL;
        if (text_starts_with(*words, "-D"))
            definition = (*words)[2] ? *words + 2 : *++words;
        if (definition && !wants_files)
            rc = config_define(config, definition, err);
        else if (!definition && wants_files && *words && **words != '-')
            rc = read_properties(process, *words, config, err);
    }
    return rc;
}

int kept_settings_reconstruct(const struct directory *directory, struct config *config,
                              struct error *err)
{
    char process[32];
    snprintf(process, sizeof process, "/proc/%" PRId64, directory->cnc.header->pid);
    struct word_list environment = {0}, arguments = {0};
    bool is_read = check_is_driver(directory, process, err) == 0 &&
                   read_words(process, "environ", &environment, err) == 0 &&
                   read_words(process, "cmdline", &arguments, err) == 0 &&
                   config_read_environment(config, environment.list.items, err) == 0 &&
                   read_arguments(process, arguments.list.items, false, config, err) == 0 &&
                   read_arguments(process, arguments.list.items, true, config, err) == 0;
    free(environment.text);
    free(arguments.text);
    ARRAY_FREE(&environment.list);
    ARRAY_FREE(&arguments.list);
    if (!is_read)
        return -1;
    char working_directory[OS_PATH_CAPACITY];
    struct error gone;
    if (os_path_resolve(directory_entry(process, "cwd").path, working_directory, &gone) == 0)
        config_make_paths_absolute(config, working_directory);
    return config_finish(config, err);
}
